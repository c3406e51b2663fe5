-- While this is not 0 the database takes no new event: it is a backup, or has lost events.
ALTER TABLE deedlog_ledger ADD COLUMN recovering INTEGER NOT NULL DEFAULT 0;

-- The target_id of these is a retired tenant, which can record nothing itself.
CREATE INDEX deedlog_successions ON deedlog_events (target_id)
    WHERE action = 'audit.succession';
CREATE INDEX deedlog_retired_erasures ON deedlog_events (target_id)
    WHERE action = 'audit.retired_erasure';
