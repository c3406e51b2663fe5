package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// fence makes a SQLite database refuse events, also in a process that has it open.
const fence = `CREATE TRIGGER IF NOT EXISTS deedlog_moved BEFORE INSERT ON deedlog_events
BEGIN
	SELECT RAISE(ABORT, 'this ledger is moving or has moved to PostgreSQL; give --db, or finish deedlog migrate');
END`

// MoveTo copies a SQLite ledger into the empty PostgreSQL database at a URL, and
// leaves the SQLite database unable to take events. It returns the tables that are not
// the ledger's, which it leaves behind.
//
// A failure before the fence leaves the ledger as it was. After it nothing can write,
// until MoveTo is called again and has succeeded. So there are never two histories.
func (s *Store) MoveTo(ctx context.Context, url string, progress func(done, total int64)) (left []string, err error) {
	w, ok := s.backend.(*writer)
	if !ok {
		return nil, errors.New("the ledger is in PostgreSQL already")
	}
	unlock, err := w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	tables, left, err := s.tables(ctx)
	if err != nil {
		return nil, err
	}
	err = fillPostgres(ctx, url, func(to *pgSession) error {
		to.queue(`SET LOCAL idle_in_transaction_session_timeout = 0`)
		if err := s.copyTables(ctx, tables, to, progress); err != nil {
			return err
		}
		to.queue(`UPDATE deedlog_ledger SET needs_rewrite = 1`) // since the rows are in clear
		to.queue(`ANALYZE ` + strings.Join(tables, ", "))
		if err := to.flush(); err != nil {
			return err
		}
		_, err := w.db.ExecContext(ctx, fence)
		return err
	})
	if errors.Is(err, ErrOccupied) && s.hasMovedTo(ctx, url) {
		err = nil
	}
	if err != nil {
		return left, err
	}
	return left, s.lockMoved(ctx, url)
}

// lockMoved puts the copied details into lockers while nobody waits for the new database.
func (s *Store) lockMoved(ctx context.Context, url string) error {
	moved, err := OpenPostgres(ctx, url, Config{Secret: s.config.Secret})
	if err != nil {
		return err
	}
	defer moved.Close()
	return moved.Scrub(ctx, ScrubState{NeedsRewrite: true})
}

func (s *Store) tables(ctx context.Context) (own, others []string, err error) {
	const query = `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> ? ORDER BY name`
	names, err := collect(ctx, s, scanOne[string], query, versionTable)
	for _, name := range names {
		if strings.HasPrefix(name, "deedlog_") {
			own = append(own, name)
		} else {
			others = append(others, name)
		}
	}
	return own, others, err
}

func (s *Store) copyTables(ctx context.Context, tables []string, to *pgSession, progress func(done, total int64)) error {
	var done, total int64
	for _, table := range tables {
		n, err := scanOne[int64](s.rows(ctx)(`SELECT count(*) FROM ` + table))
		if err != nil {
			return err
		}
		total += 2 * n // each row is copied, and then read back
	}
	tick := func() {
		done++
		if progress != nil && done%1024 == 0 {
			progress(done, total)
		}
	}
	for _, table := range tables {
		if err := s.copyTable(ctx, table, to, tick); err != nil {
			return fmt.Errorf("the table %s could not be copied: %w", table, err)
		}
	}
	return nil
}

// copyTable reads back what it has copied, and compares every value.
func (s *Store) copyTable(ctx context.Context, table string, to *pgSession, tick func()) error {
	columns, err := collect(ctx, s, scanOne[string], `SELECT name FROM pragma_table_info(?)`, table)
	if err != nil {
		return err
	}
	query := `SELECT ` + strings.Join(columns, ", ") + ` FROM ` + table
	var sent, stored rowSum
	var readErr error
	err = to.insert(table, columns, func(yield func([]any) bool) {
		readErr = s.each(ctx, func(r row) error {
			values, err := sent.add(r, len(columns))
			tick()
			if err != nil {
				return err
			}
			if !yield(values) {
				return errors.New("the copy was given up")
			}
			return nil
		}, query)
	})
	if err != nil {
		return err
	}
	if readErr != nil {
		return readErr
	}
	err = to.each(func(r row) error {
		_, err := stored.add(r, len(columns))
		tick()
		return err
	}, query)
	if err != nil {
		return err
	}
	if sent != stored {
		return remedy.Check.For(errors.New("PostgreSQL does not return what it was given"))
	}
	return nil
}

// A rowSum is a checksum of rows in any order.
type rowSum struct {
	rows int64
	sum  [sha256.Size]byte
}

func (c *rowSum) add(r row, columns int) ([]any, error) {
	values, err := scanAll(r, columns)
	if err != nil {
		return nil, err
	}
	h := sha256.New()
	for _, value := range values {
		switch value.(type) {
		case string, []byte:
			fmt.Fprintf(h, "%x,", value)
		default:
			fmt.Fprintf(h, "=%v,", value)
		}
	}
	for i, b := range h.Sum(nil) {
		c.sum[i] ^= b
	}
	c.rows++
	return values, nil
}

// hasMovedTo reports whether an earlier move has committed: this database is fenced,
// and the one at url has every tenant's newest event.
func (s *Store) hasMovedTo(ctx context.Context, url string) bool {
	fenced, _ := scanOne[bool](s.rows(ctx)(`SELECT count(*) FROM sqlite_schema WHERE name = 'deedlog_moved'`))
	if !fenced {
		return false
	}
	other, err := OpenPostgres(ctx, url, s.config)
	if err != nil {
		return false
	}
	defer other.Close()
	name, err := s.Name(ctx)
	if err != nil {
		return false
	}
	otherName, err := other.Name(ctx)
	if err != nil || otherName != name {
		return false
	}
	tenants, err := s.Tenants(ctx)
	if err != nil {
		return false
	}
	for _, tenant := range tenants {
		head, err := s.Head(ctx, tenant)
		if err != nil {
			return false
		}
		e, err := other.Event(ctx, tenant, head.Seq)
		if err != nil || e.Hash != head.Hash {
			return false
		}
	}
	return true
}
