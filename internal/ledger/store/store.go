// Package store keeps a ledger's events in SQLite or PostgreSQL, and puts them in order.
//
// Every write goes through one path: take the write lock, read the tenant's head
// and key, let operations stage events in memory, then sign, insert and commit.
// Nothing about a tenant is carried from one transaction to the next unless the
// database still has the same head, so any number of processes can share it.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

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
	Memory Memory
}

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	config  Config
	backend backend
	dialect *dialect
	reader  *sql.DB
	guest   *sql.DB

	mu      sync.Mutex
	queues  map[string][]*request // a tenant is listed while a goroutine drains it
	tips    map[string]tip        // by tenant, as last committed by this process
	revoked map[string]*revocations
	closed  bool
	busy    sync.WaitGroup

	blinder       func() blinder
	accountMemory sync.Map  // by tenant
	statements    sync.Map  // by query
	macs          sync.Pool // of *macState
	// quickReaders has as many places as SQLite's pool keeps connections. A burst of requests would else open one each.
	quickReaders chan struct{}
}

const lockTimeout = 30 * time.Second

var errBusy = fmt.Errorf("another writer has held the ledger's lock for %v; "+
	"look for a stuck process or transaction, then try again", lockTimeout)

// allTenants stands for a tenant where every tenant's lock is wanted.
const allTenants = ""

// A backend does what SQLite and PostgreSQL each do in their own way.
type backend interface {
	// transact runs f in a transaction under a tenant's lock.
	transact(ctx context.Context, tenant string, f func(session) error, committed func()) error
	// exclude keeps other hosts from doing the named work at the same time.
	exclude(ctx context.Context, work string, outer bool) (unlock func(), err error)
	// recheck calls [Memory.Replaced] if the database may be another than at the last call.
	recheck(ctx context.Context) error
	upgrade(ctx context.Context, steps []string) error
	// scrub removes from the files what the tables no longer have. rewrite does so for all rows of all tables.
	scrub(ctx context.Context) error
	rewrite(ctx context.Context) error
	close() error
}

// A session runs SQL in a write transaction. Queries are written for SQLite.
type session interface {
	row(query string, args ...any) row
	each(visit func(row) error, query string, args ...any) error
	// ask is each, and may leave the query to a later call. flush returns its error.
	ask(visit func(row) error, query string, args ...any)
	flush() error
	// byMAC visits the rows of a query, which lacks its WHERE, that have these keys.
	byMAC(visit func(row) error, query string, macs [][]byte) error
	// exec may leave its work, and its error, to a later call or to the commit.
	exec(query string, args ...any) error
	insert(table string, columns []string, rows iter.Seq[[]any]) error
	lend(f func(Guest) error) error
}

// A Guest runs a caller's own SQL.
type Guest interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// GuestReader returns read-only connections for a caller's own SQL. The store
// does not use them, so their settings cannot affect it.
func (s *Store) GuestReader() *sql.DB { return s.guest }

// Lend lets a caller's own SQL run in the transaction. That SQL cannot end or
// rewind the transaction, change the connection or write to the ledger's tables.
// f must close the rows that it opens.
func (tx *Tx) Lend(f func(Guest) error) error { return tx.sql.lend(f) }

// finishOpening brings a new store's schema up to date. If that fails, it closes the store.
func (s *Store) finishOpening(ctx context.Context) error {
	s.queues = map[string][]*request{}
	s.quickReaders = make(chan struct{}, 2)
	s.blinder = sync.OnceValue(s.newBlinder)
	s.tips = map[string]tip{}
	s.revoked = map[string]*revocations{}
	if err := s.upgrade(ctx, migrations()); err != nil {
		return errors.Join(err, s.Close())
	}
	return nil
}

// Exclude keeps the ledger's other hosts from doing the named work until unlock is
// called. It may end early if this host stalls, so it only saves doing work twice.
func (s *Store) Exclude(ctx context.Context, work string) (unlock func(), err error) {
	return s.backend.exclude(ctx, work, false)
}

// ExcludeAround is [Store.Exclude] for work that itself calls Exclude.
func (s *Store) ExcludeAround(ctx context.Context, work string) (unlock func(), err error) {
	return s.backend.exclude(ctx, work, true)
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
	// SQLite's last connection folds the log into the database, which costs the writer one sync less.
	return errors.Join(s.guest.Close(), s.reader.Close(), s.backend.close())
}
