package deedlog

import (
	"context"
	"database/sql"

	"github.com/deedlog/deedlog/internal/ledger"
)

// A Tx changes the caller's own tables and records events and steps, in the transaction of
// one [Ledger.Mutate]. It is valid until the callback returns.
//
// Its SQL may read the ledger's tables, whose names start with "deedlog_" and
// whose layout may change. It cannot write to them, end the transaction, or use
// savepoints, temporary tables, PRAGMA, ATTACH or SET. Parameters written $1, $2 work
// in both databases. PostgreSQL takes no statement while rows are open.
type Tx struct {
	engine *ledger.Tx
}

// Mutate runs f in one transaction with the ledger: f's changes to its own
// tables and the events that it appends commit together, or neither does.
// If f changes a row or the schema and records nothing, the ledger appends the event
// "deedlog.mutation". If f only reads, nothing is recorded.
//
// The transaction fails if f returns an error or panics. It also fails if any
// call on the Tx has failed, even where f ignores that error.
//
// f holds the write lock, so it should be quick: on SQLite that of all tenants,
// and on PostgreSQL its own tenant's, for at most 30 idle seconds. It must use the ctx
// that it is given: a write to the Ledger with that ctx is refused at once, and
// with another it waits for the lock until it times out.
func (l *Ledger) Mutate(ctx context.Context, tenant string, f func(ctx context.Context, tx *Tx) error) error {
	t, err := l.tenant(tenant)
	if err != nil {
		return err
	}
	return t.Mutate(ctx, func(ctx context.Context, tx *ledger.Tx) error { return f(ctx, &Tx{engine: tx}) })
}

// Append adds events to the transaction. The receipts can be stored in the
// caller's tables, and hold only if Mutate returns nil.
func (tx *Tx) Append(events ...Event) ([]Receipt, error) { return tx.engine.Append(events...) }

// Add is [Run.Add] within the transaction, for a run of its tenant. The receipts hold
// only if Mutate returns nil.
func (tx *Tx) Add(run *Run, steps ...Step) ([]Receipt, error) {
	if run == nil {
		return tx.engine.Add(ledger.Log{}, 0) // which is refused, and fails the transaction
	}
	return tx.engine.Add(run.ledger.engine.Log(run.tenant), run.id, steps...)
}

// Transition is [Ledger.Transition] within the transaction. The result holds only
// if Mutate returns nil.
func (tx *Tx) Transition(c Change) (Transition, error) { return tx.engine.Transition(c) }

// ExecContext is [sql.Tx.ExecContext].
func (tx *Tx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return tx.engine.ExecContext(ctx, query, args...)
}

// QueryContext is [sql.Tx.QueryContext].
func (tx *Tx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return tx.engine.QueryContext(ctx, query, args...)
}

// QueryRowContext is [sql.Tx.QueryRowContext]. Finding no row is no failure.
func (tx *Tx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	return tx.engine.QueryRowContext(ctx, query, args...)
}

// QueryContext reads the caller's own tables outside [Ledger.Mutate]. It takes no
// lock, and cannot write.
func (l *Ledger) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return l.engine.Store.GuestReader().QueryContext(ctx, query, args...)
}

// QueryRowContext is [Ledger.QueryContext] for one row.
func (l *Ledger) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	return l.engine.Store.GuestReader().QueryRowContext(ctx, query, args...)
}
