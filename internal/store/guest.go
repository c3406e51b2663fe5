package store

import (
	"cmp"
	"database/sql"
	"errors"
	"strings"
	"sync/atomic"

	"modernc.org/sqlite"
)

// Lend lets a caller's own SQL run in the transaction. That SQL cannot end the
// transaction, change the connection's settings or write to the ledger's tables.
func (tx *Tx) Lend(f func(*sql.Tx) error) (err error) {
	// A statement can roll everything back, by ON CONFLICT ROLLBACK or on a full
	// disk. Each one after it would then commit by itself, with no event.
	var ended atomic.Bool
	refuseCommit := func() int32 { ended.Store(true); return 1 }
	if err := tx.guard(authorizeGuest, refuseCommit, func() { ended.Store(true) }); err != nil {
		return err
	}
	defer func() {
		if err = cmp.Or(err, tx.guard(nil, nil, nil)); err == nil && ended.Load() {
			err = errors.New("a statement rolled the transaction back")
		}
	}()
	return f(tx.sql)
}

func (tx *Tx) guard(authorize sqlite.AuthorizerFn, onCommit sqlite.CommitHookFn, onRollback sqlite.RollbackHookFn) error {
	return tx.store.writer.conn.Raw(func(driverConn any) error {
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

func authorizeGuest(action sqlite.AuthorizerActionCode, first, second, _, _ string) sqlite.AuthorizerReturnCode {
	isLedgers := func(name string) bool { return strings.HasPrefix(strings.ToLower(name), "deedlog_") }
	switch {
	case action == sqlite.AuthRead:
	case action == sqlite.AuthTransaction, action == sqlite.AuthPragma, action == sqlite.AuthAttach,
		isLedgers(first), isLedgers(second) && action != sqlite.AuthUpdate: // there, second is a column
		return sqlite.AuthorizerDeny
	}
	return sqlite.AuthorizerOK
}
