package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/durable"
)

// BackUp writes the database as it is at one moment to a new SQLite file, which takes no event
// until it is recovered. Writers go on meanwhile. It returns the tables that it leaves out,
// which are the caller's own in PostgreSQL.
func (s *Store) BackUp(ctx context.Context, path string) (left []string, err error) {
	// SQLite gives its other files the mode of this one.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, durable.Close(file)) }()
	to, err := openSQLite(path, "rw") // it does not connect yet
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	if s.dialect == sqliteDialect {
		// Only live rows are copied, and so no trace of what was erased.
		_, err = s.guest.ExecContext(ctx, `VACUUM INTO ?`, path)
	} else {
		left, err = s.copyFromPostgres(ctx, to)
	}
	if err != nil {
		return left, explainDiskFault(err)
	}
	_, err = to.ExecContext(ctx, `UPDATE deedlog_ledger SET recovering = 2, needs_rewrite = 0;
		DELETE FROM deedlog_unscrubbed; PRAGMA journal_mode = WAL`)
	return left, explainDiskFault(err)
}

func (s *Store) copyFromPostgres(ctx context.Context, db *sql.DB) (left []string, err error) {
	if err := migrate(ctx, db, sqliteDialect, migrations()); err != nil {
		return nil, err
	}
	from, err := s.reader.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer from.Rollback() //nolint:errcheck // it only reads
	to, err := db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer to.Rollback() //nolint:errcheck // the file is given up
	tables := ownTables(strings.Join(migrations(), "\n"))
	for _, table := range tables {
		if err := copyRows(ctx, from, to, table); err != nil {
			return nil, err
		}
	}
	const selectTables = `SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename <> ? ORDER BY 1`
	all, listErr := collect(ctx, s, scanOne[string], selectTables, versionTable)
	left = slices.DeleteFunc(all, func(table string) bool { return slices.Contains(tables, table) })
	return left, errors.Join(listErr, to.Commit())
}

func copyRows(ctx context.Context, from, to *sql.Tx, table string) error {
	rows, err := from.QueryContext(ctx, `SELECT * FROM `+table+` ORDER BY 1, 2`)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	insert, err := to.PrepareContext(ctx, insertInto(table, columns))
	if err != nil {
		return err
	}
	defer insert.Close()
	return visitRows(rows, func(r row) error {
		values, err := scanAll(r, len(columns))
		if err != nil {
			return err
		}
		_, err = insert.ExecContext(ctx, values...)
		return err
	})
}
