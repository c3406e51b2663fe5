-- One row. event_key is the key with which a new tenant starts. Here and below a
-- key only says which of the keys in the key folder to use; it is never trusted.
CREATE TABLE deedlog_ledger (
    name       TEXT    NOT NULL,
    event_key  TEXT    NOT NULL,
    unscrubbed INTEGER NOT NULL DEFAULT 0, -- above 0 while erased bytes may be left in the files
    recovering INTEGER NOT NULL DEFAULT 0, -- it takes no event while this is 1, as it has lost some, or 2, as it is a backup
    lacking    TEXT    NOT NULL DEFAULT '' -- what a recovery has found missing, for those on other hosts
);

CREATE TABLE deedlog_tenants (
    tenant     TEXT   NOT NULL PRIMARY KEY,
    event_key  TEXT   NOT NULL,
    rotated_at BIGINT NOT NULL -- the seq of the rotation to event_key, or 0
);

-- What is hashed is stored as the very text that was hashed.
CREATE TABLE deedlog_events (
    tenant       TEXT   NOT NULL,
    seq          BIGINT NOT NULL,
    occurred_at  TEXT   NOT NULL,
    actor        TEXT   NOT NULL,
    actor_kind   TEXT   NOT NULL,
    action       TEXT   NOT NULL,
    target_kind  TEXT   NOT NULL,
    target_id    TEXT   NOT NULL,
    meta_digest  BYTEA  NOT NULL,
    payload_hash BYTEA  NOT NULL,
    prev_hash    BYTEA  NOT NULL,
    hash         BYTEA  NOT NULL,
    sig          BYTEA  NOT NULL,

    -- Derived from the events, and can be rebuilt.
    nodes        BYTEA,  -- the log tree's nodes that this event completes, from level 1 up
    run          BIGINT,
    step_time    TEXT,   -- a step's own time, written like occurred_at; erased with its meta

    -- An erasure clears the first three and sets the fourth.
    meta         TEXT,
    meta_blind   BYTEA,
    salts        BYTEA,  -- 32 bytes for each role of the step's content, by role name
    erased_by    BIGINT,

    PRIMARY KEY (tenant, seq)
);

CREATE INDEX deedlog_events_of_run ON deedlog_events (tenant, run, seq)
    WHERE run IS NOT NULL;
CREATE INDEX deedlog_checkpoints ON deedlog_events (tenant, action, seq)
    WHERE action = 'audit.checkpoint';
CREATE INDEX deedlog_holds ON deedlog_events (tenant, seq)
    WHERE action IN ('deedlog.hold', 'deedlog.hold_lift');
CREATE INDEX deedlog_displaced_steps ON deedlog_events (tenant, step_time, occurred_at, seq)
    WHERE substr(step_time, 1, 10) <> substr(occurred_at, 1, 10);
CREATE INDEX deedlog_events_of_session ON deedlog_events (tenant, target_id, seq)
    WHERE target_kind = 'session';
CREATE INDEX deedlog_revocations ON deedlog_events (tenant, target_id, seq)
    WHERE action = 'deedlog.token_revoke';
-- An anchor's target_id is its type.
CREATE INDEX deedlog_anchors ON deedlog_events (tenant, target_id, seq)
    WHERE action = 'audit.anchor';
-- The target_id of these is a retired tenant, which can record nothing itself.
CREATE INDEX deedlog_successions ON deedlog_events (target_id)
    WHERE action = 'audit.succession';
CREATE INDEX deedlog_retired_erasures ON deedlog_events (target_id)
    WHERE action = 'audit.retired_erasure';

-- only sqlite3
CREATE TRIGGER deedlog_events_are_kept BEFORE DELETE ON deedlog_events
BEGIN
    SELECT RAISE(ABORT, 'deedlog events cannot be deleted');
END;

-- INSERT OR REPLACE would delete a row without firing the trigger above.
CREATE TRIGGER deedlog_events_are_not_replaced BEFORE INSERT ON deedlog_events
WHEN EXISTS (SELECT 1 FROM deedlog_events WHERE tenant = NEW.tenant AND seq = NEW.seq)
BEGIN
    SELECT RAISE(ABORT, 'deedlog events cannot be changed');
END;

CREATE TRIGGER deedlog_events_are_fixed BEFORE UPDATE OF
    tenant, seq, occurred_at, actor, actor_kind, action, target_kind, target_id,
    meta_digest, payload_hash, prev_hash, hash, sig, nodes, run ON deedlog_events
BEGIN
    SELECT RAISE(ABORT, 'deedlog events cannot be changed');
END;

CREATE TRIGGER deedlog_meta_is_only_erased BEFORE UPDATE OF meta, meta_blind, salts, erased_by ON deedlog_events
WHEN NOT (OLD.erased_by IS NULL AND NEW.erased_by IS NOT NULL AND NEW.erased_by > OLD.seq
          AND NEW.meta IS NULL AND NEW.meta_blind IS NULL AND NEW.salts IS NULL)
BEGIN
    SELECT RAISE(ABORT, 'deedlog events cannot be changed');
END;

-- only postgres
CREATE FUNCTION deedlog_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '%', TG_ARGV[0];
END $$;

