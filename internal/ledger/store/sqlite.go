package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store/cleanpages"
	"github.com/deedlog/deedlog/internal/sys/durable"
)

// Create makes the SQLite database of a new ledger. It appears whole or not at all.
func Create(ctx context.Context, path, name string, eventKey format.PublicKey) error {
	partial := path + ".partial"
	// SQLite gives its other files the mode of this one.
	if err := os.WriteFile(partial, nil, 0o600); err != nil {
		return err
	}
	db, err := openSQLite(partial, "rw", "journal_mode(WAL)")
	if err != nil {
		return err
	}
	err = migrate(ctx, db, sqliteDialect, migrations())
	if err == nil {
		_, err = db.ExecContext(ctx, insertLedger, name, eventKey.String())
	}
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return durable.Rename(partial, path)
}

// Open opens an existing SQLite database, and brings its schema up to date.
func Open(ctx context.Context, path string, config Config) (*Store, error) {
	// None of these connects yet. The reader is "rw" so that, as the last
	// connection to close, it can fold the write-ahead log into the database.
	// It checks foreign keys for the writer, which borrows a connection from it.
	reader, err := openSQLite(path, "rw", "query_only(1)", "foreign_keys(1)")
	if err != nil {
		return nil, err
	}
	guest, err := openSQLite(path, "ro")
	if err != nil {
		return nil, err
	}
	writer, err := newWriter(path, reader)
	if err != nil {
		return nil, err
	}
	s := &Store{config: config, backend: writer, dialect: sqliteDialect, reader: reader, guest: guest}
	if err := s.finishOpening(ctx); err != nil {
		return nil, err
	}
	if err := syncLog(path); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// syncLog makes durable what SQLite has recovered from the write-ahead log. That includes
// the commit of a process that died before its sync, on which no mark or answer may rest.
func syncLog(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path + "-wal"); err != nil || info.Size() == 0 {
		return nil //nolint:nilerr // SQLite has the log open, so it has just read that there is none
	}
	// SQLite holds no lock on this file that closing it would drop.
	log, err := os.OpenFile(path+"-wal", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return durable.Close(log)
}

func isDiskFault(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return false
	}
	// SQLite goes on read-only with a file that it could not open for writing.
	const readOnly, ioErr, cantOpen = 8, 10, 14
	primaryCode := e.Code() & 0xff
	return e.Code() == readOnly || primaryCode == ioErr || primaryCode == cantOpen
}

// explainDiskFault explains an error of the disk, for which SQLite gives no cause. It returns any other as it is.
func explainDiskFault(err error) error {
	if !isDiskFault(err) {
		return err
	}
	return fmt.Errorf("the disk is full or failing, or this account may not write to the folder: %w", err)
}

func unreadableSQLite(err error) error {
	if isDiskFault(err) {
		return explainDiskFault(err)
	}
	return fmt.Errorf("it cannot be read, is damaged, or is not a deedlog database: %w", err)
}

// openSQLite opens a database in the mode "rw" or "ro". It never creates one.
func openSQLite(path, mode string, pragmas ...string) (*sql.DB, error) {
	// A process loses its POSIX locks on a file when any code in it closes that
	// file, and another process would then delete the live write-ahead log. Linux
	// has locks without that flaw. Elsewhere this fails, and changes nothing.
	_, _ = sqlite.OFDLocking(true)
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	vfs, err := cleanpages.VFS()
	if err != nil {
		return nil, err
	}
	busyTimeout := fmt.Sprintf("busy_timeout(%d)", lockTimeout.Milliseconds())
	options := url.Values{
		"mode":    {mode},
		"vfs":     {vfs},
		"_txlock": {"immediate"},
		"_pragma": append([]string{busyTimeout, "synchronous(FULL)", "fullfsync(1)", "secure_delete(1)"}, pragmas...),
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	return sql.Open("sqlite", uri.String())
}

func (w *writer) upgrade(ctx context.Context, steps []string) error {
	unlock, err := w.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return migrate(ctx, w.db, sqliteDialect, steps)
}

// exclude has nothing to do, for SQLite serves one host.
func (w *writer) exclude(context.Context, string, bool) (func(), error) { return func() {}, nil }

// recheck refuses a file that has been deleted or replaced, since what is written to it would be lost.
func (w *writer) recheck(context.Context) error {
	now, err := os.Stat(w.path)
	deleted := errors.Is(err, fs.ErrNotExist)
	replaced := err == nil && !os.SameFile(now, w.file)
	if deleted || replaced {
		return fmt.Errorf("%s was deleted or replaced while this process had it open; start the process again", w.path)
	}
	return err
}
