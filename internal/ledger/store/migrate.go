package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// A released migration never changes. They are numbered from 1 with no gaps, and
// serve both databases: see [dialect.schema].
//
//go:embed migrations/*.sql
var embedded embed.FS

func migrations() (steps []string) {
	names, _ := fs.Glob(embedded, "migrations/*.sql") // the pattern is well formed
	for _, name := range names {
		text, _ := embedded.ReadFile(name) // it was just listed
		steps = append(steps, string(text))
	}
	return steps
}

const versionTable = "deedlog_schema"

func migrate(ctx context.Context, db *sql.DB, d *dialect, steps []string) error {
	all := make([]*goose.Migration, len(steps))
	for i, step := range steps {
		all[i] = goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, d.schema(step))
			return err
		}}, nil)
	}
	provider, err := goose.NewProvider(d.name, db, nil,
		goose.WithGoMigrations(all...), goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// upgrade applies the migrations that the database lacks. Where there are none
// it costs one query and takes no lock.
func (s *Store) upgrade(ctx context.Context, steps []string) error {
	var version int
	if err := s.lookups(ctx)(`SELECT max(version_id) FROM ` + versionTable).Scan(&version); err != nil {
		return s.dialect.unreadable(err)
	}
	if version > len(steps) {
		return fmt.Errorf("its schema is version %d, and this deedlog knows %d; install a newer deedlog", version, len(steps))
	}
	if version == len(steps) {
		return nil
	}
	return s.backend.upgrade(ctx, steps)
}
