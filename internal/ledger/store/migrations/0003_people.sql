-- What the console and its sign-in need.

-- Tokens and sign-ins.

-- These are '' in a token that was made before tokens could lapse.
ALTER TABLE deedlog_tokens ADD COLUMN origin     TEXT NOT NULL DEFAULT '';
ALTER TABLE deedlog_tokens ADD COLUMN role       TEXT NOT NULL DEFAULT '';
ALTER TABLE deedlog_tokens ADD COLUMN expires_at TEXT NOT NULL DEFAULT '';
ALTER TABLE deedlog_tokens ADD COLUMN refusal    TEXT NOT NULL DEFAULT ''; -- why it is not renewed

-- What servers share about those who sign in. None of it is evidence.
CREATE TABLE deedlog_sign_ins (
    id      BYTEA NOT NULL PRIMARY KEY, -- an HMAC of the kind and a name, such as a cookie's value
    kind    TEXT  NOT NULL,
    ends_at TEXT  NOT NULL,
    body    BYTEA NOT NULL              -- encrypted under the key folder's secret
);

-- only postgres
-- A role that could write tokens before this migration keeps sign-ins too.
DO $$
DECLARE
    writer text;
BEGIN
    FOR writer IN
        SELECT DISTINCT grantee::regrole::text FROM pg_class, aclexplode(relacl)
        WHERE oid = 'deedlog_tokens'::regclass AND privilege_type = 'UPDATE' AND grantee <> 0
    LOOP
        EXECUTE 'GRANT SELECT, INSERT, UPDATE, DELETE ON deedlog_sign_ins TO ' || writer;
    END LOOP;
END $$;
-- both


-- Who has read, exported or changed what.
CREATE INDEX deedlog_accesses ON deedlog_events (tenant, action, seq)
    WHERE action IN ('deedlog.access', 'deedlog.vault_read', 'deedlog.review', 'deedlog.package',
        'deedlog.hold', 'deedlog.hold_lift', 'audit.erasure', 'audit.retired_erasure',
        'deedlog.token_create', 'deedlog.token_revoke', 'deedlog.token_relay');


-- The index of the account.

-- A block can be listed at several places, which its column terms now has. The first reader builds the index anew.
ALTER TABLE deedlog_account_blocks DROP COLUMN start_at;
ALTER TABLE deedlog_account_blocks DROP COLUMN seq;
