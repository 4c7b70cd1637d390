package owntools

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const document = `openapi: 3.0.3
servers: [{ url: "{origin}/v1/", variables: { origin: { default: "ORIGIN" } } }]
components:
  parameters:
    Id: { name: id, in: path, schema: { type: string } }
  schemas:
    Named: &named { type: object, required: [id, name], properties: { id: { type: integer, readOnly: true }, name: { type: string, example: x } } }
    Pet:
      allOf:
        - <<: *named
        - properties:
            born: { type: string, enum: [2022-11-28, 1], nullable: true }
            code: { type: string, pattern: "(?!x)" }
    Tree: { type: object, properties: { a: { $ref: "#/components/schemas/Tree" }, b: { $ref: "#/components/schemas/Tree" }, c: { $ref: "#/components/schemas/Tree" } } }
paths:
  /pets/{id}:
    parameters: [{ $ref: "#/components/parameters/Id" }]
    get:
      parameters:
        - { name: id, in: query, schema: { type: integer } }
        - { name: tags, in: query, schema: { type: array } }
        - { name: csv, in: query, explode: false, schema: { type: array } }
        - { name: filter, in: query, style: deepObject, schema: { type: object } }
        - { name: X-Note, in: header, schema: { type: string } }
        - { name: Authorization, in: header, required: true, schema: { type: string } }
        - { name: seen, in: cookie, schema: { type: string } }
    put:
      operationId: pets/update
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/Pet" } } } }
    post:
      operationId: form
      requestBody: { content: { application/x-www-form-urlencoded: { schema: { $ref: "#/components/schemas/Tree" } } } }
`

func entry(source, host string) string {
	return fmt.Sprintf("[[plugin]]\nsource = %q\nallow = { hosts = [%q] }\n", source, host)
}

func TestAnOpenAPIDocumentGivesAToolForEachOperation(t *testing.T) {
	server := echo(t)
	text := "\ufeff" + strings.NewReplacer("ORIGIN", server.URL, "\n", "\r\n").Replace(document)
	p := open(t, nil, entry("./api.yaml", server.Listener.Addr().String()), files{"api.yaml": text})
	p.hasSchema("pets_update", `{"type": "object", "additionalProperties": false, "required": ["body", "id"], "properties": {"id": {"type": "string"},
		"body": {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "code": {"type": "string"}, "born": {"type": ["string", "null"], "enum": ["2022-11-28", "1", null]}}}}}`)
	p.gives("get_pets_id", `{"path_id": "../a b?c#d", "id": 1152921504606846979, "tags": ["x&y=z", "東"], "csv": [1, 2], "filter": {"a": {"b": true}}, "X-Note": "hi", "seen": "a;b"}`,
		"GET /v1/pets/..%2Fa%20b%3Fc%23d?csv=1%2C2&filter%5Ba%5D%5Bb%5D=true&id=1152921504606846979&tags=x%26y%3Dz&tags=%E6%9D%B1 hi seen=a%3Bb")
	p.gives("pets_update", `{"id": "7", "body": {"name": "<Rex>"}}`, `PUT /v1/pets/7 {"name":"<Rex>"}`)
	p.gives("form", `{"id": "7", "body": {"a": {"n": [1, 2]}, "k": "a b"}}`, "POST /v1/pets/7 a%5Bn%5D%5B0%5D=1&a%5Bn%5D%5B1%5D=2&k=a+b")
	p.fails("form", `{"id": ".."}`, "cannot be")
	p.fails("form", `{"id": "7", "name": "lost"}`, "name")
	p.fails("form", `{"id": "missing"}`, "HTTP 404 Not Found\nPOST")
	p.fails("get_pets_id", `{"path_id": "7", "X-Note": "a\r\nHost: b"}`, "invalid header")
	p.gives("form", `{"id": "created"}`, "HTTP 201 Created\nLocation: /pets/77")
	p.gives("get_pets_id", `{"path_id": "7", "seen": "a b+c"}`, "GET /v1/pets/7 seen=a%20b%2Bc")
	p.gives("form", `{"id": "paged"}`, "POST /v1/pets/paged\n"+`[This is one page of several: </paged?page=2>; rel="next"]`)
	for _, tool := range p.Tools() {
		if len(tool.Schema) > 12<<10 || (tool.Effect == "reads") != (tool.Name == "get_pets_id") {
			t.Errorf("%s %s, with a schema of %d bytes", tool.Name, tool.Effect, len(tool.Schema))
		}
	}
}

