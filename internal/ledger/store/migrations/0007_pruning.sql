-- Retention and pruning. The signed events say what is pruned; these tables only say how far the work has come.

CREATE INDEX deedlog_policies ON deedlog_events (tenant, seq)
    WHERE action = 'audit.retention';
CREATE INDEX deedlog_prunings ON deedlog_events (tenant, seq)
    WHERE action = 'audit.prune';

-- The policy has been applied to the details of all events up to details_to, while lift was the newest lifting of a hold.
CREATE TABLE deedlog_expiry (
    tenant     TEXT   NOT NULL PRIMARY KEY,
    details_to BIGINT NOT NULL,
    lift       BIGINT NOT NULL
);

CREATE TABLE deedlog_pruned (
    tenant     TEXT   NOT NULL PRIMARY KEY,
    pruned_to  BIGINT NOT NULL,
    deleted_to BIGINT NOT NULL -- the rows up to here are gone, or carried
);

-- What the log tree needs of pruned events. A row has those from 256 * chunk + 1 on.
CREATE TABLE deedlog_pruned_hashes (
    tenant TEXT   NOT NULL,
    chunk  BIGINT NOT NULL,
    hashes BYTEA  NOT NULL, -- of up to 256 events
    nodes  BYTEA,           -- that the last of 256 completes, from level 8 up
    PRIMARY KEY (tenant, chunk)
);

-- only sqlite3
DROP TRIGGER deedlog_events_are_kept;
CREATE TRIGGER deedlog_events_are_kept BEFORE DELETE ON deedlog_events
WHEN NOT EXISTS (SELECT 1 FROM deedlog_pruned WHERE tenant = OLD.tenant AND pruned_to >= OLD.seq)
BEGIN
    SELECT RAISE(ABORT, 'deedlog events cannot be deleted');
END;

DROP TRIGGER deedlog_history_is_kept;
CREATE TRIGGER deedlog_history_is_kept BEFORE DELETE ON deedlog_session_history
WHEN NOT EXISTS (SELECT 1 FROM deedlog_pruned WHERE tenant = OLD.tenant AND pruned_to >= OLD.audit_seq)
BEGIN
    SELECT RAISE(ABORT, 'a session''s history cannot be deleted');
END;

-- only postgres
CREATE FUNCTION deedlog_is_pruned(of_tenant text, seq bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT 1 FROM deedlog_pruned WHERE tenant = of_tenant AND pruned_to >= seq);
END $$;

DROP TRIGGER deedlog_events_are_kept ON deedlog_events;
CREATE TRIGGER deedlog_events_are_kept BEFORE DELETE ON deedlog_events
FOR EACH ROW WHEN (NOT deedlog_is_pruned(OLD.tenant, OLD.seq))
EXECUTE FUNCTION deedlog_refuse('deedlog events cannot be deleted');

CREATE TRIGGER deedlog_events_are_not_truncated BEFORE TRUNCATE ON deedlog_events
EXECUTE FUNCTION deedlog_refuse('deedlog events cannot be deleted');

DROP TRIGGER deedlog_history_is_kept ON deedlog_session_history;
CREATE TRIGGER deedlog_history_is_kept BEFORE DELETE ON deedlog_session_history
FOR EACH ROW WHEN (NOT deedlog_is_pruned(OLD.tenant, OLD.audit_seq))
EXECUTE FUNCTION deedlog_refuse('a session''s history cannot be deleted');

CREATE TRIGGER deedlog_history_is_not_truncated BEFORE TRUNCATE ON deedlog_session_history
EXECUTE FUNCTION deedlog_refuse('a session''s history cannot be deleted');

DO $$
DECLARE
    reader text;
BEGIN
    FOR reader IN
        SELECT DISTINCT grantee::regrole::text FROM pg_class, aclexplode(relacl)
        WHERE oid = 'deedlog_events'::regclass AND privilege_type = 'SELECT' AND grantee <> 0
    LOOP
        EXECUTE 'GRANT SELECT ON deedlog_expiry, deedlog_pruned, deedlog_pruned_hashes, deedlog_lockers, '
            || 'deedlog_cabinets, deedlog_erasing, deedlog_unscrubbed TO ' || reader;
    END LOOP;
END $$;
-- both
