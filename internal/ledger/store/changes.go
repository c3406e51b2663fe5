package store

// The queries of [Tx.WatchChanges]. Each returns a text that differs after any change to
// a row or to the schema, and whether that text can be relied on.
const (
	sqliteChanges = `SELECT total_changes() || ' ' || schema_version, TRUE FROM pragma_schema_version`

	// The schema is in tables too. The rows of a foreign table are not counted, so for
	// such a table the lock of a write stands in.
	postgresChanges = `SELECT concat(
			(SELECT string_agg(oid || ':' || n, ' ' ORDER BY oid) FROM (
				SELECT oid, pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid)
					+ pg_stat_get_xact_tuples_deleted(oid) AS n
				FROM pg_class WHERE relkind IN ('r', 'm')) AS counts WHERE n > 0),
			(SELECT EXISTS (SELECT 1 FROM pg_foreign_table) AND EXISTS (
				SELECT 1 FROM pg_locks JOIN pg_foreign_table ON ftrelid = relation
				WHERE pid = pg_backend_pid() AND mode NOT IN ('AccessShareLock', 'RowShareLock')))),
		current_setting('track_counts')::boolean`
)

// WatchChanges returns a function that reports whether SQL has changed a row or the schema
// since now. What is only staged does not count. Where the database cannot tell, as
// PostgreSQL with track_counts off, it reports a change.
func (tx *Tx) WatchChanges() (changed func() (bool, error)) {
	query := sqliteChanges
	if tx.store.dialect == postgresDialect {
		query = postgresChanges
	}
	var before, after string
	var reliable bool
	tx.sql.ask(func(r row) error { return r.Scan(&before, &reliable) }, query)
	return func() (bool, error) {
		if err := tx.sql.flush(); err != nil {
			return false, err
		}
		if !reliable {
			return true, nil
		}
		err := tx.sql.row(query).Scan(&after, &reliable)
		return after != before, err
	}
}
