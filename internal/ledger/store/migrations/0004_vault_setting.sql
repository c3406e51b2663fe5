-- The vault's setting, through which the hosts of one PostgreSQL learn of a change. It is '' until one is made.
-- It has a MAC under the key folder's secret, and is never trusted without.
ALTER TABLE deedlog_ledger ADD COLUMN vault_setting TEXT NOT NULL DEFAULT '';
