-- Erasure whose cost follows what is erased.

-- Events that were stored before this migration may have copies anywhere in the files, and in PostgreSQL
-- they are in no locker. The first scrub mends that by rewriting the database.
ALTER TABLE deedlog_ledger ADD COLUMN needs_rewrite INTEGER NOT NULL DEFAULT 0;
UPDATE deedlog_ledger SET needs_rewrite = 1 WHERE EXISTS (SELECT 1 FROM deedlog_events);

-- A tenant has a row while erased bytes of its events may be in the files. A change to deedlog_ledger
-- would make every host compare all tenants with its marks.
CREATE TABLE deedlog_unscrubbed (
    tenant   TEXT   NOT NULL PRIMARY KEY,
    portions BIGINT NOT NULL
);

INSERT INTO deedlog_unscrubbed SELECT '', unscrubbed FROM deedlog_ledger WHERE unscrubbed > 0;
ALTER TABLE deedlog_ledger DROP COLUMN unscrubbed;

-- An erasure that is on record, and whose rows are cleared a few at a time.
CREATE TABLE deedlog_erasing (
    recorded_in TEXT   NOT NULL,
    seq         BIGINT NOT NULL, -- of the event that records it
    tenant      TEXT   NOT NULL,
    cleared_to  BIGINT NOT NULL,
    PRIMARY KEY (recorded_in, seq)
);

-- PostgreSQL cannot overwrite what it deletes. There, whatever can be erased is encrypted under the key of a
-- locker, which it shares with its neighbours. A scrub gives those a new key.
CREATE TABLE deedlog_lockers (
    tenant TEXT    NOT NULL,
    locker BIGINT  NOT NULL,
    secret BYTEA   NOT NULL, -- encrypted under the key of its cabinet
    spent  INTEGER NOT NULL, -- 1 once something in it is erased
    PRIMARY KEY (tenant, locker)
);

-- A scrub rewrites only this table and the next, whose keys are in clear.
CREATE TABLE deedlog_cabinets (
    tenant  TEXT    NOT NULL,
    cabinet BIGINT  NOT NULL, -- a locker's number, divided by 1024
    secret  BYTEA   NOT NULL,
    spent   INTEGER NOT NULL, -- 1 once one of its lockers has a new key
    PRIMARY KEY (tenant, cabinet)
);

CREATE TABLE deedlog_account_lockers (
    tenant TEXT    NOT NULL,
    locker BIGINT  NOT NULL,
    secret BYTEA   NOT NULL,
    spent  INTEGER NOT NULL,
    PRIMARY KEY (tenant, locker)
);

CREATE INDEX deedlog_spent_lockers ON deedlog_lockers (tenant, locker) WHERE spent = 1;

-- A row whose locker is NULL is in clear.
ALTER TABLE deedlog_events ADD COLUMN locker BIGINT;
ALTER TABLE deedlog_events ADD COLUMN locked BYTEA; -- in place of meta, meta_blind and salts
ALTER TABLE deedlog_vault ADD COLUMN locker BIGINT;
ALTER TABLE deedlog_account_sessions ADD COLUMN locker BIGINT;
ALTER TABLE deedlog_account_blocks ADD COLUMN locker BIGINT;
ALTER TABLE deedlog_account_cells ADD COLUMN locker BIGINT;

CREATE INDEX deedlog_account_sessions_in_locker ON deedlog_account_sessions (tenant, locker) WHERE locker IS NOT NULL;
CREATE INDEX deedlog_account_blocks_in_locker ON deedlog_account_blocks (tenant, locker) WHERE locker IS NOT NULL;
CREATE INDEX deedlog_account_cells_in_locker ON deedlog_account_cells (tenant, locker) WHERE locker IS NOT NULL;

-- An erasure lists the sessions that it reaches, and those are built anew. So is a group whose writing was cut short.
CREATE TABLE deedlog_account_stale (
    tenant    TEXT    NOT NULL,
    session   TEXT    NOT NULL,
    is_erased INTEGER NOT NULL,
    PRIMARY KEY (tenant, session)
);

CREATE INDEX deedlog_account_cut_short ON deedlog_account_stale (tenant, is_erased) WHERE is_erased = 0;

ALTER TABLE deedlog_account_state ADD COLUMN erasures BIGINT NOT NULL DEFAULT 0;
-- Sessions that were built together have one number here. It is NULL for a session that stands alone.
ALTER TABLE deedlog_account_sessions ADD COLUMN kin BIGINT;
CREATE INDEX deedlog_account_kin ON deedlog_account_sessions (tenant, kin) WHERE kin IS NOT NULL;
CREATE INDEX deedlog_account_links_of_session ON deedlog_account_links (tenant, session);

-- only postgres
ALTER TABLE deedlog_events ALTER locked SET STATISTICS 0;
ALTER TABLE deedlog_lockers ALTER secret SET STATISTICS 0;
ALTER TABLE deedlog_cabinets ALTER secret SET STATISTICS 0;
ALTER TABLE deedlog_account_lockers ALTER secret SET STATISTICS 0;

-- Details may also go into a locker.
DROP TRIGGER deedlog_meta_is_only_erased ON deedlog_events;
CREATE TRIGGER deedlog_meta_is_only_erased BEFORE UPDATE OF meta, meta_blind, salts, erased_by, locked ON deedlog_events
FOR EACH ROW WHEN (NOT (OLD.erased_by IS NULL AND NEW.meta IS NULL AND NEW.meta_blind IS NULL AND NEW.salts IS NULL
    AND CASE WHEN NEW.erased_by IS NULL THEN NEW.locked IS NOT NULL ELSE NEW.erased_by > OLD.seq AND NEW.locked IS NULL END))
EXECUTE FUNCTION deedlog_refuse('deedlog events cannot be changed');

-- A role that could write runs before this migration goes on recording, and keeps the index.
DO $$
DECLARE
    writer text;
BEGIN
    FOR writer IN
        SELECT DISTINCT grantee::regrole::text FROM pg_class, aclexplode(relacl)
        WHERE oid = 'deedlog_runs'::regclass AND privilege_type = 'UPDATE' AND grantee <> 0
    LOOP
        EXECUTE 'GRANT SELECT, INSERT ON deedlog_lockers, deedlog_cabinets, deedlog_erasing, deedlog_unscrubbed TO ' || writer;
        EXECUTE 'GRANT SELECT, INSERT, UPDATE, DELETE ON deedlog_account_lockers, deedlog_account_stale TO ' || writer;
    END LOOP;
END $$;
-- both
