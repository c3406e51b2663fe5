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
)

// OpenToRead is [Open] for a reader that can do without writing. Where SQLite cannot make the files
// that it keeps beside a database, as in a read-only folder or on a full disk, it reads the file as it is.
func OpenToRead(ctx context.Context, path string, config Config) (*Store, error) {
	s, err := Open(ctx, path, config)
	if !lacksSideFiles(err) {
		return s, err
	}
	file, statErr := os.Stat(path)
	if statErr != nil || hasLog(path) {
		return nil, err
	}
	reader, readerErr := openImmutable(path)
	if readerErr != nil {
		return nil, err
	}
	s = &Store{config: config, backend: unwritable{path, file}, dialect: sqliteDialect, reader: reader, guest: reader}
	if err := s.finishOpening(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func lacksSideFiles(err error) bool {
	const readOnly, full = 8, 13
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && (isDiskFault(err) || e.Code()&0xff == readOnly || e.Code()&0xff == full)
}

// hasLog reports whether the write-ahead log may have events that the database's file lacks.
func hasLog(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return true
	}
	log, err := os.Stat(path + "-wal")
	return !errors.Is(err, fs.ErrNotExist) && (err != nil || log.Size() > 0)
}

func openImmutable(path string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=ro&immutable=1"}
	return sql.Open("sqlite", uri.String())
}

// unwritable is the backend of a database that is read without locks.
type unwritable struct {
	path string
	file fs.FileInfo // as it was when it was opened
}

var errUnwritable = errors.New("the disk is full, or this account may not write to the ledger's folder")

func (unwritable) transact(context.Context, string, func(session) error, func()) error {
	return errUnwritable
}

func (unwritable) exclude(context.Context, string, bool) (func(), error) { return nil, errUnwritable }

func (unwritable) recheck(context.Context) error { return nil }

func (unwritable) upgrade(context.Context, []string) error {
	return fmt.Errorf("its tables must first be brought up to date, and %w; read a copy of it", errUnwritable)
}

func (unwritable) scrub(context.Context) error { return errUnwritable }

func (unwritable) rewrite(context.Context) error { return errUnwritable }

// close fails if someone else could write after all, for what was read may then be torn.
func (u unwritable) close() error {
	now, err := os.Stat(u.path)
	if err == nil && (!now.ModTime().Equal(u.file.ModTime()) || now.Size() != u.file.Size()) {
		return fmt.Errorf("%s changed while it was read without a lock, so the answer may not be whole; ask again", u.path)
	}
	return err
}
