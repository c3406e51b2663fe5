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

    The token goes into `Authorization`, or else alone into `Deedlog-Token`, which outranks that.
    With the header `Deedlog-Tenant`, a request is refused unless that is the token's tenant. Each reply has its
    id in the server's log as the header `Deedlog-Request`.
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
                  vault: {type: array, items: {type: string}, description: age recipients; none if the vault is off}
                  replaces: {type: array, items: {type: string}, description: the retired tenants for which the token's tenant now records}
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
        - {name: actor, in: query, schema: {type: string}}
        - {name: steps_only, in: query, schema: {type: boolean}}
        - {name: since, in: query, schema: {type: string, format: date-time}, description: "by a step's own time, where it has one"}
        - {name: until, in: query, schema: {type: string, format: date-time}}
        - {name: path, in: query, schema: {type: string}, description: a file or folder that the step names}
        - {name: user, in: query, schema: {type: string}, description: "a step's user, or the owner of the token that sent it"}
        - {name: name, in: query, schema: {type: string}, description: of the tool or the model}
        - {name: call_id, in: query, schema: {type: string}}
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
      parameters: [{$ref: "#/components/parameters/Run"}, {$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/Late"}]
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
      parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/Late"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}}
      responses:
        "200": {$ref: "#/components/responses/Recorded"}
        default: {$ref: "#/components/responses/Error"}
  /v1/observations:
    post:
      operationId: observe
      summary: Like /v1/steps, and makes the transitions that the steps imply
      x-scope: write
      parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/Late"}]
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
      x-scope: write
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                source: {type: string, enum: [claude-transcript, codex-rollout]}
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
                source: {type: string, enum: [claude-transcript, codex-rollout]}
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
        - {name: client, in: path, required: true, schema: {type: string, enum: [claude, codex]}}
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
  /v1/sessions:
    get:
      operationId: listSessions
      summary: Lists sessions, oldest first
      x-scope: read
      parameters: [{$ref: "#/components/parameters/Cursor"}, {$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/FromSeq"}]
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
      summary: Creates a token
      x-scope: admin
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [owner], properties: {owner: {type: string}, scope: {$ref: "#/components/schemas/Scope"}}}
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
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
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
    Run: {name: run, in: path, required: true, schema: {$ref: "#/components/schemas/Number"}}
    Cursor: {name: cursor, in: query, schema: {type: string}, description: "the `next` of the page before, with the same filters"}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1000}}
    FromSeq: {name: from_seq, in: query, schema: {$ref: "#/components/schemas/Number"}}
    Session: {name: session, in: query, schema: {type: string}}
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
  schemas:
    Number: {type: integer, format: int64, minimum: 0}
    Hash: {type: string, pattern: "^[0-9a-f]{64}$"}
    Time: {type: string, format: date-time}
    Checkpoint: {type: string, description: a signed note that the auditor holds}
    ActorKind: {type: string, enum: [agent, user, system]}
    Scope: {type: string, enum: [write, relay, read, admin]}
    Detail:
      type: string
      enum: [requested, startup, resume, clear, compact, fork, completed, exit, logout, signal, timeout, error, other, no-start-seen, no-end-seen]
    Page:
      type: object
      description: A page may be empty and still have `next`. A listing ends at the events that its first page knew of.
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
    Steps:
      type: object
      required: [steps]
      properties:
        steps: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Step"}}
        vault:
          description: The recipients that the client encrypted to, or none. If the vault has others, the answer is vault-changed.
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
    Session:
      type: object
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
    Token:
      type: object
      required: [id, tenant, owner, scope, created_at]
      properties:
        id: {type: string}
        tenant: {type: string}
        owner: {type: string}
        scope: {$ref: "#/components/schemas/Scope"}
        created_at: {$ref: "#/components/schemas/Time"}
        used_at: {$ref: "#/components/schemas/Time"}
        revoked_by: {$ref: "#/components/schemas/Number"}
