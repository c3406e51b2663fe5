package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/deedlog/deedlog/internal/sys/filelock"
	"github.com/deedlog/deedlog/internal/sys/turns"
)

// A writer is the one connection that writes to SQLite, for all tenants. Only the
// holder of its lock may use it.
type writer struct {
	db       *sql.DB
	path     string
	file     fs.FileInfo // that was at path when the store was opened
	lockPath string
	turn     *turns.Turns // has one name, for the whole database
	// tenants lets one transaction of each tenant wait for turn, which therefore goes round the tenants.
	tenants *turns.Turns

	// The first transaction borrows a connection from this pool of readers. For a process that writes
	// once, as a hook does, that saves a second reading of the schema and of the same pages.
	readers     *sql.DB
	hasBorrowed bool

	conn       *sql.Conn // nil until needed, and after any failure
	isBorrowed bool
	statements map[string]*sql.Stmt
	askErr     error // the first error of ask
}

func newWriter(path string, readers *sql.DB) (*writer, error) {
	db, err := openSQLite(path, "rw", "foreign_keys(1)")
	if err != nil {
		return nil, err
	}
	path, err = filepath.Abs(path) // the working folder may change
	if err != nil {
		return nil, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(0) // so that a connection that is given up is really closed
	return &writer{db: db, readers: readers, path: path, file: file, lockPath: path + ".lock", turn: turns.New(1), tenants: turns.New(1)}, nil
}

// lock waits for this goroutine's turn to write. SQLite's own lock is what keeps
// writers apart; this one spares them its polling, which starves the unlucky.
func (w *writer) lock(ctx context.Context) (unlock func(), err error) {
	return w.lockAfter(ctx, allTenants, func() error { return nil })
}

// lockAfter first does work that needs this process's turn, and that no other process should wait for.
func (w *writer) lockAfter(ctx context.Context, tenant string, prepare func() error) (unlock func(), err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout, errBusy)
	defer cancel()
	endTurn, err := w.takeTurn(ctx, tenant)
	if err != nil {
		return nil, err
	}
	if err := prepare(); err != nil {
		endTurn()
		return nil, err
	}
	unlockFile, err := filelock.Lock(ctx, w.lockPath)
	if err != nil {
		endTurn()
		return nil, err
	}
	return func() {
		unlockFile()
		endTurn()
	}, nil
}

func (w *writer) takeTurn(ctx context.Context, tenant string) (done func(), err error) {
	endTenants, err := w.tenants.Take(ctx, tenant)
	if err != nil {
		return nil, err
	}
	endWriters, err := w.turn.Take(ctx, "")
	if err != nil {
		endTenants()
		return nil, err
	}
	return func() {
		endWriters()
		endTenants()
	}, nil
}

// transact runs f in a transaction under the lock. ctx bounds only the wait for
// the lock: a transaction that has begun runs to its end.
func (w *writer) transact(ctx context.Context, tenant string, f func(session) error, committed func()) error {
	unlock, err := w.lockAfter(ctx, tenant, w.connect)
	if err != nil {
		return err
	}
	defer unlock()
	defer w.giveBack()
	if err := w.recheck(ctx); err != nil {
		return err
	}
	// Not through sql.Tx, which parses both statements anew and starts a goroutine.
	if err := w.exec(`BEGIN IMMEDIATE`); err != nil {
		return errors.Join(explainDiskFault(err), w.disconnect())
	}
	w.askErr = nil
	ended := false
	defer func() {
		// Closing the connection rolls back whatever ROLLBACK could not.
		if !ended && w.exec(`ROLLBACK`) != nil {
			_ = w.disconnect()
		}
	}()
	if err := f(w); err != nil {
		return err
	}
	// A crash before this line leaves no trace. A crash or an error within it
	// leaves all or nothing, and no receipt or signature has been given out.
	ended = true
	if err := w.exec(`COMMIT`); err != nil {
		_ = w.disconnect()
		return commitFailed(err)
	}
	committed()
	return nil
}

func (w *writer) connect() (err error) {
	if w.conn != nil {
		return nil
	}
	w.statements = map[string]*sql.Stmt{}
	if !w.hasBorrowed {
		w.hasBorrowed = true
		return w.borrow()
	}
	w.conn, err = w.db.Conn(context.Background())
	return err
}

func (w *writer) borrow() (err error) {
	w.conn, err = w.readers.Conn(context.Background())
	if err != nil {
		return err
	}
	w.isBorrowed = true
	if err := w.exec(`PRAGMA query_only = 0`); err != nil {
		return errors.Join(err, w.disconnect())
	}
	return nil
}

// giveBack returns a borrowed connection, which is in no transaction, to the readers.
// It closes one that cannot be made read-only again.
func (w *writer) giveBack() {
	if !w.isBorrowed {
		return
	}
	if err := w.exec(`PRAGMA query_only = 1`); err != nil {
		_ = w.disconnect()
		return
	}
	_ = w.closeStatements() // each has been reset, so nothing is left to fail
	_ = w.conn.Close()
	w.conn, w.isBorrowed = nil, false
}

// disconnect closes the connection itself, whichever pool it is from.
func (w *writer) disconnect() error {
	if w.conn == nil {
		return nil
	}
	err := w.closeStatements()
	_ = w.conn.Raw(func(any) error { return driver.ErrBadConn }) // on which a pool closes a connection
	w.conn, w.isBorrowed = nil, false
	return err
}

func (w *writer) closeStatements() (err error) {
	for _, statement := range w.statements {
		err = errors.Join(err, statement.Close())
	}
	w.statements = nil
	return err
}

func (w *writer) close() error { return errors.Join(w.disconnect(), w.db.Close()) }

func (w *writer) prepared(query string) (*sql.Stmt, error) {
	if statement := w.statements[query]; statement != nil {
		return statement, nil
	}
	statement, err := w.conn.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	w.statements[query] = statement
	return statement, nil
}

func (w *writer) exec(query string, args ...any) error {
	statement, err := w.prepared(query)
	if err != nil {
		return err
	}
	_, err = statement.Exec(args...)
	return err
}

type failedRow struct{ err error }

func (r failedRow) Scan(...any) error { return r.err }

func (w *writer) row(query string, args ...any) row {
	statement, err := w.prepared(query)
	if err != nil {
		return failedRow{err}
	}
	return statement.QueryRow(args...)
}

func (w *writer) each(visit func(row) error, query string, args ...any) error {
	statement, err := w.prepared(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	return visitRows(rows, visit)
}

func (w *writer) ask(visit func(row) error, query string, args ...any) {
	err := w.each(visit, query, args...)
	if w.askErr == nil {
		w.askErr = err
	}
}

func (w *writer) flush() error { return w.askErr }

func (w *writer) byMAC(visit func(row) error, query string, macs [][]byte) error {
	query += ` WHERE mac = ?`
	for _, mac := range macs {
		if err := w.each(visit, query, mac); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) insert(table string, columns []string, rows iter.Seq[[]any]) error {
	query := insertInto(table, columns)
	for values := range rows {
		if err := w.exec(query, values...); err != nil {
			return err
		}
	}
	return nil
}