CREATE TRIGGER deedlog_events_are_kept BEFORE DELETE OR TRUNCATE ON deedlog_events
EXECUTE FUNCTION deedlog_refuse('deedlog events cannot be deleted');

CREATE TRIGGER deedlog_events_are_fixed BEFORE UPDATE OF
    tenant, seq, occurred_at, actor, actor_kind, action, target_kind, target_id,
    meta_digest, payload_hash, prev_hash, hash, sig, nodes, run ON deedlog_events
EXECUTE FUNCTION deedlog_refuse('deedlog events cannot be changed');

CREATE TRIGGER deedlog_meta_is_only_erased BEFORE UPDATE OF meta, meta_blind, salts, erased_by ON deedlog_events
FOR EACH ROW WHEN (NOT (OLD.erased_by IS NULL AND NEW.erased_by IS NOT NULL AND NEW.erased_by > OLD.seq
                        AND NEW.meta IS NULL AND NEW.meta_blind IS NULL AND NEW.salts IS NULL))
EXECUTE FUNCTION deedlog_refuse('deedlog events cannot be changed');
-- both

-- The state of each run, derived from its events.
CREATE TABLE deedlog_runs (
    tenant     TEXT   NOT NULL,
    run        BIGINT NOT NULL,
    source     TEXT   NOT NULL,
    session    TEXT   NOT NULL,
    suite      TEXT   NOT NULL,
    previous   BIGINT NOT NULL, -- or 0
    actor      TEXT   NOT NULL,
    actor_kind TEXT   NOT NULL,
    opened_at  TEXT   NOT NULL,
    last_at    TEXT   NOT NULL,
    steps      BIGINT NOT NULL,
    head       BYTEA  NOT NULL,
    peaks      BYTEA,
    seal_seq   BIGINT NOT NULL, -- or 0 while the run is open
    end_reason TEXT   NOT NULL,
    mac        BYTEA  NOT NULL, -- over the row, so that an edited row is never sealed
    token      TEXT   NOT NULL, -- the id in the run's actor, or ''. Each token has runs of its own
    PRIMARY KEY (tenant, run)
);

CREATE INDEX deedlog_runs_of_session ON deedlog_runs (tenant, session, source, run);
CREATE INDEX deedlog_open_runs ON deedlog_runs (tenant, run) WHERE seal_seq = 0;

-- HMACs of the tenant and key of each step that has one. They outlive erasure.
CREATE TABLE deedlog_step_keys (
    mac BYTEA  NOT NULL PRIMARY KEY,
    seq BIGINT NOT NULL
)
-- only sqlite3
WITHOUT ROWID
-- both
;

-- The content of steps, each an age file. It is outside the chain.
CREATE TABLE deedlog_vault (
    tenant TEXT   NOT NULL,
    seq    BIGINT NOT NULL,
    entry  BYTEA  NOT NULL,
    PRIMARY KEY (tenant, seq)
);

-- only postgres
-- The planner's statistics would keep samples of what has been erased.
ALTER TABLE deedlog_events ALTER meta SET STATISTICS 0, ALTER meta_blind SET STATISTICS 0,
    ALTER salts SET STATISTICS 0, ALTER step_time SET STATISTICS 0;
ALTER TABLE deedlog_vault ALTER entry SET STATISTICS 0;
-- both

-- One row for each session.* event. A session's state is that of its newest row.
CREATE TABLE deedlog_session_history (
    tenant     TEXT   NOT NULL,
    audit_seq  BIGINT NOT NULL, -- the event's seq
    session    TEXT   NOT NULL,
    seq        BIGINT NOT NULL, -- within the session, from 1
    event      TEXT   NOT NULL,
    from_state TEXT   NOT NULL,
    to_state   TEXT   NOT NULL,
    detail     TEXT   NOT NULL,
    at         TEXT   NOT NULL,
    PRIMARY KEY (tenant, audit_seq),
    UNIQUE (tenant, session, seq)
);

-- only sqlite3
CREATE TRIGGER deedlog_history_is_kept BEFORE DELETE ON deedlog_session_history
BEGIN
    SELECT RAISE(ABORT, 'a session''s history cannot be deleted');
END;

CREATE TRIGGER deedlog_history_is_fixed BEFORE UPDATE ON deedlog_session_history
BEGIN
    SELECT RAISE(ABORT, 'a session''s history cannot be changed');
END;

CREATE TRIGGER deedlog_history_is_not_replaced BEFORE INSERT ON deedlog_session_history
WHEN EXISTS (SELECT 1 FROM deedlog_session_history WHERE tenant = NEW.tenant AND audit_seq = NEW.audit_seq)
    OR EXISTS (SELECT 1 FROM deedlog_session_history WHERE tenant = NEW.tenant AND session = NEW.session AND seq = NEW.seq)
BEGIN
    SELECT RAISE(ABORT, 'a session''s history cannot be changed');
END;

-- only postgres
CREATE TRIGGER deedlog_history_is_kept BEFORE DELETE OR TRUNCATE ON deedlog_session_history
EXECUTE FUNCTION deedlog_refuse('a session''s history cannot be deleted');

CREATE TRIGGER deedlog_history_is_fixed BEFORE UPDATE ON deedlog_session_history
EXECUTE FUNCTION deedlog_refuse('a session''s history cannot be changed');
-- both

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
