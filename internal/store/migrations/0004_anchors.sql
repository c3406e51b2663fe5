-- An anchor's target_id is its type.
CREATE INDEX deedlog_anchors ON deedlog_events (tenant, target_id, seq)
    WHERE action = 'audit.anchor';
