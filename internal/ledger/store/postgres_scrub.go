package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// scrub rewrites the tables whose keys are in clear. The write-ahead log, replicas and backups are the
// database server's, and are out of its reach.
func (p *postgres) scrub(ctx context.Context) error {
	return p.rewriteTables(ctx, []string{cabinets, accountLockers})
}

// rewrite takes all tables that an erasure changes.
func (p *postgres) rewrite(ctx context.Context) error {
	return p.rewriteTables(ctx, slices.Concat([]string{cabinets, recordLockers, "deedlog_events", "deedlog_vault"}, accountTables))
}

func (p *postgres) rewriteTables(ctx context.Context, tables []string) error {
	now, err := scanOne[string](p.writers.QueryRowContext(ctx, `SELECT pg_current_xact_id()::xid::text`))
	if err != nil {
		return err
	}
	if err := p.awaitOlderSnapshots(ctx, now); err != nil {
		return err
	}
	for _, table := range tables {
		if err := p.rewriteTable(ctx, table); err != nil {
			return explainNotOwner(err)
		}
	}
	return nil
}

// ErrNotOwner refuses to erase as a server's role.
var ErrNotOwner = errors.New("only the role that owns the ledger's tables can remove anything from them")

var errNotOwner = remedy.GiveOwnerDatabase.For(ErrNotOwner)

func explainNotOwner(err error) error {
	if hasState(err, insufficientPrivilege) {
		return errNotOwner
	}
	return err
}

// tableWait is how long one try waits for a table. Every other query on that table waits behind it.
const tableWait = `lock_timeout = '40ms'`

func (p *postgres) rewriteTable(ctx context.Context, table string) error {
	file := func() (uint32, error) {
		return scanOne[uint32](p.writers.QueryRowContext(ctx, `SELECT pg_relation_filenode('`+table+`')`))
	}
	before, err := file()
	if err != nil {
		return err
	}
	rewrite := p.vacuum
	if p.pooled {
		rewrite = p.cluster
	}
	deadline := time.Now().Add(scrubPatience)
	for err = rewrite(ctx, table); hasState(err, lockNotAvailable); err = rewrite(ctx, table) {
		if time.Now().After(deadline) {
			return errors.New("a transaction that has read the ledger's tables is still open, as in a backup; see pg_stat_activity")
		}
		time.Sleep(40 * time.Millisecond)
	}
	if err != nil {
		return err
	}
	// VACUUM only warns of a table that it may not rewrite.
	after, err := file()
	if err == nil && after == before {
		return errNotOwner
	}
	return err
}

func (p *postgres) vacuum(ctx context.Context, table string) error {
	conn, err := p.writers.Conn(ctx)
	if err != nil {
		return err
	}
	// The connection is given up, and its setting with it.
	defer func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }()
	if _, err := conn.ExecContext(ctx, `SET `+tableWait); err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, `VACUUM FULL `+table)
	return err
}

// cluster is vacuum for a pooler, where a setting holds only within a transaction. VACUUM cannot
// run in one. CLUSTER can, and also sorts the rows.
func (p *postgres) cluster(ctx context.Context, table string) error {
	// Statements that are sent together are one transaction.
	_, err := p.writers.ExecContext(ctx, `SET LOCAL `+tableWait+`; CLUSTER `+table+` USING `+table+`_pkey`)
	return err
}

// awaitOlderSnapshots waits a moment until nothing can see the database as it was before a
// transaction. Otherwise VACUUM would copy the old rows into the new files.
func (p *postgres) awaitOlderSnapshots(ctx context.Context, transaction string) error {
	const older = `SELECT EXISTS (SELECT 1 FROM (
		SELECT backend_xid FROM pg_stat_activity WHERE pid <> pg_backend_pid()
		UNION ALL SELECT backend_xmin FROM pg_stat_activity WHERE pid <> pg_backend_pid() ` +
		`AND (datname IS NULL OR datname = current_database())
		UNION ALL SELECT xmin FROM pg_replication_slots
		UNION ALL SELECT transaction FROM pg_prepared_xacts
	) AS held (id) WHERE age(id) > age($1::text::xid))`
	deadline := time.Now().Add(scrubPatience)
	for time.Now().Before(deadline) {
		held, err := scanOne[bool](p.writers.QueryRowContext(ctx, older, transaction))
		if err != nil || !held {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return errors.New("an older transaction, a replica or a replication slot keeps the old rows in use; " +
		"see pg_stat_activity and pg_replication_slots")
}
