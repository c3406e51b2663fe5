-- +goose Up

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

-- +goose StatementBegin
CREATE TRIGGER deedlog_history_is_kept BEFORE DELETE ON deedlog_session_history
BEGIN
    SELECT RAISE(ABORT, 'a session''s history cannot be deleted');
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER deedlog_history_is_fixed BEFORE UPDATE ON deedlog_session_history
BEGIN
    SELECT RAISE(ABORT, 'a session''s history cannot be changed');
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER deedlog_history_is_not_replaced BEFORE INSERT ON deedlog_session_history
WHEN EXISTS (SELECT 1 FROM deedlog_session_history WHERE tenant = NEW.tenant AND audit_seq = NEW.audit_seq)
    OR EXISTS (SELECT 1 FROM deedlog_session_history WHERE tenant = NEW.tenant AND session = NEW.session AND seq = NEW.seq)
BEGIN
    SELECT RAISE(ABORT, 'a session''s history cannot be changed');
END;
-- +goose StatementEnd
