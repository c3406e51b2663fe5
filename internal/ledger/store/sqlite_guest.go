package store

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"modernc.org/sqlite"
)

func (w *writer) lend(f func(Guest) error) (err error) {
	// A statement can roll everything back, by ON CONFLICT ROLLBACK or on a full
	// disk. Each one after it would then commit by itself, with no event.
	var ended atomic.Bool
	refuseCommit := func() int32 {
		ended.Store(true)
		return 1
	}
	if err := w.guard(authorizeGuest, refuseCommit, func() { ended.Store(true) }); err != nil {
		return err
	}
	defer func() {
		// The guard comes off whatever f has done.
		unguardErr := w.guard(nil, nil, nil)
		if err == nil {
			err = unguardErr
		}
		if err == nil && ended.Load() {
			err = errors.New("a statement rolled the transaction back")
		}
	}()
	return f(w.conn)
}

func (w *writer) guard(authorize sqlite.AuthorizerFn, onCommit sqlite.CommitHookFn, onRollback sqlite.RollbackHookFn) error {
	return w.conn.Raw(func(driverConn any) error {
		conn, ok := driverConn.(interface {
			sqlite.AuthorizerRegisterer
			sqlite.HookRegisterer
		})
		if !ok {
			return errors.New("the SQLite driver cannot guard a transaction")
		}
		conn.RegisterCommitHook(onCommit)
		conn.RegisterRollbackHook(onRollback)
		return conn.RegisterAuthorizer(authorize)
	})
}

var deniedToGuests = []sqlite.AuthorizerActionCode{
	sqlite.AuthTransaction, sqlite.AuthPragma, sqlite.AuthAttach,
	// Rolling back to a savepoint would undo a change and keep its event.
	sqlite.AuthSavepoint,
	// A temporary object outlives the transaction, and can shadow a ledger's table.
	sqlite.AuthCreateTempTable, sqlite.AuthCreateTempView, sqlite.AuthCreateTempTrigger,
}

func authorizeGuest(action sqlite.AuthorizerActionCode, first, second, database, _ string) sqlite.AuthorizerReturnCode {
	isLedgers := func(name string) bool { return strings.HasPrefix(strings.ToLower(name), "deedlog_") }
	if action == sqlite.AuthRead {
		return sqlite.AuthorizerOK
	}
	insertsTemporary := action == sqlite.AuthInsert && database == "temp"
	secondIsColumn := action == sqlite.AuthUpdate
	touchesLedger := isLedgers(first) || (!secondIsColumn && isLedgers(second))
	if slices.Contains(deniedToGuests, action) || insertsTemporary || touchesLedger {
		return sqlite.AuthorizerDeny
	}
	return sqlite.AuthorizerOK
}
