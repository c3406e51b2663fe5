package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/deedlog/deedlog/internal/caller"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A Tx changes the caller's own tables and records events and steps, in the transaction of
// one [Ledger.Mutate]. It is valid until the callback returns.
//
// Its SQL may read the ledger's tables, whose names start with "deedlog_" and
// whose layout may change. It cannot write to them, end the transaction, or use
// savepoints, temporary tables, PRAGMA, ATTACH or SET. Parameters written $1, $2 work
// in both databases. PostgreSQL takes no statement while rows are open.
type Tx struct {
	ledger *Ledger
	events *store.Tx
	sql    store.Guest

	calls   sync.Mutex // held during each call
	done    atomic.Bool
	closers []func() // of the rows that were handed out

	mu      sync.Mutex
	failure error
}

type mutateKey struct{}

var errWithinMutate = errors.New("the ledger cannot be written from within Mutate, which holds its lock; use the Tx")

// withinMutate reports whether ctx is that of a running callback of l's. If so
// the transaction fails, because the caller is about to be refused a write.
func (l *Ledger) withinMutate(ctx context.Context) bool {
	tx, ok := ctx.Value(mutateKey{}).(*Tx)
	return ok && tx.ledger == l && !tx.done.Load() && tx.note(errWithinMutate) != nil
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
	if err := errors.Join(format.CheckName("tenant", tenant), l.mayWrite(ctx)); err != nil {
		return err
	}
	// A crash before the commit leaves neither the changes nor their events.
	return l.store.WriteAlone(ctx, tenant, func(events *store.Tx) error {
		head, changed := events.Head(), events.WatchChanges()
		err := events.Lend(func(sqlTx store.Guest) error {
			tx := &Tx{ledger: l, events: events, sql: sqlTx}
			defer func() { _ = tx.finish() }() // also after a panic
			return cmp.Or(f(context.WithValue(ctx, mutateKey{}, tx), tx), tx.finish(), ctx.Err())
		})
		if err != nil || events.Head() != head {
			return err
		}
		unrecorded, err := changed()
		if unrecorded {
			events.Append(store.Draft{Subject: format.Upkeep(actionMutation), Meta: []byte("{}")})
		}
		return err
	})
}

// actionMutation records a transaction that changed the caller's tables and appended nothing.
const actionMutation = "deedlog.mutation"

// finish waits for the calls on tx that are under way, refuses later ones, and
// returns the first failure.
func (tx *Tx) finish() error {
	tx.calls.Lock()
	defer tx.calls.Unlock()
	tx.done.Store(true)
	for _, closeRows := range tx.closers {
		closeRows()
	}
	tx.closers = nil
	if failure := tx.note(nil); failure != nil {
		return fmt.Errorf("the transaction was rolled back: %w", failure)
	}
	return nil
}

// note remembers err if it is the first failure, and returns the first failure.
func (tx *Tx) note(err error) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.failure = cmp.Or(tx.failure, err)
	return tx.failure
}

// call runs f unless the callback has returned. A goroutine that outlives it must
// not slip a change or an event into the commit.
func call[T any](tx *Tx, f func() (T, error)) (result T, err error) {
	tx.calls.Lock()
	defer tx.calls.Unlock()
	if tx.done.Load() {
		return result, sql.ErrTxDone
	}
	result, err = f()
	_ = tx.note(err)
	return result, err
}

// Append adds events to the transaction. The receipts can be stored in the
// caller's tables, and hold only if Mutate returns nil.
func (tx *Tx) Append(events ...Event) ([]Receipt, error) {
	return call(tx, func() ([]Receipt, error) {
		drafts, err := draftEvents(events, caller.Request{})
		if err != nil {
			return nil, err
		}
		return stage(tx.events, drafts), nil
	})
}

// Add is [Run.Add] within the transaction, for a run of its tenant. The receipts hold
// only if Mutate returns nil.
func (tx *Tx) Add(run *Run, steps ...Step) ([]Receipt, error) {
	return call(tx, func() ([]Receipt, error) {
		if run == nil || run.ledger != tx.ledger || run.tenant != tx.events.Tenant() {
			return nil, fmt.Errorf("the run is not one of this Ledger's, in the transaction's tenant %s", tx.events.Tenant())
		}
		drafts, err := tx.ledger.draftSteps(steps)
		if err != nil {
			return nil, err
		}
		return run.add(tx.events, caller.Request{}, drafts)
	})
}

// ExecContext is [sql.Tx.ExecContext].
func (tx *Tx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return call(tx, func() (sql.Result, error) { return tx.sql.ExecContext(ctx, query, args...) })
}

// QueryContext is [sql.Tx.QueryContext].
func (tx *Tx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return call(tx, func() (*sql.Rows, error) {
		rows, err := tx.sql.QueryContext(ctx, query, args...)
		if err == nil {
			tx.closers = append(tx.closers, func() { rows.Close() })
		}
		return rows, err
	})
}

// QueryRowContext is [sql.Tx.QueryRowContext]. Finding no row is no failure.
func (tx *Tx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	row, _ := call(tx, func() (*sql.Row, error) {
		row := tx.sql.QueryRowContext(ctx, query, args...)
		tx.closers = append(tx.closers, func() { _ = row.Scan() }) // which always closes it
		return row, row.Err()
	})
	if row == nil {
		// Only database/sql can make a Row that holds an error.
		ended, end := context.WithCancel(ctx)
		end()
		row = tx.ledger.QueryRowContext(ended, query)
	}
	return row
}

// QueryContext reads the caller's own tables outside [Ledger.Mutate]. It takes no
// lock, and cannot write.
func (l *Ledger) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return l.store.GuestReader().QueryContext(ctx, query, args...)
}

// QueryRowContext is [Ledger.QueryContext] for one row.
func (l *Ledger) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	return l.store.GuestReader().QueryRowContext(ctx, query, args...)
}
