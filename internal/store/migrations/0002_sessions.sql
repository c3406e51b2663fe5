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

CREATE INDEX deedlog_events_of_session ON deedlog_events (tenant, target_id, seq)
    WHERE target_kind = 'session';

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
