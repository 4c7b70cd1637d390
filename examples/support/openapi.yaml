openapi: 3.0.3
info: { title: Shop, version: "1" }
servers: [{ url: "http://127.0.0.1:8099" }]
paths:
  /orders:
    get:
      operationId: list_orders
      summary: List the customer's orders.
      responses: { 200: { description: The orders. } }
  /orders/{id}/cancel:
    post:
      operationId: cancel_order
      summary: Cancel an order that has not shipped.
      parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
      responses: { 200: { description: The order. }, 409: { description: It has shipped. } }
