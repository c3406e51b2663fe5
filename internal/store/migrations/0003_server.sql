-- The id of the token in the run's actor. Each token has runs of its own.
ALTER TABLE deedlog_runs ADD COLUMN token TEXT NOT NULL DEFAULT '';

CREATE INDEX deedlog_open_runs ON deedlog_runs (tenant, run) WHERE seal_seq = 0;

CREATE TABLE deedlog_tokens (
    id         TEXT   NOT NULL PRIMARY KEY,
    tenant     TEXT   NOT NULL,
    owner      TEXT   NOT NULL,
    scope      TEXT   NOT NULL,
    hash       BYTEA  NOT NULL, -- SHA-256 of the token
    created_at TEXT   NOT NULL,
    created_by BIGINT NOT NULL, -- the event's seq
    used_at    TEXT   NOT NULL, -- or ''
    mac        BYTEA  NOT NULL  -- over the row, but for used_at
);

CREATE INDEX deedlog_revocations ON deedlog_events (tenant, target_id, seq)
    WHERE action = 'deedlog.token_revoke';

-- The reply to each write that had an idempotency key: seqs, hashes and codes.
CREATE TABLE deedlog_replies (
    mac   BYTEA NOT NULL PRIMARY KEY, -- of the tenant, the token and the key
    reply BYTEA NOT NULL,
    seal  BYTEA NOT NULL              -- an HMAC of the request and the reply
)
-- only sqlite3
WITHOUT ROWID
-- both
;
