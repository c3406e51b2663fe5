openapi: 3.0.3
info:
  title: deedlog
  version: "1"
  description: |
    Records to a ledger, lists it, and gets evidence from it. No route names a tenant: that is the token's.
    `x-scope` is the scope that a route needs, and an admin token has all. A relay token has `write`.

    A write that is answered with 200 is durable. After 429, 503 or a broken connection, send it again with the
    same Idempotency-Key and the same bytes. A request's unknown members and parameters are refused. Replies may
    gain members. A body may be compressed with gzip, and has at most 64 MiB after that.

    Events, steps and runs are the record: what each source said. Calls, summaries, sessions and timelines are the
    account: what happened, with each call once. Their routes first bring an index up to date, which can take minutes
    after a large import. They answer 409 if a reindex comes meanwhile, and can then be asked again.

    The token goes into `Authorization`, or else alone into `Deedlog-Token`, which outranks that.
    With the header `Deedlog-Tenant`, a request is refused unless that is the token's tenant. Each reply has its
    id in the server's log as the header `Deedlog-Request`.

    The routes below `/gateway/` are the model providers' own, and docs/reference/gateway.md describes them.
  license: {name: Apache-2.0}
security: [{token: []}]
paths:
  /healthz:
    get:
      operationId: health
      summary: Says whether the database answers and is not behind, and this server has the event key
      security: []
      responses:
        "200": {description: It does, content: {application/json: {schema: {type: object, properties: {status: {type: string, enum: [ok]}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: Metrics for Prometheus
      security: []
      responses:
        "200": {description: The metrics, content: {text/plain: {schema: {type: string}}}}
  /v1/openapi.yaml:
    get:
      operationId: openapi
      summary: This file
      security: []
      responses:
        "200": {description: This file, content: {application/yaml: {}}}
  /v1/logins:
    post:
      operationId: beginLogin
      summary: Begins a login, which a person then approves at the console's /login?code=CODE within ten minutes
      description: The routes of logins take at most 16 KiB, and no gzip. `Deedlog-Tenant` names the tenant that the token must be of.
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              description: Where the terminal is, to be shown to whoever approves
              properties: {account: {type: string, maxLength: 256}, host: {type: string, maxLength: 256}}
      responses:
        "200":
          description: The login
          content:
            application/json:
              schema:
                type: object
                required: [code, secret]
                properties:
                  code: {type: string, description: to show to the person}
                  secret: {type: string, description: to keep}
                  console: {type: string, description: "the server's public address, if it knows that"}
        default: {$ref: "#/components/responses/Error"}
  /v1/logins/token:
    post:
      operationId: finishLogin
      summary: Gives the token of an approved login, once. Ask each second. It answers 403 if the login is denied, and 404 once it has ended
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [code, secret], properties: {code: {type: string}, secret: {type: string}}}
      responses:
        "200": {description: "The token, or none while the login waits", content: {application/json: {schema: {$ref: "#/components/schemas/Login"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/logins/github:
    post:
      operationId: loginJob
      summary: Trades the OIDC token of a job of GitHub Actions, whose audience is the server's public address, for a short-lived write token
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [id_token], properties: {id_token: {type: string}}}
      responses:
        "200": {description: The token, content: {application/json: {schema: {$ref: "#/components/schemas/Login"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/self:
    get:
      operationId: self
      summary: Describes the token, and gives the vault's recipients
      x-scope: any
      responses:
        "200":
          description: The token and its ledger
          content:
            application/json:
              schema:
                type: object
                required: [ledger, token, vault]
                properties:
                  ledger: {type: string}
                  token: {$ref: "#/components/schemas/Token"}
                  vault: {type: array, items: {type: string}, description: age recipients; none unless the vault keeps all content}
                  command_vault: {type: array, items: {type: string}, description: "age recipients, if the vault keeps only commands"}
                  replaces: {type: array, items: {type: string}, description: the retired tenants for which the token's tenant now records}
                  gateways:
                    description: the model APIs that the server relays
                    type: array
                    items:
                      type: object
                      required: [name, holds_key]
                      properties: {name: {type: string}, holds_key: {type: boolean, description: callers need no key of the provider's}}
        default: {$ref: "#/components/responses/Error"}
  /v1/events:
    post:
      operationId: append
      summary: Appends events, all or none
      x-scope: write
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [events]
              properties:
                events: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Event"}}
      responses:
        "200": {$ref: "#/components/responses/Recorded"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listEvents
      summary: Lists events in order, as an archive has them
      x-scope: read
      parameters:
        - {$ref: "#/components/parameters/Cursor"}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/FromSeq"}
        - {$ref: "#/components/parameters/Session"}
        - {$ref: "#/components/parameters/Source"}
        - {name: to_seq, in: query, schema: {$ref: "#/components/schemas/Number"}}
        - {name: run, in: query, schema: {$ref: "#/components/schemas/Number"}}
        - {name: period, in: query, schema: {type: string}, description: "when it was recorded, such as 2026-Q2"}
        - {name: action, in: query, schema: {type: string}}
        - {name: actor, in: query, schema: {type: string}, description: with or without the token's id in front}
        - {name: steps_only, in: query, schema: {type: boolean}}
        - {name: since, in: query, schema: {type: string, format: date-time}, description: "by a step's own time, where it has one"}
        - {name: until, in: query, schema: {type: string, format: date-time}}
        - {name: path, in: query, schema: {type: string}, description: a file or folder that the step names}
        - {name: user, in: query, schema: {type: string}, description: "a step's user, or the owner of the token that sent it"}
        - {name: name, in: query, schema: {type: string}, description: of the tool or the model}
        - {name: call_id, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/Client"}
        - {$ref: "#/components/parameters/Host"}
        - {name: command, in: query, schema: {type: string}, description: the exact command that the step commits to}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Page"}, {properties: {items: {type: array, items: {$ref: "#/components/schemas/Line"}}}}]}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs:
    post:
      operationId: openRun
      summary: Opens a run
      x-scope: write
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/RunOptions"}}}}
      responses:
        "200": {$ref: "#/components/responses/Recorded"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listRuns
      summary: Lists runs, oldest first
      x-scope: read
      parameters:
        - {$ref: "#/components/parameters/Cursor"}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Session"}
        - {$ref: "#/components/parameters/Source"}
        - {name: open, in: query, schema: {type: boolean}}
        - {name: from_run, in: query, schema: {$ref: "#/components/schemas/Number"}}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Page"}, {properties: {items: {type: array, items: {$ref: "#/components/schemas/Run"}}}}]}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{run}/steps:
    post:
      operationId: addSteps
      summary: Adds steps to a run that the token opened, all or none
      x-scope: write
      parameters: [{$ref: "#/components/parameters/Run"}, {$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/Late"}, {$ref: "#/components/parameters/Keeps"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Steps"}}}}
      responses:
        "200": {$ref: "#/components/responses/Recorded"}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{run}/seal:
    post:
      operationId: sealRun
      summary: Seals a run that the token opened
      x-scope: write
      parameters: [{$ref: "#/components/parameters/Run"}, {$ref: "#/components/parameters/Key"}]
      requestBody: {content: {application/json: {schema: {type: object, properties: {end: {type: string, default: closed}}}}}}
      responses:
        "200": {$ref: "#/components/responses/Recorded"}
        default: {$ref: "#/components/responses/Error"}
  /v1/steps:
    post:
      operationId: record
      summary: Adds steps to the token's open run of a session and source, and opens one if need be
      x-scope: write
      parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/Late"}, {$ref: "#/components/parameters/Keeps"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}}
      responses:
        "200": {$ref: "#/components/responses/Recorded"}
        default: {$ref: "#/components/responses/Error"}
  /v1/observations:
    post:
      operationId: observe
      summary: Like /v1/steps, and makes the transitions that the steps imply
      x-scope: write
      parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/Late"}, {$ref: "#/components/parameters/Keeps"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - {$ref: "#/components/schemas/Record"}
                - properties:
                    start: {$ref: "#/components/schemas/Detail"}
                    end: {$ref: "#/components/schemas/Detail"}
                    failed: {type: boolean}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/imports/find:
    post:
      operationId: findImported
      summary: For `deedlog import`. Gives the commitments of steps that the token's owner has imported, by their keys
      description: >
        For a source of telemetry it says only which steps exist, since they may have come live or through a relay.
        A step that is not erased then has one blank commitment, `source`, and no tokens.
      x-scope: write
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                source:
                  type: string
                  enum: [claude-transcript, codex-rollout, copilot-transcript, opencode-history, gemini-transcript, cursor-transcript,
                    claude-otel, codex-otel, gemini-otel, otlp]
                session: {type: string}
                keys: {type: array, maxItems: 10000, items: {type: string}}
      responses:
        "200":
          description: The tenant's size, and a step for each key. Its seq is 0 if the owner has not recorded the key.
          content:
            application/json:
              schema:
                type: object
                required: [size, steps]
                properties:
                  size: {type: integer}
                  steps:
                    type: array
                    items:
                      type: object
                      required: [seq]
                      properties:
                        seq: {type: integer}
                        commitments: {type: object, description: "by role, as in a Step; absent once it is erased"}
                        tokens: {type: object, additionalProperties: {type: integer}}
        default: {$ref: "#/components/responses/Error"}
  /v1/imports/outline:
    post:
      operationId: outlineImported
      summary: For `deedlog import`. Lists the steps that the token's owner has imported into a session
      x-scope: write
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [source, session, to_seq]
              properties:
                source:
                  type: string
                  enum: [claude-transcript, codex-rollout, copilot-transcript, opencode-history, gemini-transcript, cursor-transcript]
                session: {type: string}
                to_seq: {type: integer}
                from: {type: object, description: the next of the page before}
      responses:
        "200":
          description: A page of the steps that are not erased. While there is a next, ask again from there.
          content:
            application/json:
              schema:
                type: object
                required: [steps]
                properties:
                  next: {type: object, properties: {run: {type: integer}, seq: {type: integer}}}
                  steps:
                    type: array
                    items:
                      type: object
                      required: [seq, run]
                      properties:
                        seq: {type: integer}
                        run: {type: integer}
                        agent: {type: string}
                        label: {type: string, description: "the name of a step of the kind other, or the status of a subagent"}
        default: {$ref: "#/components/responses/Error"}
  /v1/hooks/{client}:
    post:
      operationId: hookPayload
      summary: Records a hook's payload, which so reaches the server in clear
      description: A broken payload is recorded as such, and answered with 400.
      x-scope: write
      parameters:
        - {name: client, in: path, required: true, schema: {type: string, enum: [claude, codex, copilot, opencode, gemini, cursor]}}
        - {$ref: "#/components/parameters/Key"}
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/transitions:
    post:
      operationId: transition
      summary: Creates a session for the token's owner, or changes that owner's state in it
      x-scope: write
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [session, event]
              properties:
                session: {type: string}
                event: {type: string, enum: [created, launched, stopping, stopped, failed, resumed]}
                detail: {$ref: "#/components/schemas/Detail"}
                actor: {type: string, default: sdk}
                actor_kind: {$ref: "#/components/schemas/ActorKind"}
      responses:
        "200": {description: The transition, content: {application/json: {schema: {$ref: "#/components/schemas/Transition"}}}}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listTransitions
      summary: Lists transitions in order
      x-scope: read
      parameters:
        - {$ref: "#/components/parameters/Cursor"}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/FromSeq"}
        - {$ref: "#/components/parameters/Session"}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Page"}, {properties: {items: {type: array, items: {$ref: "#/components/schemas/Transition"}}}}]}
        default: {$ref: "#/components/responses/Error"}
  /v1/calls:
    get:
      operationId: listCalls
      summary: Lists tool calls in order of time, each once
      description: The cursor is a place in time. Later pages have the calls that were recorded meanwhile, if they lie after it.
      x-scope: read
      parameters:
        - {$ref: "#/components/parameters/Cursor"}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Session"}
        - {$ref: "#/components/parameters/Person"}
        - {$ref: "#/components/parameters/Own"}
        - {$ref: "#/components/parameters/Client"}
        - {$ref: "#/components/parameters/Host"}
        - {$ref: "#/components/parameters/Since"}
        - {$ref: "#/components/parameters/Until"}
        - {$ref: "#/components/parameters/Tool"}
        - {$ref: "#/components/parameters/Program"}
        - {$ref: "#/components/parameters/CallPath"}
        - {$ref: "#/components/parameters/CallOutcome"}
        - {$ref: "#/components/parameters/Confirmation"}
        - {$ref: "#/components/parameters/Unhooked"}
        - {$ref: "#/components/parameters/NoPerson"}
        - {$ref: "#/components/parameters/NoHost"}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Page"}, {properties: {items: {type: array, items: {$ref: "#/components/schemas/Call"}}}}]}
        default: {$ref: "#/components/responses/Error"}
  /v1/calls/changed:
    get:
      operationId: listChangedCalls
      summary: Lists the calls that the events after a seq have made or changed
      description: >-
        It looks at up to 1,000 events, and does not wait for new ones. To follow the calls, ask again with `after` set to the
        reply's `upto`. A call replaces any earlier one with which it shares one of its `seqs`.
      x-scope: read
      parameters:
        - {name: after, in: query, schema: {type: integer, minimum: 0, default: 0}, description: "a seq, at most the tenant's size"}
        - {$ref: "#/components/parameters/Session"}
        - {$ref: "#/components/parameters/Person"}
        - {$ref: "#/components/parameters/Own"}
        - {$ref: "#/components/parameters/Client"}
        - {$ref: "#/components/parameters/Host"}
        - {$ref: "#/components/parameters/Since"}
        - {$ref: "#/components/parameters/Until"}
        - {$ref: "#/components/parameters/Tool"}
        - {$ref: "#/components/parameters/Program"}
        - {$ref: "#/components/parameters/CallPath"}
        - {$ref: "#/components/parameters/CallOutcome"}
        - {$ref: "#/components/parameters/Confirmation"}
        - {$ref: "#/components/parameters/Unhooked"}
        - {$ref: "#/components/parameters/NoPerson"}
        - {$ref: "#/components/parameters/NoHost"}
      responses:
        "200":
          description: The calls in order of time, as they were at the event `upto`
          content:
            application/json:
              schema:
                type: object
                required: [items, upto]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Call"}}
                  upto: {type: integer, minimum: 0, description: the last event that was looked at}
        default: {$ref: "#/components/responses/Error"}
  /v1/size:
    get:
      operationId: getSize
      summary: Gives the seq of the tenant's newest event
      x-scope: read
      responses:
        "200":
          description: The size
          content:
            application/json:
              schema: {type: object, required: [size], properties: {size: {type: integer, minimum: 0}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/findings:
    get:
      operationId: listFindings
      summary: Lists what the built-in rules find, in order of time
      description: Each page gathers all findings, so ask for large ones.
      x-scope: read
      parameters:
        - {$ref: "#/components/parameters/Cursor"}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50000, default: 50000}}
        - {$ref: "#/components/parameters/Session"}
        - {$ref: "#/components/parameters/Person"}
        - {$ref: "#/components/parameters/Own"}
        - {$ref: "#/components/parameters/Client"}
        - {$ref: "#/components/parameters/Host"}
        - {$ref: "#/components/parameters/Since"}
        - {$ref: "#/components/parameters/Until"}
        - {name: rule, in: query, schema: {type: string}}
        - {name: severity, in: query, schema: {$ref: "#/components/schemas/Severity"}, description: this one and those above it}
        - {name: path, in: query, schema: {type: string}, description: as for calls}
        - {name: open, in: query, schema: {type: boolean}, description: only those that nobody has reviewed}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Page"}, {properties: {items: {type: array, items: {$ref: "#/components/schemas/Finding"}}}}]}
        default: {$ref: "#/components/responses/Error"}
  /v1/reviews:
    get:
      operationId: listReviews
      summary: Lists the latest review of each finding, also of those of a team's own rules
      x-scope: read
      parameters:
        - {$ref: "#/components/parameters/Cursor"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Page"}, {properties: {items: {type: array, items: {$ref: "#/components/schemas/Review"}}}}]}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: review
      summary: Marks a finding as reviewed by the token's owner
      description: The step that the finding's id names must exist. Its rule is not checked, since it may be a team's own.
      x-scope: admin
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [finding, note]
              properties:
                finding: {type: string, example: "force-push:42"}
                note: {type: string, description: "stored in clear, and at most 1 KiB"}
      responses:
        "200": {$ref: "#/components/responses/Recorded"}
        default: {$ref: "#/components/responses/Error"}
  /v1/summary:
    get:
      operationId: summary
      summary: Counts sessions, prompts, calls and tokens
      x-scope: read
      parameters:
        - {$ref: "#/components/parameters/Session"}
        - {$ref: "#/components/parameters/Person"}
        - {$ref: "#/components/parameters/Own"}
        - {$ref: "#/components/parameters/Client"}
        - {$ref: "#/components/parameters/Host"}
        - {$ref: "#/components/parameters/Since"}
        - {$ref: "#/components/parameters/Until"}
        - {name: by, in: query, schema: {type: string, enum: [person, client, model, tool, day]}, description: a day is in UTC}
      responses:
        "200":
          description: The one page. It has an item for each group, and without `by` exactly one.
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Page"}, {properties: {items: {type: array, items: {$ref: "#/components/schemas/Summary"}}}}]}
        default: {$ref: "#/components/responses/Error"}
  /v1/coverage:
    get:
      operationId: coverage
      summary: Says for each person and host how many calls a second witness confirms
      description: The selection narrows the counts. `person` finds what someone did, and not what they approved.
      x-scope: read
      parameters:
        - {$ref: "#/components/parameters/Session"}
        - {$ref: "#/components/parameters/Person"}
        - {$ref: "#/components/parameters/Own"}
        - {$ref: "#/components/parameters/Client"}
        - {$ref: "#/components/parameters/Host"}
        - {$ref: "#/components/parameters/Since"}
        - {$ref: "#/components/parameters/Until"}
      responses:
        "200":
          description: The one page, by person and host
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Page"}, {properties: {items: {type: array, items: {$ref: "#/components/schemas/Coverage"}}}}]}
        default: {$ref: "#/components/responses/Error"}
  /v1/timeline:
    get:
      operationId: timeline
      summary: Lists what happened in a session, in order of time and in words for a person
      description: It is empty if there is no such session. Each page builds the whole timeline, so ask for large ones.
      x-scope: read
      parameters:
        - {$ref: "#/components/parameters/Cursor"}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50000, default: 50000}}
        - {name: session, in: query, required: true, schema: {type: string}, description: its whole id}
        - {name: chatter, in: query, schema: {type: boolean}, description: adds the rows in which a client speaks only of itself}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Page"}, {properties: {items: {type: array, items: {$ref: "#/components/schemas/Row"}}}}]}
        default: {$ref: "#/components/responses/Error"}
  /v1/sessions:
    get:
      operationId: listSessions
      summary: Lists sessions, oldest first
      x-scope: read
      parameters:
        - {$ref: "#/components/parameters/Cursor"}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/FromSeq"}
        - {$ref: "#/components/parameters/Session"}
        - {$ref: "#/components/parameters/Person"}
        - {$ref: "#/components/parameters/Client"}
        - {$ref: "#/components/parameters/Host"}
        - {name: since, in: query, schema: {$ref: "#/components/schemas/Time"}, description: by when the session started}
        - {name: until, in: query, schema: {$ref: "#/components/schemas/Time"}, description: is left out}
        - {name: project, in: query, schema: {type: string}, description: the folder in or below which it began}
        - {name: min_calls, in: query, schema: {$ref: "#/components/schemas/Number"}}
        - {name: min_denied, in: query, schema: {$ref: "#/components/schemas/Number"}}
        - {name: min_failed, in: query, schema: {$ref: "#/components/schemas/Number"}}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Page"}, {properties: {items: {type: array, items: {$ref: "#/components/schemas/Session"}}}}]}
        default: {$ref: "#/components/responses/Error"}
  /v1/session:
    get:
      operationId: getSession
      summary: Describes one session
      x-scope: read
      parameters: [{name: id, in: query, required: true, schema: {type: string}}]
      responses:
        "200": {description: The session, content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/session-id:
    get:
      operationId: findSession
      summary: Gives the whole id of a session, which the other routes need, from its start
      description: A session's whole id outranks the longer ones that start with it. Otherwise, if several do, the answer is 400.
      x-scope: read
      parameters: [{name: prefix, in: query, required: true, schema: {type: string}}]
      responses:
        "200":
          description: The id, or the prefix itself if no session starts with it
          content: {application/json: {schema: {type: object, required: [session], properties: {session: {type: string}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/trust:
    get:
      operationId: trust
      summary: Gives the trust file for this tenant, whose fingerprint an auditor confirms by another route
      x-scope: read
      responses:
        "200": {$ref: "#/components/responses/Evidence"}
        default: {$ref: "#/components/responses/Error"}
  /v1/checkpoints:
    post:
      operationId: checkpoint
      summary: Gives a checkpoint of all the tenant's events, and signs one if it has none
      x-scope: read
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                witnessed: {type: boolean, description: Have the trust file's witnesses cosign it}
      responses:
        "200":
          description: A signed note
          headers:
            Deedlog-Warning: {schema: {type: string}, description: "percent-encoded text for people, once for each witness that did not cosign"}
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/proofs/inclusion:
    post:
      operationId: proveEvent
      summary: Proves one event
      description: The ledger first records `deedlog.access`.
      x-scope: read
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [seq]
              properties:
                seq: {$ref: "#/components/schemas/Number"}
                withhold_meta: {type: boolean}
                checkpoint: {$ref: "#/components/schemas/Checkpoint"}
      responses:
        "200": {$ref: "#/components/responses/Evidence"}
        default: {$ref: "#/components/responses/Error"}
  /v1/proofs/consistency:
    post:
      operationId: proveConsistency
      summary: Proves that the log only grew between two sizes
      x-scope: read
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [from, to]
              properties:
                from: {$ref: "#/components/schemas/Number"}
                to: {$ref: "#/components/schemas/Number"}
                checkpoints: {type: array, items: {$ref: "#/components/schemas/Checkpoint"}}
      responses:
        "200": {$ref: "#/components/responses/Evidence"}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{run}/capsule:
    post:
      operationId: capsule
      summary: Proves a sealed run
      description: The ledger first records `deedlog.access`.
      x-scope: read
      parameters: [{$ref: "#/components/parameters/Run"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                only: {type: string, minLength: 1, description: 'the steps to show, as "3,7-9" or "none"'}
                checkpoint: {$ref: "#/components/schemas/Checkpoint"}
      responses:
        "200": {$ref: "#/components/responses/Evidence"}
        default: {$ref: "#/components/responses/Error"}
  /v1/exports:
    post:
      operationId: export
      summary: Streams an archive
      description: >
        The ledger records `deedlog.access` before the first byte, and after the archive's last event.
        A failure on the way breaks the connection. The trailer Deedlog-Export has `tenant`, `from_seq`, `to_seq`
        and `warnings` as JSON.
      x-scope: read
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                from_seq: {$ref: "#/components/schemas/Number"}
                to_seq: {$ref: "#/components/schemas/Number"}
                period: {type: string, minLength: 1}
                withhold_meta: {type: boolean}
                segment_events: {type: integer, minimum: 1, default: 10000}
                for_reading: {type: boolean, description: "make it even if the witnesses or a key in a KMS do not sign, or an event that is dated ahead closes the period"}
                checkpoints: {type: array, items: {$ref: "#/components/schemas/Checkpoint"}}
      responses:
        "200": {description: The archive, content: {application/zip: {}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{run}/secrets:
    get:
      operationId: secrets
      summary: Gives steps with their salts and encrypted content, up to 128 MiB, for a disclosure
      description: If any has encrypted content, the ledger records `deedlog.vault_read`, or `Deedlog-Warning` says why it cannot.
      x-scope: admin
      parameters:
        - {$ref: "#/components/parameters/Run"}
        - {name: only, in: query, schema: {type: string, minLength: 1}, description: 'the steps, as "3,7-9"'}
      responses:
        "200":
          description: The steps. An erased one has only its index.
          content:
            application/json:
              schema:
                type: object
                required: [origin, run, steps]
                properties:
                  origin: {type: string}
                  run: {$ref: "#/components/schemas/Number"}
                  steps:
                    type: array
                    items:
                      type: object
                      required: [index]
                      properties:
                        index: {$ref: "#/components/schemas/Number"}
                        step: {type: string, format: byte, description: its JSON as it was hashed}
                        salts: {type: string, format: byte, description: "32 bytes for each role, by the role's name"}
                        encrypted: {type: string, format: byte}
        default: {$ref: "#/components/responses/Error"}
  /v1/vault/readings:
    post:
      operationId: readVault
      summary: Gives the vault's entries of some steps, with all that ties them to the ledger's signatures
      description: If it gives any, the ledger first records `deedlog.vault_read`. Nothing in the reply has been verified.
      x-scope: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [kind]
              properties:
                kind: {type: string, enum: [search, calls, timeline]}
                seqs: {type: array, maxItems: 100000, items: {$ref: "#/components/schemas/Number"}}
      responses:
        "200":
          description: The steps that have an entry, in the order of `seqs`. A page ends once it has 24 MiB.
          content:
            application/json:
              schema:
                type: object
                required: [signers, steps, done]
                properties:
                  done: {type: integer, description: how many of `seqs` this answers; ask again for the rest}
                  unrecorded: {type: string, description: "why the ledger has no event for this request, if it has none"}
                  signers:
                    type: object
                    required: [tenant, keys]
                    properties:
                      tenant: {type: string}
                      keys:
                        description: The event keys, each with the last seq that it may sign
                        type: array
                        items:
                          type: object
                          required: [key, last_seq]
                          properties: {key: {type: string}, last_seq: {$ref: "#/components/schemas/Number"}}
                  steps:
                    type: array
                    items:
                      description: An event's fields, as docs/spec/format.md defines them
                      type: object
                      required: [seq, hash, sig, step, salts, encrypted]
                      properties:
                        seq: {$ref: "#/components/schemas/Number"}
                        occurred_at: {type: string}
                        actor: {type: string}
                        actor_kind: {type: string}
                        action: {type: string}
                        target_kind: {type: string}
                        target_id: {type: string}
                        payload_hash: {$ref: "#/components/schemas/Hash"}
                        prev_hash: {$ref: "#/components/schemas/Hash"}
                        hash: {$ref: "#/components/schemas/Hash"}
                        sig: {type: string, format: byte}
                        step: {type: string, format: byte, description: its meta as it was hashed}
                        meta_blind: {$ref: "#/components/schemas/Hash"}
                        salts: {type: string, format: byte, description: "32 bytes for each role, by the role's name"}
                        encrypted: {type: string, format: byte}
        default: {$ref: "#/components/responses/Error"}
  /v1/tokens:
    get:
      operationId: listTokens
      summary: Lists all the tenant's tokens
      x-scope: admin
      responses:
        "200":
          description: The one page
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Page"}, {properties: {items: {type: array, items: {$ref: "#/components/schemas/Token"}}}}]}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createToken
      summary: Creates a token with a scope or a role, which lapses after 90 days unused or at `expires_at`
      x-scope: admin
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [owner]
              properties:
                owner: {type: string}
                scope: {type: string, enum: [write, relay, read, admin], default: write}
                role: {$ref: "#/components/schemas/Role"}
                expires_at: {$ref: "#/components/schemas/Time"}
      responses:
        "200":
          description: The token. A repeated request gets it without `token`, which is not stored.
          content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/Token"}, {properties: {token: {type: string}}}]}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tokens/{id}/revoke:
    post:
      operationId: revokeToken
      summary: Revokes a token
      x-scope: admin
      parameters: [{name: id, in: path, required: true, schema: {type: string}}, {$ref: "#/components/parameters/Key"}]
      responses:
        "200": {description: The token, content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/traces:
    post:
      operationId: otlpTraces
      summary: OTLP/HTTP. A span that is sent again is stored once, so it needs no key
      x-scope: write
      requestBody: {$ref: "#/components/requestBodies/OTLP"}
      responses:
        "200": {$ref: "#/components/responses/OTLP"}
        default: {$ref: "#/components/responses/OTLP"}
  /v1/logs:
    post:
      operationId: otlpLogs
      summary: OTLP/HTTP. A record that is sent again is stored once, so it needs no key
      x-scope: write
      requestBody: {$ref: "#/components/requestBodies/OTLP"}
      responses:
        "200": {$ref: "#/components/responses/OTLP"}
        default: {$ref: "#/components/responses/OTLP"}
  /v1/metrics:
    post:
      operationId: otlpMetrics
      summary: OTLP/HTTP. Metrics are accepted and dropped unread
      x-scope: write
      requestBody: {$ref: "#/components/requestBodies/OTLP"}
      responses:
        "200": {$ref: "#/components/responses/OTLP"}
        default: {$ref: "#/components/responses/OTLP"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    Tool: {name: tool, in: query, schema: {type: string}, description: "its name or one of its aliases, in any case"}
    Program: {name: program, in: query, schema: {type: string}, description: in any case}
    CallPath: {name: path, in: query, schema: {type: string}, description: "a file or a folder, among `paths` or `changed`. A relative path matches whole names anywhere."}
    CallOutcome: {name: outcome, in: query, schema: {$ref: "#/components/schemas/Outcome"}}
    Confirmation: {name: confirmation, in: query, schema: {type: string, enum: [confirmed, client_only, gateway_only, contradicted]}}
    Unhooked: {name: unhooked, in: query, schema: {type: boolean}, description: only the calls that ran with no hook to see them}
    NoPerson: {name: no_person, in: query, schema: {type: boolean}, description: only the calls whose person is not known}
    NoHost: {name: no_host, in: query, schema: {type: boolean}, description: only the calls whose host is not known}
    Key:
      name: Idempotency-Key
      in: header
      description: >
        Any text that is unique among the token's writes. It does not expire. A repeat gets the first reply and records
        nothing; the key with another path or body gets 422.
      schema: {type: string}
    Late:
      name: Deedlog-Late
      in: header
      description: Gives each step the attr `late`, and takes its encrypted content whatever the vault's recipients are now.
      schema: {type: string, enum: ["true"]}
    Keeps:
      name: Deedlog-Keeps
      in: header
      description: |
        Says that the client can encrypt a step's command alone. If the vault keeps only commands, a request that has
        one and an empty `vault` then gets vault-changed. Without the header it is recorded without its text.
      schema: {type: string, enum: [commands]}
    Run: {name: run, in: path, required: true, schema: {$ref: "#/components/schemas/Number"}}
    Cursor: {name: cursor, in: query, schema: {type: string}, description: "the `next` of the page before, with the same filters"}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1000}}
    FromSeq: {name: from_seq, in: query, schema: {$ref: "#/components/schemas/Number"}}
    Session: {name: session, in: query, schema: {type: string}, description: its whole id}
    Person:
      name: person
      in: query
      description: Matches `person`, `on_behalf_of`, `account` and a call's approver, in any case
      schema: {type: string}
    Own:
      name: own
      in: query
      description: Narrows the parameter `person` to the member `person`, by which a summary groups
      schema: {type: boolean}
    Client: {name: client, in: query, schema: {type: string}, description: "a product such as claude-code, or a service"}
    Host: {name: host, in: query, schema: {type: string}}
    Since: {name: since, in: query, schema: {$ref: "#/components/schemas/Time"}, description: by the sources' own times}
    Until: {name: until, in: query, schema: {$ref: "#/components/schemas/Time"}, description: is left out}
    Source: {name: source, in: query, schema: {type: string}}
  requestBodies:
    OTLP:
      description: An export request of at most 50,000 spans or records
      content: {application/x-protobuf: {}, application/json: {schema: {type: object}}}
  responses:
    OTLP:
      description: An export response, or with an error a google.rpc.Status, in the request's type
      content: {application/x-protobuf: {}, application/json: {schema: {type: object}}}
    Done: {description: It is durable, content: {application/json: {schema: {type: object}}}}
    Recorded:
      description: It is durable
      content:
        application/json:
          schema:
            type: object
            required: [receipts]
            properties:
              run: {$ref: "#/components/schemas/Number"}
              receipts:
                description: One for each event, step or seal; opening a run gives only `run`. A step that is skipped for its key has the seq 0.
                type: array
                items:
                  type: object
                  required: [seq, hash]
                  properties: {seq: {$ref: "#/components/schemas/Number"}, hash: {$ref: "#/components/schemas/Hash"}}
    Evidence:
      description: The file for the verifier, as docs/spec/format.md defines it
      headers:
        Deedlog-Warning: {schema: {type: string}, description: "percent-encoded text for people, once for each warning"}
      content: {application/json: {schema: {type: object}}}
    Error:
      description: |
        400 invalid; 401 bad-token; 403 forbidden; 404 not-found; 405 bad-method; 409 run-sealed, illegal-transition,
        vault-changed or conflict; 413 too-large; 415 unsupported; 422 key-reused. Only 429 overloaded or too-slow and
        503 unavailable are worth a retry, and have Retry-After.
      content:
        application/json:
          schema:
            type: object
            required: [code, message]
            properties:
              code: {type: string}
              message: {type: string}
              remedies: {type: array, items: {type: object}, description: for deedlog's own commands. Its form may change.}
              lapsed: {type: object, description: "with bad-token, for a token that has only lapsed: what /v1/self would say of it"}
  schemas:
    Number: {type: integer, format: int64, minimum: 0}
    Hash: {type: string, pattern: "^[0-9a-f]{64}$"}
    Time: {type: string, format: date-time}
    Names: {type: array, items: {type: string}}
    Seqs: {type: array, items: {$ref: "#/components/schemas/Number"}, description: of the events that it rests on}
    Checkpoint: {type: string, description: a signed note that the auditor holds}
    ActorKind: {type: string, enum: [agent, user, system]}
    Scope: {type: string, enum: [write, relay, read, admin, console], description: "console is a member's, and has only /v1/self"}
    Role: {type: string, enum: [member, reviewer, investigator], description: "in the console. The last two have the scope read."}
    Detail:
      type: string
      enum: [requested, startup, resume, clear, compact, fork, completed, exit, logout, signal, timeout, error, other, no-start-seen, no-end-seen]
    Page:
      type: object
      description: A page may be empty and still have `next`. A listing in order of seq ends at the events that its first page knew of.
      required: [items]
      properties: {next: {type: string}}
    Event:
      type: object
      required: [actor, actor_kind, action]
      properties:
        actor: {type: string, description: "recorded as <token id>/<actor>, in at most 1 KiB"}
        actor_kind: {$ref: "#/components/schemas/ActorKind"}
        action: {type: string}
        target_kind: {type: string}
        target_id: {type: string}
        meta: {type: object, nullable: true, description: at most 64 KiB and 32 levels}
        payload_hash: {$ref: "#/components/schemas/Hash"}
    Line:
      type: object
      description: An archive's line, as docs/spec/format.md defines it. A step is the `meta` of its event.
      required: [tenant, seq, occurred_at, actor, actor_kind, action, target_kind, target_id, payload_hash, prev_hash, hash, sig]
      properties:
        tenant: {type: string}
        seq: {$ref: "#/components/schemas/Number"}
        occurred_at: {$ref: "#/components/schemas/Time"}
        actor: {type: string}
        actor_kind: {$ref: "#/components/schemas/ActorKind"}
        action: {type: string}
        target_kind: {type: string}
        target_id: {type: string}
        meta: {type: object}
        meta_blind: {$ref: "#/components/schemas/Hash"}
        meta_digest: {$ref: "#/components/schemas/Hash"}
        erased_by: {$ref: "#/components/schemas/Number"}
        payload_hash: {$ref: "#/components/schemas/Hash"}
        prev_hash: {$ref: "#/components/schemas/Hash"}
        hash: {$ref: "#/components/schemas/Hash"}
        sig: {type: string, format: byte}
    RunOptions:
      type: object
      properties:
        session: {type: string}
        source: {type: string, default: sdk}
        actor: {type: string, description: by default the source}
        actor_kind: {$ref: "#/components/schemas/ActorKind"}
        suite: {type: string, enum: [blake3-keccak256, sha256], default: blake3-keccak256}
    Step:
      type: object
      description: >
        To record who allowed or denied a call, send an `approval` with the call's `call_id`, the `status` approved or
        denied, the person as `user`, and the attrs `decision`, which is allow or deny, and `decided_by`, a code such as user.
      required: [kind]
      properties:
        kind: {type: string, enum: [prompt, llm_call, tool_call, tool_result, retrieval, subagent, approval, guardrail, other]}
        time: {$ref: "#/components/schemas/Time"}
        name: {type: string}
        call_id: {type: string}
        status: {type: string}
        agent: {type: string}
        user: {type: string}
        attrs: {type: object}
        commitments:
          description: By role, which is input, output, command or source. Each has a random salt of its own.
          type: object
          additionalProperties:
            type: object
            required: [hash, salt]
            properties: {hash: {$ref: "#/components/schemas/Hash"}, salt: {$ref: "#/components/schemas/Hash"}}
        encrypted: {type: string, format: byte, description: "the vault's entry for the commitments, as docs/spec/format.md defines it"}
        content:
          description: By role, in place of commitments. It reaches the server in clear, which commits to its UTF-8.
          type: object
          additionalProperties: {type: string}
        final: {type: boolean, description: "the source has finished, so the run is sealed after the grace period"}
        key: {type: string, description: "a step whose key the token's owner has recorded, in this session and source, is skipped"}
        covers: {type: array, items: {type: string}, description: further keys that count as recorded}
        command_digest:
          $ref: "#/components/schemas/Hash"
          description: from a hook, for comparing its command with the gateway's, as docs/spec/format.md defines it. Only a MAC of it is stored
        cd_digests:
          type: array
          items: {$ref: "#/components/schemas/Hash"}
          description: the same, for the command without a cd into the hook's folder. The first 16 count
    Steps:
      type: object
      required: [steps]
      properties:
        steps: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Step"}}
        vault:
          description: |
            The recipients that the client encrypted to, or none. If the vault has others, the answer is vault-changed.
            Those of `command_vault` each have `command:` in front, which says that every `encrypted` holds the command
            alone. A vault that keeps only commands stores no other `encrypted`.
          type: array
          items: {type: string}
    Record: {allOf: [{$ref: "#/components/schemas/RunOptions"}, {$ref: "#/components/schemas/Steps"}, {required: [session]}]}
    Run:
      type: object
      required: [run, session, source, suite, steps, sealed, opened_at, last_at]
      properties:
        run: {$ref: "#/components/schemas/Number"}
        session: {type: string}
        source: {type: string}
        suite: {type: string}
        previous: {$ref: "#/components/schemas/Number"}
        steps: {$ref: "#/components/schemas/Number"}
        sealed: {type: boolean}
        end: {type: string}
        finished: {type: boolean}
        token: {type: string}
        opened_at: {$ref: "#/components/schemas/Time"}
        last_at: {$ref: "#/components/schemas/Time"}
    State: {type: string, enum: [created, running, stopping, stopped, failed]}
    Outcome: {type: string, enum: [ok, error, denied, interrupted, unknown]}
    Who:
      type: object
      description: Who did something, and where. What no source says is empty.
      required: [person, person_proven, account, host, client]
      properties:
        person: {type: string, description: "the owner of the token that sent the steps; without one, the user that a source names, or else the account"}
        person_proven: {type: boolean, description: "the person is the server's word, and not a source's"}
        unknown_owner_of: {type: string, description: "the id of the token that sent the steps, if its owner is not known"}
        on_behalf_of: {type: string, description: "the user that a source names, where that is not the person"}
        account: {type: string}
        host: {type: string}
        client: {type: string, description: "a product such as claude-code, an OpenTelemetry service, or a library's source"}
    Decision:
      type: object
      required: [decision, by, how]
      properties:
        decision: {type: string, enum: [allow, deny]}
        by: {type: string, description: "the person who decided, on the word of whoever sent the step; where none is named, the same as `how`"}
        how: {type: string, description: "the source's word for the way of deciding, such as config, hook or user_temporary"}
        sent_by: {type: string, description: the owner of the token that sent the step}
    Statement:
      type: object
      description: What one source of one sender says of a call
      required: [sender, source, seqs]
      properties:
        other_command: {type: boolean, description: its command is not the one that the model asked for}
        sender: {type: string, description: "a token's owner, or its id if the owner is not known; empty for the ledger's own host"}
        source: {type: string}
        tool: {type: string}
        programs: {$ref: "#/components/schemas/Names"}
        paths: {$ref: "#/components/schemas/Names"}
        outcome: {$ref: "#/components/schemas/Outcome"}
        approval: {$ref: "#/components/schemas/Decision"}
        seqs: {$ref: "#/components/schemas/Seqs"}
    Call:
      type: object
      description: One tool call, however many sources saw it
      allOf: [{$ref: "#/components/schemas/Who"}]
      required: [time, session, call_id, tool, programs, paths, changed, outcome, approval, sources, seqs, confirmation]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        session: {type: string}
        call_id: {type: string}
        agent: {type: string, description: the subagent that made it}
        tool: {type: string}
        tool_aliases: {type: array, items: {type: string}, description: other names that its sources give the tool}
        programs: {$ref: "#/components/schemas/Names"}
        paths: {$ref: "#/components/schemas/Names"}
        outcome: {$ref: "#/components/schemas/Outcome"}
        exit_code: {type: integer}
        approval: {nullable: true, allOf: [{$ref: "#/components/schemas/Decision"}], description: null if no source saw a decision}
        sources: {$ref: "#/components/schemas/Names"}
        seqs: {$ref: "#/components/schemas/Seqs"}
        parts: {type: array, items: {type: string}, description: "the sessions, such as traces, from which it got steps"}
        disputed: {type: array, items: {$ref: "#/components/schemas/Statement"}, description: "each source's word, if they disagree"}
        others: {type: array, items: {$ref: "#/components/schemas/Statement"}, description: "what other senders say of it, which changes no other member"}
        confirmation: {type: string, enum: [confirmed, client_only, gateway_only, contradicted]}
        unhooked: {type: boolean, description: "it ran and no hook saw it, though its owner has hooks for its client"}
        at_provider: {type: boolean, description: the gateway saw the model's provider run it}
        unsure: {type: boolean, description: "steps were kept apart that may be about it, so it may be listed twice or lack its outcome"}
        erased: {type: array, items: {type: string}, description: "the kinds of step in its session that have lost their details, and may be about it"}
        shape: {$ref: "#/components/schemas/Shape"}
        command: {type: string, description: "its text. A server never sets this, since only a client can open the vault."}
        typed_into:
          type: object
          description: the call that opened the shell into which this line was typed
          required: [call_id, programs, approval]
          properties:
            call_id: {type: string}
            programs: {$ref: "#/components/schemas/Names"}
            approval: {nullable: true, allOf: [{$ref: "#/components/schemas/Decision"}]}
        changed:
          type: array
          description: the files that changed while it ran. Without `scanned`, an empty list says nothing.
          items:
            type: object
            required: [path, change]
            properties: {path: {type: string}, change: {type: string, enum: [created, modified, deleted]}}
        scanned: {type: string, description: the root of the work tree that a hook compared}
        not_scanned: {type: string, description: why a hook could not compare one}
        more_changed: {type: integer, description: the number of files that changed and are not listed}
        overlapped: {type: boolean, description: "another call ran at the same time, or `changed` also covers time before or after this one"}
        scan_seqs: {$ref: "#/components/schemas/Seqs"}
    Shape:
      type: object
      description: What is stored in clear of a shell command
      properties:
        commands:
          type: array
          items:
            type: object
            properties:
              program: {type: string, description: absent if its name is computed or is not known to be safe}
              subcommands: {$ref: "#/components/schemas/Names"}
              options: {$ref: "#/components/schemas/Names"}
              paths: {$ref: "#/components/schemas/Names"}
              writes: {$ref: "#/components/schemas/Names"}
              more_paths: {type: boolean, description: "it is given further files, which are not named"}
              hosts: {$ref: "#/components/schemas/Names"}
              runs_output_of: {$ref: "#/components/schemas/Names"}
              remote: {type: boolean, description: "it runs on another host or in a container"}
        dir: {type: string, description: "where it leaves the shell, if that is another folder"}
        unparsed: {type: boolean}
        cut: {type: boolean}
        unfinished: {type: boolean, description: it was typed without the end of its line}
    Severity: {type: string, enum: [low, medium, high]}
    Finding:
      type: object
      description: Something that a rule asks a person to look at
      allOf: [{$ref: "#/components/schemas/Who"}]
      required: [id, rule, severity, time, session, call_id, summary, seqs, review]
      properties:
        id: {type: string, description: the rule and the least of the seqs}
        rule: {type: string}
        severity: {$ref: "#/components/schemas/Severity"}
        time: {$ref: "#/components/schemas/Time"}
        session: {type: string}
        call_id: {type: string}
        tool: {type: string}
        outcome: {$ref: "#/components/schemas/Outcome"}
        approval: {$ref: "#/components/schemas/Decision"}
        summary: {type: string, description: "for people, and may change"}
        paths: {$ref: "#/components/schemas/Names"}
        seqs: {$ref: "#/components/schemas/Seqs"}
        parts: {$ref: "#/components/schemas/Names"}
        review: {nullable: true, allOf: [{$ref: "#/components/schemas/Review"}], description: null while it is open}
    Review:
      type: object
      required: [finding, by, by_proven, note, time, seq]
      properties:
        finding: {type: string}
        by: {type: string}
        by_proven: {type: boolean, description: "`by` is the owner of a token"}
        note: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        seq: {$ref: "#/components/schemas/Number"}
    Counts:
      type: object
      required: [prompts, model_calls, tool_calls, denied, failed, input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens]
      description: "`denied` and `failed` count tool calls. `input_tokens` includes those that were read from a cache or written to one."
      properties:
        prompts: {$ref: "#/components/schemas/Number"}
        model_calls: {$ref: "#/components/schemas/Number"}
        tool_calls: {$ref: "#/components/schemas/Number"}
        denied: {$ref: "#/components/schemas/Number"}
        failed: {$ref: "#/components/schemas/Number"}
        input_tokens: {$ref: "#/components/schemas/Number"}
        output_tokens: {$ref: "#/components/schemas/Number"}
        cache_read_tokens: {$ref: "#/components/schemas/Number"}
        cache_creation_tokens: {$ref: "#/components/schemas/Number"}
    Coverage:
      type: object
      description: How well one person's work on one host is recorded
      required: [person, host, last_seen, clients, versions, silent, calls, confirmed, client_only, gateway_only, contradicted, unhooked]
      properties:
        person: {type: string}
        host: {type: string, description: empty for work whose sources name none}
        last_seen: {$ref: "#/components/schemas/Time"}
        clients: {$ref: "#/components/schemas/Names"}
        versions:
          description: By client, the latest first
          type: object
          additionalProperties: {type: array, items: {type: string}}
        last_hook: {$ref: "#/components/schemas/Time"}
        silent: {type: boolean, description: "`last_hook` is over seven days before the tenant's last event"}
        calls: {type: integer, description: the sum of the next four}
        confirmed: {type: integer}
        client_only: {type: integer}
        gateway_only: {type: integer}
        contradicted: {type: integer}
        unhooked: {type: integer}
    Summary:
      type: object
      description: The counts of one group. It has the one member that `by` names, unless that is unknown.
      allOf: [{$ref: "#/components/schemas/Counts"}]
      required: [sessions]
      properties:
        person: {type: string}
        client: {type: string}
        model: {type: string}
        tool: {type: string}
        day: {type: string, format: date}
        sessions: {type: integer, description: those with a prompt or a call in the group}
    Row:
      type: object
      description: One thing that happened. Its words are for people, and may change.
      required: [time, kind, sources, seqs]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        kind: {type: string, description: "a step's, session for a transition, workspace for a file operation, change for files that changed between calls, or else event"}
        name: {type: string}
        detail: {type: string}
        outcome: {type: string}
        approval: {type: string, description: who allowed or denied a tool call}
        exit_code: {type: integer}
        call_id: {type: string}
        person: {type: string}
        client: {type: string}
        agent: {type: string, description: the subagent}
        depth: {type: integer, description: the number of agents above it}
        user: {type: string, description: as its first step has it}
        host: {type: string}
        chatter: {type: boolean, description: a client speaks only of itself}
        sources: {$ref: "#/components/schemas/Names"}
        tokens: {type: array, items: {type: string}, description: the ids of those that sent its events}
        owners: {type: array, items: {type: string}, description: "of those tokens, where they are known"}
        seqs: {$ref: "#/components/schemas/Seqs"}
    Session:
      type: object
      description: The members of Who are those of its first prompt or call.
      allOf: [{$ref: "#/components/schemas/Who"}, {$ref: "#/components/schemas/Counts"}]
      required: [session, sources, runs, steps, last_at]
      properties:
        session: {type: string}
        state: {$ref: "#/components/schemas/State"}
        detail: {type: string}
        life_cycles:
          type: array
          description: each sender's state, if several have created the session
          items:
            type: object
            required: [state]
            properties:
              token: {type: string, description: "the id of the token that created it; none for the ledger's own host"}
              state: {$ref: "#/components/schemas/State"}
              detail: {type: string}
        sources: {type: array, items: {type: string}}
        runs: {type: array, items: {$ref: "#/components/schemas/Number"}}
        steps: {$ref: "#/components/schemas/Number"}
        first_seq: {$ref: "#/components/schemas/Number"}
        last_at: {$ref: "#/components/schemas/Time"}
        started_at: {$ref: "#/components/schemas/Time"}
        people: {type: array, items: {type: string}, description: "everyone who did something, if there are several"}
        project: {type: string, description: the folder in which it began}
        chatter: {type: integer, description: the number of steps in which a client speaks only of itself}
        erased: {type: object, additionalProperties: {type: integer}, description: "by kind, the steps that are erased. They are in no other count."}
        withheld: {type: object, additionalProperties: {type: integer}, description: the same for steps whose details are withheld}
        part_of: {type: string, description: "the session under which its calls are listed, as a trace's are under its conversation"}
        parts: {type: array, items: {type: string}, description: the sessions that are part of it}
    Transition:
      type: object
      required: [session, seq, event, from, to, detail, at, audit_seq]
      properties:
        session: {type: string}
        seq: {$ref: "#/components/schemas/Number"}
        event: {type: string}
        from: {type: string}
        to: {type: string}
        detail: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        audit_seq: {$ref: "#/components/schemas/Number"}
        token: {type: string, description: "the id of the token that made it, or for which the ledger did"}
    Login:
      type: object
      properties:
        token: {allOf: [{$ref: "#/components/schemas/Token"}, {required: [token], properties: {token: {type: string}}}]}
        renews: {type: boolean, description: the server moves the token's expiry on while its owner has access}
    Token:
      type: object
      required: [id, tenant, owner, scope, created_at]
      properties:
        id: {type: string}
        tenant: {type: string}
        owner: {type: string}
        scope: {$ref: "#/components/schemas/Scope"}
        created_at: {$ref: "#/components/schemas/Time"}
        role: {$ref: "#/components/schemas/Role"}
        origin: {type: string, enum: [created, login, ci], description: "none for a token that was made before tokens could lapse"}
        used_at: {$ref: "#/components/schemas/Time"}
        expires_at: {type: string, format: date-time, description: "its end even if it is in use; each renewal of a login moves it on"}
        lapses_at: {type: string, format: date-time, description: its end if it is neither used nor renewed from now on}
        lapsed: {type: string, description: "why it has lapsed, if it has, in words for people"}
        revoked_by: {$ref: "#/components/schemas/Number"}
