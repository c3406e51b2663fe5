// Package store keeps a ledger's events in SQL and puts them in order.
//
// Every write goes through one path: take the write lock, read the tenant's head
// and key, let operations stage events in memory, then sign, insert and commit.
// Nothing about a tenant is carried from one transaction to the next unless the
// database still has the same head, so any number of processes can share it.
package store

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"

	"github.com/deedlog/deedlog/internal/durable"
	"github.com/deedlog/deedlog/internal/format"
)

// ErrClosed is returned for a write after Close.
var ErrClosed = errors.New("the ledger is closed")

// Config is what a store needs and must not keep in the database.
type Config struct {
	// Signer returns the private half of a key that the database names as
	// current, or says why that key must not be used.
	Signer func(format.PublicKey) (format.PrivateKey, error)
	// Secret keys the HMACs of step keys and of run rows.
	Secret []byte
	Now    func() time.Time
}

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	config Config
	reader *sql.DB
	guest  *sql.DB
	writer *writer

	mu     sync.Mutex
	queues map[string][]*request // a tenant is listed while a goroutine drains it
	closed bool
	busy   sync.WaitGroup
}

// Create makes the database of a new ledger. It appears whole or not at all.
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
	if err = migrate(ctx, db, migrations()); err == nil {
		_, err = db.ExecContext(ctx, `INSERT INTO deedlog_ledger (name, event_key) VALUES ($1, $2)`, name, eventKey.String())
	}
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return durable.Rename(partial, path)
}

// Open opens an existing database, and brings its schema up to date.
func Open(ctx context.Context, path string, config Config) (*Store, error) {
	// None of these connects yet. The reader is "rw" so that, as the last
	// connection to close, it can fold the write-ahead log into the database.
	reader, readerErr := openSQLite(path, "rw", "query_only(1)")
	guest, guestErr := openSQLite(path, "ro")
	writer, err := newWriter(path)
	if err := cmp.Or(readerErr, guestErr, err); err != nil {
		return nil, err
	}
	s := &Store{config: config, reader: reader, guest: guest, writer: writer, queues: map[string][]*request{}}
	if err := s.upgrade(ctx, migrations()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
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
	options := url.Values{
		"mode":    {mode},
		"_txlock": {"immediate"},
		"_pragma": append([]string{fmt.Sprintf("busy_timeout(%d)", lockTimeout.Milliseconds()), "synchronous(FULL)", "fullfsync(1)"}, pragmas...),
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	return sql.Open("sqlite", uri.String())
}

// Close waits for the writes that have been accepted, and closes the database.
func (s *Store) Close() error {
	s.mu.Lock()
	closed := s.closed
	s.closed = true
	s.mu.Unlock()
	if closed {
		return nil
	}
	s.busy.Wait()
	return errors.Join(s.guest.Close(), s.writer.close(), s.reader.Close())
}

// mac authenticates a list of values under the ledger's secret.
func (s *Store) mac(values ...any) format.Hash {
	h := hmac.New(sha256.New, s.config.Secret)
	for _, v := range values {
		text := fmt.Sprint(v)
		fmt.Fprintf(h, "%d:%s", len(text), text)
	}
	return format.Hash(h.Sum(nil))
}
