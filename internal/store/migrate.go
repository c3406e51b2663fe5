package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// A released migration never changes. They are numbered from 1 with no gaps.
//
//go:embed migrations/*.sql
var embedded embed.FS

func migrations() fs.FS {
	files, _ := fs.Sub(embedded, "migrations") // fails only on a malformed name
	return files
}

const versionTable = "deedlog_schema"

func migrate(ctx context.Context, db *sql.DB, files fs.FS) error {
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files,
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// upgrade applies the migrations that the database lacks. Where there are none
// it costs one query and takes no lock.
func (s *Store) upgrade(ctx context.Context, files fs.FS) error {
	known, err := fs.Glob(files, "*.sql")
	if err != nil {
		return err
	}
	var version int
	if err := s.reader.QueryRowContext(ctx, `SELECT max(version_id) FROM `+versionTable).Scan(&version); err != nil {
		return fmt.Errorf("it cannot be read, is damaged, or is not a deedlog database: %w", err)
	}
	if version > len(known) {
		return fmt.Errorf("its schema is version %d, and this deedlog knows %d; install a newer deedlog", version, len(known))
	}
	if version == len(known) {
		return nil
	}
	unlock, err := s.writer.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return migrate(ctx, s.writer.db, files)
}
