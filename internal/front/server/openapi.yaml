openapi: 3.0.3
info:
  title: agenthost
  version: "1"
  description: |
    The API of `agenthost serve`. Later versions may add routes, fields and event types.

    Every error is a JSON object with `error`. Any route can answer 403 for a Host or an Origin
    that is not allowed, 405 for another method, and 500 if storage fails. /ag-ui, /a2a or a route under /v1
    answers 401 without the server's token, if it has one. A new turn, a body over 64 KiB and an
    artifact wait for memory, and can be refused with 429 or 503, and `Retry-After`.
servers:
  - url: /
security:
  - {}
  - token: []

paths:
  /healthz:
    get:
      operationId: health
      summary: Whether the server takes turns
      security: []
      responses:
        "200":
          description: It does.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [status, turns_in_flight, goroutines]
                properties:
                  status: {type: string, enum: [ok]}
                  turns_in_flight: {type: integer}
                  goroutines: {type: integer}
        "503": {$ref: "#/components/responses/Stopping"}
        default: {$ref: "#/components/responses/Error"}

  /readyz:
    get:
      operationId: ready
      summary: Whether plugins are compiled and storage takes a write
      security: []
      responses:
        "200":
          description: They are, and it does.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [status, memory]
                properties:
                  status: {type: string, enum: [ready]}
                  memory:
                    type: object
                    additionalProperties: false
                    required: [limit, busy, idle, waiting]
                    properties:
                      limit: {type: integer, description: "--max-memory, in bytes."}
                      busy: {type: integer, description: "Bytes of calls, compiles, bodies and results."}
                      idle: {type: integer, description: Bytes of idle instances.}
                      waiting: {type: integer, description: How many wait for memory.}
        "503":
          description: It compiles or stops, or storage or a plugin fails. Only a caller with the token is told how.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        default: {$ref: "#/components/responses/Error"}

  /openapi.yaml:
    get:
      operationId: describe
      summary: This description
      security: []
      responses:
        "200":
          description: An OpenAPI document.
          content:
            application/yaml: {}
        default: {$ref: "#/components/responses/Error"}

  /v1/plugins:
    get:
      operationId: listPlugins
      summary: The agent as it runs now, with its plugins and the last swap error
      responses:
        "200":
          description: The agent.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Agent"}
        default: {$ref: "#/components/responses/Error"}

  /v1/models:
    get:
      operationId: listModels
      summary: The agent, as the one model of an OpenAI-compatible server
      responses:
        "200":
          description: A list of one.
          content:
            application/json:
              schema:
                type: object
                required: [object, data]
                properties:
                  object: {type: string, enum: [list]}
                  data: {type: array, items: {$ref: "#/components/schemas/Model"}}
        default: {$ref: "#/components/responses/OpenAIError"}

  /v1/models/{model}:
    get:
      operationId: readModel
      summary: That model, by its id
      parameters:
        - {name: model, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The model.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Model"}
        default: {$ref: "#/components/responses/OpenAIError"}

  /v1/chat/completions:
    post:
      operationId: completeChat
      summary: Run a turn with no session, as an OpenAI chat completion
      description: |
        The messages are the history. The agent's tools run on the server, and a question is denied.
        The turn stops if its client goes away. Fields not listed here, such as `temperature`, are not used.
      parameters:
        - $ref: "#/components/parameters/User"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [messages]
              example: {messages: [{role: user, content: Hello}]}
              properties:
                model: {type: string, description: Any name.}
                messages: {$ref: "#/components/schemas/ClientMessages"}
                stream: {type: boolean, nullable: true}
                stream_options: {type: object, nullable: true, properties: {include_usage: {type: boolean}}}
                response_format:
                  type: object
                  nullable: true
                  properties:
                    type: {type: string, enum: [text, json_object, json_schema]}
                    json_schema: {type: object, required: [schema], properties: {schema: {type: object}}}
                user: {type: string, nullable: true, description: "The user, unless the header names one."}
                tools: {type: array, nullable: true, items: {}, description: "Refused, unless it is empty or `tool_choice` is `none`."}
                n: {type: integer, nullable: true, maximum: 1}
                state: {$ref: "#/components/schemas/StateDelta"}
                secrets: {$ref: "#/components/schemas/TurnSecrets"}
      responses:
        "200":
          description: The completion or, with `stream`, its chunks and `[DONE]`. A stream that fails ends with an `error` instead.
          content:
            application/json:
              schema:
                type: object
                required: [id, object, created, model, choices, usage]
                properties:
                  id: {type: string}
                  object: {type: string, enum: [chat.completion]}
                  created: {type: integer}
                  model: {type: string}
                  choices:
                    type: array
                    items:
                      type: object
                      required: [index, message, finish_reason]
                      properties:
                        index: {type: integer}
                        message: {type: object, required: [role, content], properties: {role: {type: string}, content: {type: string}}}
                        finish_reason: {type: string, enum: [stop, length, content_filter], description: "`length` stands for any of the turn's limits."}
                  usage: {type: object, required: [prompt_tokens, completion_tokens, total_tokens], description: The sum of the turn's model calls.}
            text/event-stream: {}
        default: {$ref: "#/components/responses/OpenAIError"}

  /ag-ui:
    post:
      operationId: runAGUI
      summary: Run or resume a turn, as an AG-UI 1.0 run
      description: The turn stops if its client goes away. A question ends the run with an interrupt.
      parameters:
        - $ref: "#/components/parameters/User"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [threadId, runId]
              example: {threadId: trip, runId: "1", messages: [{id: m1, role: user, content: Hello}]}
              properties:
                threadId: {type: string, description: The session.}
                runId: {type: string}
                messages: {$ref: "#/components/schemas/ClientMessages"}
                state: {type: object, nullable: true, description: "Keys that differ from the session's are set, or deleted by null. `user:` and `app:` keys are not."}
                context: {type: array, items: {type: object}, description: It follows the instruction.}
                tools: {type: array, items: {}, description: The model is not offered them.}
                forwardedProps:
                  type: object
                  properties:
                    state: {$ref: "#/components/schemas/StateDelta"}
                    secrets: {$ref: "#/components/schemas/TurnSecrets"}
                resume:
                  type: array
                  items:
                    type: object
                    required: [interruptId, status]
                    properties:
                      interruptId: {type: string}
                      status: {type: string, enum: [resolved, cancelled]}
                      payload: {description: "A string, a boolean, or an object with `approved` or `answer`, and any `reason`."}
      responses:
        "200":
          description: AG-UI's events, up to `RUN_FINISHED` or `RUN_ERROR`.
          content:
            text/event-stream: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Stopping"}
        default: {$ref: "#/components/responses/Error"}

  /.well-known/agent-card.json:
    get:
      operationId: agentCard
      summary: The agent's A2A card
      description: The address in it follows `X-Forwarded-Proto`, `X-Forwarded-Host` and `X-Forwarded-Prefix`.
      security: []
      responses:
        "200":
          description: The card.
          content:
            application/json:
              schema: {type: object, required: [name, description, version, supportedInterfaces, capabilities, skills]}
        default: {$ref: "#/components/responses/Error"}

  /a2a:
    post:
      operationId: callA2A
      summary: A2A 1.0 over JSON-RPC
      description: A context is a session, and a task a turn, which goes on if its client goes away.
      parameters:
        - $ref: "#/components/parameters/User"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              example: {jsonrpc: "2.0", id: 1, method: SendMessage, params: {message: {messageId: "1", role: ROLE_USER, parts: [{text: Hello}]}}}
              properties:
                method: {type: string, description: "SendMessage, SendStreamingMessage, GetTask, ListTasks, CancelTask or SubscribeToTask."}
                params: {type: object, description: "Beside a message, `metadata` may hold a turn's `state` and `secrets`."}
      responses:
        "200":
          description: A JSON-RPC result or error, or a stream of them.
          content:
            application/json:
              schema: {type: object, required: [jsonrpc, id]}
            text/event-stream: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Stopping"}
        default: {$ref: "#/components/responses/Error"}

  /v1/state:
    get:
      operationId: readInitialState
      summary: The state that a new session would begin with
      parameters:
        - $ref: "#/components/parameters/User"
      responses:
        "200": {$ref: "#/components/responses/State"}
        default: {$ref: "#/components/responses/Error"}

  /v1/markdown:
    post:
      operationId: parseMarkdown
      summary: Markdown as trees of elements, as the page shows it
      description: HTML stays text, an image becomes a link, and a link is http, https or mailto.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                texts: {$ref: "#/components/schemas/Strings"}
            example: {texts: ["**Hello**"]}
      responses:
        "200":
          description: The blocks of each text, or null for one that is past a limit.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [trees]
                properties:
                  trees: {type: array, items: {type: array, nullable: true, items: {$ref: "#/components/schemas/Element"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions:
    get:
      operationId: listSessions
      summary: The sessions, the most recently updated first
      parameters:
        - {name: search, in: query, description: "Words that the title must contain, in any case, or the start of an id.", schema: {type: string}}
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/Offset"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: A page of them.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [sessions, total]
                properties:
                  sessions: {type: array, items: {$ref: "#/components/schemas/SessionInfo"}}
                  total: {type: integer}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{id}:
    parameters:
      - $ref: "#/components/parameters/Session"
      - $ref: "#/components/parameters/User"
    get:
      operationId: readSession
      summary: A session's messages, turns and state
      description: Trimmed messages are included. It works while a turn runs.
      parameters:
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Offset"
        - $ref: "#/components/parameters/Limit"
        - {name: last, in: query, description: "Only this many messages, from the end.", schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: The session.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Session"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: renameSession
      summary: Set a session's title
      description: It works while a turn runs.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [title]
              properties:
                title: {type: string, description: An empty one brings back the start of the first prompt., example: Trip to Osaka}
      responses:
        "204": {description: It has that title.}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: removeSession
      summary: Delete a session with its traces and artifacts
      responses:
        "204": {description: It is gone. State under `user:` and `app:` stays.}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{id}/turns:
    parameters:
      - $ref: "#/components/parameters/Session"
      - $ref: "#/components/parameters/User"
    post:
      operationId: runTurn
      summary: Run a turn
      description: |
        The first turn creates the session. A turn waits for the session's earlier ones, and runs
        to its end even if its client goes away. It is stored before its result is sent.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Turn"}
      responses:
        "200":
          description: |
            The turn was answered, met a limit or was stopped: `stop_reason` says which. With
            `Accept: text/event-stream`, its events; a failure is then in the last of them.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Result"}
            text/event-stream:
              schema: {$ref: "#/components/schemas/Stream"}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429":
          description: The server is at its limit of turns in flight.
          headers:
            Retry-After: {required: true, schema: {type: integer}}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "500":
          description: The model, a plugin or storage failed. The result has `error`, and what was done and spent.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Result"}
        "503": {$ref: "#/components/responses/Stopping"}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{id}/resume:
    parameters:
      - $ref: "#/components/parameters/Session"
      - $ref: "#/components/parameters/User"
    post:
      operationId: resumeTurn
      summary: Go on with a turn that is paused, or was cut off
      description: |
        It takes what a turn takes, but no prompt, attachments or schema, and `answers`. The result
        is that of the whole turn. With no turn to go on with, it is 409.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Turn"}
            example: {answers: {k3v7q2m5xa: "yes"}}
      responses:
        "200":
          description: As for a turn.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Result"}
            text/event-stream:
              schema: {$ref: "#/components/schemas/Stream"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "500":
          description: As for a turn.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Result"}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{id}/events:
    parameters:
      - $ref: "#/components/parameters/Session"
      - $ref: "#/components/parameters/User"
    get:
      operationId: followTurn
      summary: The events of the running turn, from its start
      parameters:
        - {name: Last-Event-ID, in: header, description: Go on after this event., schema: {type: string}}
      responses:
        "200":
          description: The events.
          content:
            text/event-stream:
              schema: {$ref: "#/components/schemas/Stream"}
        "204": {description: No turn is running.}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/Session"
      - $ref: "#/components/parameters/User"
    post:
      operationId: cancelTurn
      summary: Stop the running turn
      responses:
        "202":
          description: It is about to end as `interrupted`, and keeps the text that it has streamed.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [status]
                properties:
                  status: {type: string, enum: [cancelling]}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{id}/approvals:
    parameters:
      - $ref: "#/components/parameters/Session"
      - $ref: "#/components/parameters/User"
    get:
      operationId: listApprovals
      summary: The questions that the running or paused turn waits on
      responses:
        "200":
          description: The open questions.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [approvals]
                properties:
                  approvals: {type: array, items: {$ref: "#/components/schemas/Approval"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{id}/approvals/{approval}:
    parameters:
      - $ref: "#/components/parameters/Session"
      - $ref: "#/components/parameters/User"
      - {name: approval, in: path, required: true, schema: {type: string}}
    post:
      operationId: answerApproval
      summary: Answer a question
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [answer]
              properties:
                answer: {type: string, description: "One of the question's choices, if it has any. A reason may follow a colon.", example: "yes"}
      responses:
        "204": {description: The turn goes on with this answer.}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{id}/state:
    parameters:
      - $ref: "#/components/parameters/Session"
      - $ref: "#/components/parameters/User"
    get:
      operationId: readState
      summary: The state that a session sees
      parameters:
        - $ref: "#/components/parameters/Agent"
      responses:
        "200": {$ref: "#/components/responses/State"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: changeState
      summary: Change state between turns
      description: It makes all the changes or none, and creates the session if there is none.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [state]
              properties:
                state: {$ref: "#/components/schemas/StateDelta"}
                user: {$ref: "#/components/schemas/UserID"}
      responses:
        "200": {$ref: "#/components/responses/State"}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{id}/trace:
    parameters:
      - $ref: "#/components/parameters/Session"
      - $ref: "#/components/parameters/User"
    get:
      operationId: readTrace
      summary: What each request of an ended turn held, and what each plugin decided
      parameters:
        - $ref: "#/components/parameters/Agent"
        - name: turn
          in: query
          description: The `started` of one of the session's turns. By default, the last that has ended.
          schema: {type: string, format: date-time}
      responses:
        "200":
          description: The turn's events, less streamed text, messages, tools' arguments and the values of `temp:` keys.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [turn, events]
                properties:
                  turn: {type: string, format: date-time}
                  events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{id}/artifacts:
    parameters:
      - $ref: "#/components/parameters/Session"
      - $ref: "#/components/parameters/User"
    get:
      operationId: listArtifacts
      summary: A session's artifacts, oldest first
      responses:
        "200":
          description: Their descriptions.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [artifacts]
                properties:
                  artifacts: {type: array, items: {$ref: "#/components/schemas/Artifact"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{id}/artifacts/{reference}:
    parameters:
      - $ref: "#/components/parameters/Session"
      - $ref: "#/components/parameters/User"
      - {name: reference, in: path, required: true, schema: {type: string}}
    get:
      operationId: readArtifact
      summary: An artifact's content
      responses:
        "200":
          description: Its bytes, as a download.
          content:
            "*/*": {}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    Session:
      {name: id, in: path, required: true, description: Any name without a slash., schema: {type: string}}
    User:
      name: Agenthost-User
      in: header
      description: Acts as this user, and confines the request to that user's sessions.
      schema: {type: string}
    Agent:
      {name: agent, in: query, description: "Another of the session's agents than the one served.", schema: {type: string}}
    Offset:
      {name: offset, in: query, description: How many to skip., schema: {type: integer, minimum: 0}}
    Limit:
      {name: limit, in: query, description: The most to return; by default all., schema: {type: integer, minimum: 0}}

  responses:
    State:
      description: Every stored key that the session sees.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [state]
            properties:
              state: {$ref: "#/components/schemas/State"}
    Error:
      description: A refusal or a failure.
      content: &error
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    OpenAIError:
      description: A refusal or a failure, in OpenAI's shape.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {type: object, required: [message, type], properties: {message: {type: string, minLength: 1}, type: {type: string}}}
    Invalid: {description: The request is at fault., content: *error}
    NotFound: {description: There is no such thing., content: *error}
    Conflict: {description: "A turn is in the way, or there is none to act on, or a compare-and-set failed.", content: *error}
    TooLarge: {description: The body is over the limit., content: *error}
    Stopping: {description: The server is letting its turns finish or has no memory for the request., content: *error}

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, minLength: 1}
    Value: {description: Any JSON value., nullable: true}
    Strings: {type: array, items: {type: string}}
    Time: {type: string, format: date-time}
    UserID:
      type: string
      description: By default the session's user, or `default` for a new session. Another than the session's is 403.

    Model:
      type: object
      required: [id, object, created, owned_by]
      properties:
        id: {type: string, description: "The agent's name, or `agenthost` if it has none."}
        object: {type: string, enum: [model]}
        created: {type: integer}
        owned_by: {type: string}
    TurnSecrets: {type: object, additionalProperties: {type: string}, description: A turn's `secrets`.}
    ClientMessages:
      type: array
      maxItems: 10000
      description: The user's messages at the end are the prompt. System and developer messages follow the instruction.
      items:
        type: object
        required: [role]
        properties:
          role: {type: string, enum: [system, developer, user, assistant, tool, reasoning, activity]}
          content: {nullable: true, description: "A string, or a list of parts: text, and images or documents in base64."}

    Turn:
      type: object
      additionalProperties: false
      example: {prompt: Hello}
      properties:
        prompt: {type: string, description: It may be empty only beside attachments.}
        user: {$ref: "#/components/schemas/UserID"}
        state: {$ref: "#/components/schemas/StateDelta"}
        secrets:
          type: object
          additionalProperties: { type: string }
          description: The values of the headers that `from_turn` names. They are never stored or shown.
        attachments:
          type: array
          description: PNG, JPEG, GIF or WebP images; PDF, Word or Excel documents; or text.
          items:
            type: object
            additionalProperties: false
            required: [data]
            properties:
              name: {type: string}
              data: {type: string, format: byte}
        schema: {type: object, description: A JSON Schema that the answer must fit.}
        approvals:
          type: boolean
          description: |
            Whether a plugin's question waits for an answer. By default it does only in a new,
            streamed turn without `pause`. The approval plugin denies a call whose question gets none.
        pause: {type: boolean, description: "A question that gets no answer is stored, and the turn stops as `paused`."}
        cancel_pending: {type: boolean, description: "Give up the session's paused turn, which is otherwise 409."}
        answers: {type: object, additionalProperties: {type: string}, description: "For a resume: by the ids in `pending`."}

    Result:
      type: object
      description: What `agenthost run --json` prints.
      additionalProperties: false
      required: [text, stop_reason, session_id, state, usage, cycles]
      properties:
        text: {type: string}
        stop_reason: {$ref: "#/components/schemas/StopReason"}
        session_id: {type: string}
        state: {$ref: "#/components/schemas/State"}
        usage: {$ref: "#/components/schemas/Usage"}
        cycles: {type: array, items: {$ref: "#/components/schemas/Cycle"}}
        plugin_usage: {type: object, additionalProperties: {$ref: "#/components/schemas/Usage"}}
        output: {$ref: "#/components/schemas/Value"}
        error: {type: string}
        tool_calls:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [id, name, arguments, outcome]
            properties:
              id: {type: string}
              name: {type: string}
              arguments: {$ref: "#/components/schemas/Value"}
              outcome: {type: string, enum: [ok, error, pending]}
              result: {type: string, description: Its first 1000 characters.}
              step: {type: string}
        pending: {$ref: "#/components/schemas/Pending"}
        agent: {type: string, description: The subagent that has the conversation after a handoff.}
    Pending:
      type: array
      description: The questions that the session is paused on.
      items:
        type: object
        additionalProperties: false
        required: [id, question, plugin]
        properties:
          id: {type: string}
          question: {type: string}
          choices: {$ref: "#/components/schemas/Strings"}
          plugin: {type: string}
          call: {type: string, description: The id of the tool call that it is about.}
    StopReason:
      type: string
      enum: [end_turn, tool_use, stop_sequence, max_tokens, content_filtered, max_cycles, timeout, max_turn_tokens, interrupted, cancelled, error, paused]
    Usage:
      type: object
      additionalProperties: false
      required: [input_tokens, output_tokens]
      properties:
        input_tokens: {type: integer}
        output_tokens: {type: integer}
        cache_read_tokens: {type: integer}
        cache_write_tokens: {type: integer}
    Cycle:
      type: object
      additionalProperties: false
      required: [usage, tools]
      properties:
        usage: {$ref: "#/components/schemas/Usage"}
        tools: {$ref: "#/components/schemas/Strings"}
        step: {type: string, description: The step of a workflow that made the call.}
        saved_tokens: {type: integer, description: An estimate of the input tokens that offloading kept out of the request.}

    State: {type: object, additionalProperties: {$ref: "#/components/schemas/Value"}}
    StateDelta:
      description: An object whose keys are set, or deleted by null; or a list of changes.
      oneOf:
        - $ref: "#/components/schemas/State"
        - type: array
          items:
            type: object
            additionalProperties: false
            required: [op, key]
            properties:
              op: {type: string, enum: [set, delete, add, append, cas]}
              key: {type: string}
              value: {$ref: "#/components/schemas/Value"}
              expected: {$ref: "#/components/schemas/Value"}
    StateWrites:
      type: array
      items:
        type: object
        description: Without a value, the key was deleted.
        additionalProperties: false
        required: [key, author]
        properties:
          key: {type: string}
          value: {$ref: "#/components/schemas/Value"}
          author: {type: string}

    Stream:
      type: string
      description: |
        Server-sent events, each with an id. The data of `approval` and `approval_end` is an
        Approval, that of `result` a Result, and that of any other an Event. `result` comes last,
        and a stream that ends without it was cut off.
    Event:
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type:
          type: string
          description: |
            `retry` voids the text that this cycle has streamed. `output` is what a handler printed.
            `question` and `answer` record that the user was asked. `step` has a workflow's step in
            `key`, and comes again at its end, with `stop_reason` and its answer or error in `text`.
          enum: [turn_start, text, reasoning, tool_start, tool_call, tool_result, retry, model_end, turn_end,
            message, request, state, edit, hook, log, output, warning, progress, fallback, question, answer, step]
        agent: {type: string, description: The agent or subagent that it happened in.}
        model: {type: string, description: "In `fallback`, the model that answers."}
        cycle: {type: integer, description: "The turn's model calls, counted from 1."}
        text: {type: string, description: "In `request`, the instruction."}
        tool:
          type: object
          additionalProperties: false
          required: [id, name]
          properties:
            id: {type: string}
            name: {type: string}
            plugin: {type: string}
            input: {$ref: "#/components/schemas/Value"}
        is_error: {type: boolean}
        tokens: {type: integer, description: An estimate.}
        stop_reason: {$ref: "#/components/schemas/StopReason"}
        usage: {$ref: "#/components/schemas/Usage"}
        duration_ns: {type: integer, format: int64}
        plugin: {type: string}
        hook: {type: string}
        decision: {type: string, enum: [continue, respond, cancel, retry, allow, deny, ask]}
        message: {$ref: "#/components/schemas/Message"}
        request:
          type: object
          additionalProperties: false
          required: [ids]
          properties:
            ids:
              type: array
              description: The ids of the messages that were sent, in order, as runs of [first, last].
              items: {type: array, minItems: 2, maxItems: 2, items: {type: integer}}
            edited:
              type: array
              description: Those of them that differ from the log, or are not in it.
              items: {$ref: "#/components/schemas/Message"}
            tools:
              type: array
              description: Absent if they are those of the turn's request before.
              items: {type: object, required: [name]}
            saved_tokens: {type: integer}
        edits:
          type: array
          items:
            type: object
            required: [op]
            properties:
              op: {type: string, enum: [hide, replace, insert]}
              lasting: {type: boolean}
        key: {type: string}
        value: {$ref: "#/components/schemas/Value"}
    Approval:
      type: object
      additionalProperties: false
      required: [id, plugin, text]
      properties:
        type: {type: string, enum: [approval, approval_end], description: Only in a stream.}
        id: {type: string}
        plugin: {type: string}
        text: {type: string}
        choices: {$ref: "#/components/schemas/Strings"}
        answer: {type: string, description: "In `approval_end`, unless nobody answered."}

    Blocks:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [type]
        properties:
          type: {type: string, enum: [text, json, image, document, tool_use, tool_result, reasoning, other]}
          text: {type: string}
          json: {$ref: "#/components/schemas/Value"}
          data: {type: string, format: byte}
          format: {type: string}
          name: {type: string}
          id: {type: string}
          is_error: {type: boolean}
          content: {$ref: "#/components/schemas/Blocks"}
          origin: {type: object}
          size: {type: integer}
          tokens: {type: integer}
    Message:
      type: object
      description: The fields from `time` on are only in a stored message.
      additionalProperties: false
      required: [id, role, content]
      properties:
        id: {type: integer, description: Its place in the log; negative if a plugin inserted it.}
        role: {type: string, enum: [user, assistant]}
        content: {$ref: "#/components/schemas/Blocks"}
        tokens: {type: integer, description: An estimate.}
        time: {$ref: "#/components/schemas/Time"}
        usage: {$ref: "#/components/schemas/Usage"}
        agent: {type: string, description: Who wrote it after a handoff.}
        redacted: {type: boolean}
        hidden: {type: boolean, description: The model no longer gets it.}
        hidden_by: {type: string}
        replaced:
          type: array
          description: What the model gets in the place of its blocks.
          items:
            type: object
            additionalProperties: false
            required: [author, index]
            properties:
              author: {type: string}
              index: {type: integer}
              content: {allOf: [{$ref: "#/components/schemas/Blocks"}], nullable: true}
        state: {$ref: "#/components/schemas/StateWrites"}
        inserted_by: {type: string}
        before: {type: integer}

    SessionInfo:
      type: object
      required: [id, agents, created, updated, message_count, title]
      properties:
        id: {type: string}
        agents: {$ref: "#/components/schemas/Strings"}
        user: {type: string}
        app: {type: string}
        created: {$ref: "#/components/schemas/Time"}
        updated: {$ref: "#/components/schemas/Time"}
        message_count: {type: integer}
        title: {type: string}
        status: {type: string, enum: [running, waiting, failed], description: "Only in the list. `failed` is also for a turn that a crash cut off."}
        problem: {type: string, description: Why a turn cannot open it.}
        pending: {$ref: "#/components/schemas/Pending"}
    Session:
      allOf:
        - $ref: "#/components/schemas/SessionInfo"
        - type: object
          required: [agent, total, messages, state]
          properties:
            agent: {type: string}
            total: {type: integer, description: The agent's messages on all pages.}
            messages: {type: array, items: {$ref: "#/components/schemas/Message"}}
            inserted: {type: array, items: {$ref: "#/components/schemas/Message"}}
            turns: {type: array, items: {$ref: "#/components/schemas/StoredTurn"}}
            state: {$ref: "#/components/schemas/State"}
            warnings: {$ref: "#/components/schemas/Strings"}
    StoredTurn:
      type: object
      description: One that is running or was cut off has no `ended`. A change of state alone has no `stop_reason`.
      additionalProperties: false
      required: [started, first_message, next_message]
      properties:
        started: {$ref: "#/components/schemas/Time"}
        ended: {$ref: "#/components/schemas/Time"}
        stop_reason: {$ref: "#/components/schemas/StopReason"}
        error: {type: string}
        cycles: {type: array, items: {$ref: "#/components/schemas/Cycle"}}
        resumed: {type: boolean, description: It went on with an unfinished turn.}
        plugin_usage:
          type: object
          description: After a resume, that of the whole turn.
          additionalProperties: {$ref: "#/components/schemas/Usage"}
        steps:
          type: array
          description: The runs of workflows' steps that ended in it.
          items:
            type: object
            additionalProperties: false
            required: [name, text, stop_reason, before]
            properties:
              name: {type: string}
              text: {type: string, description: "The start of its answer, or its error."}
              stop_reason: {$ref: "#/components/schemas/StopReason"}
              before: {type: integer, description: The id of the message that came next.}
        first_message: {type: integer}
        next_message: {type: integer}
        state: {$ref: "#/components/schemas/StateWrites"}
    Element:
      type: object
      additionalProperties: false
      required: [tag]
      properties:
        tag: {type: string}
        href: {type: string}
        title: {type: string}
        align: {type: string, enum: [right, center]}
        start: {type: string}
        children: {type: array, items: {oneOf: [{type: string}, {$ref: "#/components/schemas/Element"}]}}
    Artifact:
      type: object
      additionalProperties: false
      required: [reference, content_type, size, created]
      properties:
        reference: {type: string}
        content_type: {type: string}
        size: {type: integer, format: int64}
        created: {$ref: "#/components/schemas/Time"}

    Agent:
      type: object
      required: [name, config_file, model, scripted, plugins, loaded]
      properties:
        name: {type: string}
        description: {type: string}
        config_file: {type: string}
        model: {type: string}
        scripted: {type: boolean}
        loaded: {$ref: "#/components/schemas/Time"}
        swap_error: {type: string, description: "Why the files, as they are now, could not be loaded."}
        compiling: {type: array, items: {type: string}, description: The entries whose modules are being compiled at this moment.}
        steps: {type: array, items: {type: object}, description: "A workflow's, as `check --json` prints them."}
        plugins:
          type: array
          items:
            type: object
            required: [name, kind, source, tools, hooks, grants]
            properties:
              name: {type: string}
              kind: {type: string}
              source: {type: string}
              sha256: {type: string}
              version: {type: string}
              description: {type: string}
              config: {type: object, description: "With variables as written, and `(hidden)` for what looks like a secret."}
              changed: {type: array, items: {type: string, enum: [added, config, module, settings]}, description: What the entry's last swap brought.}
              changed_at: {$ref: "#/components/schemas/Time"}
              tools: {$ref: "#/components/schemas/Strings"}
              hooks: {$ref: "#/components/schemas/Strings"}
              grants:
                type: object
                properties:
                  hosts: {$ref: "#/components/schemas/Strings"}
                  secret_hosts: {$ref: "#/components/schemas/Strings"}
                  read: {type: object, additionalProperties: {type: string}}
                  write: {type: object, additionalProperties: {type: string}}
                  env: {$ref: "#/components/schemas/Strings"}
                  observe: {$ref: "#/components/schemas/Strings"}
                  modify: {$ref: "#/components/schemas/Strings"}
                  services: {$ref: "#/components/schemas/Strings"}