func TestADownloadedDocumentsServerMayBeRelativeToIt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/v3/api-docs":
			fmt.Fprint(w, `{"openapi": "3.1.0", "servers": [{"url": "/api"}], "paths": {"/a": {"delete": {}}}}`)
		case "/api/a":
			w.WriteHeader(http.StatusNoContent)
		}
	}))
	defer server.Close()
	open(t, nil, entry(server.URL+"/v3/api-docs", server.URL), nil).gives("delete_a", `{}`, "HTTP 204 No Content")
}

func TestAFaultyDocumentIsRefusedWithItsCause(t *testing.T) {
	const paths = "openapi: 3.1.0\npaths: { /a: { get: { parameters: [%s] } } }\n"
	for text, want := range map[string]string{
		strings.Replace(document, "ORIGIN", "https://other.example", 1): `hosts = ["api.example", "other.example"]`,
		fmt.Sprintf(paths, ""):                          "set base_url",
		fmt.Sprintf(paths, `{ $ref: "b.yaml#/p" }`):     "GET /a: the reference \"b.yaml#/p\" is to another file",
		fmt.Sprintf(paths, `{ $ref: "#/p" }`):           "leads nowhere",
		fmt.Sprintf(paths, `{ name: p, in: formData }`): `GET /a: the parameter "p" is in "formdata"`,
		`{"swagger": "2.0"}`:                            "Swagger 2",
		"{\n\"openapi\": [}":                            "neither JSON nor YAML",
		"":                                              "not an OpenAPI 3 document",
	} {
		refused(t, entry("./api.yaml", "api.example"), files{"api.yaml": text}, want)
	}
}

func TestKeywordsCountInAnyCaseOrQuotes(t *testing.T) {
	server := echo(t)
	p := open(t, nil, entry("./api.yaml", server.URL), files{"api.yaml": fmt.Sprintf(`{ openapi: 3.0.0, servers: [{ url: %q }], paths: { /a: { get: { parameters: [
		{ name: X-Note, in: Header, required: "true", schema: { type: Integer, maximum: "9" } }] } } } }`, server.URL)})
	p.hasSchema("get_a", `{"type": "object", "additionalProperties": false, "required": ["X-Note"], "properties": {"X-Note": {"type": "integer", "maximum": 9}}}`)
	p.gives("get_a", `{"X-Note": 7}`, "GET /a 7")
}

func TestANullableFieldCanBeCleared(t *testing.T) {
	server := echo(t)
	p := open(t, nil, entry("./api.yaml", server.Listener.Addr().String()), files{"api.yaml": `
openapi: 3.0.3
servers: [{ url: "` + server.URL + `" }]
id: { type: string, enum: [a, b] }
paths:
  /:
    patch:
      operationId: edit
      requestBody:
        content:
          application/json:
            schema:
              properties:
                all: { nullable: true, allOf: [{ $ref: "#/id" }] }
                one: { nullable: true, oneOf: [{ $ref: "#/id" }, { type: integer }] }
                ref: { nullable: true, $ref: "#/id" }
`})
	p.gives("edit", `{"body": {"all": null, "one": null, "ref": null}}`, `PATCH / {"all":null,"one":null,"ref":null}`)
	p.fails("edit", `{"all": null}`, "all")
	p.fails("edit", `{"body": {"all": "c"}}`, `want one of ["a","b",null]`)
}
