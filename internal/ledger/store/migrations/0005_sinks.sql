-- How far calls and findings have been forwarded. None of it is evidence, and none of it is erasable.

-- A sink has a row once a server has been started with it.
CREATE TABLE deedlog_sinks (
    sink     TEXT NOT NULL PRIMARY KEY,
    begun_at TEXT NOT NULL
);

-- A tenant with no row for a sink is forwarded from its first event.
CREATE TABLE deedlog_sink_cursors (
    sink       TEXT   NOT NULL,
    tenant     TEXT   NOT NULL,
    upto       BIGINT NOT NULL, -- the sink has all that the events up to this seq have changed
    window_end BIGINT NOT NULL, -- the last of the events whose changes are being sent
    sent       BIGINT NOT NULL, -- the seq of the last of those changes that the sink has taken
    busy_until TEXT   NOT NULL, -- no other server sends before this time
    turn       BIGINT NOT NULL, -- counts the writes, so that nobody writes on a stale reading
    PRIMARY KEY (sink, tenant)
);

-- only postgres
-- A role that could write runs before this migration forwards too.
DO $$
DECLARE
    writer text;
BEGIN
    FOR writer IN
        SELECT DISTINCT grantee::regrole::text FROM pg_class, aclexplode(relacl)
        WHERE oid = 'deedlog_runs'::regclass AND privilege_type = 'UPDATE' AND grantee <> 0
    LOOP
        EXECUTE 'GRANT SELECT, INSERT, UPDATE, DELETE ON deedlog_sinks, deedlog_sink_cursors TO ' || writer;
    END LOOP;
END $$;
-- both
