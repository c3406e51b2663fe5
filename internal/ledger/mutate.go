package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A Tx is the transaction of one [Tenant.Mutate]. It is valid until the callback returns.
type Tx struct {
	tenant *Tenant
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

// CheckOutsideMutate refuses the context of a running callback of l's, whose transaction then fails.
func (l *Ledger) CheckOutsideMutate(ctx context.Context) error {
	tx, isWithin := ctx.Value(mutateKey{}).(*Tx)
	if !isWithin || tx.tenant.ledger != l || tx.done.Load() {
		return nil
	}
	tx.fail(errWithinMutate)
	return errWithinMutate
}

// actionMutation records a transaction that changed the user's tables and appended nothing.
const actionMutation = "deedlog.mutation"

// Mutate runs f in one transaction with the ledger: f's changes to its own
// tables and the events that it appends commit together, or neither does.
func (t *Tenant) Mutate(ctx context.Context, f func(ctx context.Context, tx *Tx) error) error {
	if err := t.CheckIsHost(); err != nil {
		return err
	}
	if err := t.ledger.MayWrite(ctx); err != nil {
		return err
	}
	if err := t.ledger.refreshVault(ctx); err != nil {
		return err
	}
	// A crash before the commit leaves neither the changes nor their events.
	return t.ledger.Store.WriteAlone(ctx, t.name, func(events *store.Tx) error {
		before := events.Head()
		hasChanged := events.WatchChanges()
		err := events.Lend(func(guest store.Guest) error {
			tx := &Tx{tenant: t, events: events, sql: guest}
			return tx.run(ctx, f)
		})
		if err != nil || events.Head() != before {
			return err
		}
		isUnrecorded, err := hasChanged()
		if isUnrecorded {
			events.Append(store.Draft{Subject: format.Upkeep(actionMutation), Meta: []byte("{}")})
		}
		return err
	})
}

func (tx *Tx) run(ctx context.Context, f func(context.Context, *Tx) error) error {
	defer tx.finish() // also after a panic
	if err := f(context.WithValue(ctx, mutateKey{}, tx), tx); err != nil {
		return err
	}
	tx.finish()
	if failure := tx.firstFailure(); failure != nil {
		return fmt.Errorf("the transaction was rolled back: %w", failure)
	}
	return ctx.Err()
}

// finish waits for the calls on tx that are under way, and refuses later ones.
func (tx *Tx) finish() {
	tx.calls.Lock()
	defer tx.calls.Unlock()
	tx.done.Store(true)
	for _, closeRows := range tx.closers {
		closeRows()
	}
	tx.closers = nil
}

// fail remembers err, which may be nil, if it is the first failure.
func (tx *Tx) fail(err error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.failure == nil {
		tx.failure = err
	}
}

func (tx *Tx) firstFailure() error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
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
	tx.fail(err)
	return result, err
}

// Append adds events to the transaction.
func (tx *Tx) Append(events ...record.Event) ([]record.Receipt, error) {
	return call(tx, func() ([]record.Receipt, error) {
		drafts, err := draftEvents(events, tx.tenant.caller)
		if err != nil {
			return nil, err
		}
		return stage(tx.events, drafts), nil
	})
}

// Add is [Tenant.Add] within the transaction. It refuses a run of another log than the transaction's.
func (tx *Tx) Add(of Log, run uint64, steps ...record.Step) ([]record.Receipt, error) {
	return call(tx, func() ([]record.Receipt, error) {
		if of != tx.tenant.Log() {
			return nil, errkind.Invalid.Errorf("the run is not one of this Ledger's, in the transaction's tenant %s", tx.tenant.name)
		}
		drafts, err := tx.tenant.draftSteps(steps)
		if err != nil {
			return nil, err
		}
		return addToRun(tx.events, tx.tenant.caller, run, drafts)
	})
}

// Transition is [Tenant.Transition] within the transaction.
func (tx *Tx) Transition(c record.Change) (record.Transition, error) {
	return call(tx, func() (record.Transition, error) {
		c, err := changeDefaults(c, tx.tenant.caller)
		if err != nil {
			return record.Transition{}, err
		}
		return transition(tx.events, c)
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
		row = tx.tenant.ledger.Store.GuestReader().QueryRowContext(ended, query)
	}
	return row
}
