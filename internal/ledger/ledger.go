// Package ledger is the core of the engine. It has three handles:
//
//   - A [Ledger] is the database and the key folder.
//   - A [Tenant] is one tenant as one [Caller] may use it. It records and lists.
//   - A [Log] is one tenant's history as the ledger itself sees it. It verifies and signs.
//
// A server records for a token like this:
//
//	token, err := l.Authenticate(ctx, text)
//	...
//	tenant, err := l.Tenant(token.Tenant, ledger.Bearer(token))
//	...
//	_, err = tenant.Append(ctx, event)
//
// Each other job is a package below this folder, with functions that take a handle. Package
// deedlog documents the calls for users.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// A Ledger is an open ledger. It is safe for concurrent use.
type Ledger struct {
	Keyring keyring.Keyring
	Store   *store.Store
	Now     func() time.Time

	name     string
	postgres bool

	// marksHold is set once the database is known to extend every mark.
	marksHold atomic.Bool
	// vaultTakenUp is when the database was last asked for the vault's setting.
	vaultTakenUp atomic.Pointer[time.Time]

	eventKeysMu sync.Mutex
	eventKeys   map[format.PublicKey]format.PrivateKey
}

// Options configures an open ledger. The zero value is valid.
type Options struct {
	// Postgres is the URL of the database, if that is PostgreSQL.
	Postgres string
	// Now is the clock; by default the system's.
	Now func() time.Time
	// ToRead also opens a SQLite database in a folder that cannot be written. Every write then fails.
	ToRead bool
}

// DatabasePath returns where the ledger in dir has its SQLite database.
func DatabasePath(dir string) string { return filepath.Join(dir, "ledger.db") }

// KeyringIn returns the key folder of the ledger in dir.
func KeyringIn(dir string) keyring.Keyring { return keyring.Keyring(filepath.Join(dir, "keys")) }

// Open opens the ledger in dir. It never creates one.
func Open(ctx context.Context, dir string, opts Options) (*Ledger, error) {
	dir, err := ospath.Clean(dir)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", record.ErrNoLedger, err)
	}
	l := &Ledger{Keyring: KeyringIn(dir), Now: opts.Now, postgres: opts.Postgres != ""}
	if l.Now == nil {
		l.Now = time.Now
	}
	public, err := readPublicKeys(dir, l.postgres)
	if err != nil {
		return nil, err
	}
	l.name = public.Trust.Ledger
	secret, err := l.Keyring.Secret()
	if err != nil {
		return nil, err
	}

	config := store.Config{Signer: l.EventKey, Secret: secret, Now: l.Now, Memory: l.memory()}
	where := DatabasePath(dir)
	switch {
	case l.postgres:
		where = "the PostgreSQL database"
		l.Store, err = store.OpenPostgres(ctx, opts.Postgres, config)
	case opts.ToRead:
		l.Store, err = store.OpenToRead(ctx, where, config)
	default:
		l.Store, err = store.Open(ctx, where, config)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be opened: %w", where, err)
	}
	if err := l.checkIsOnePair(ctx, where); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Ledger) checkIsOnePair(ctx context.Context, database string) error {
	name, err := l.Store.Name(ctx)
	if err != nil {
		return err
	}
	if name != l.name {
		return fmt.Errorf("%s is of the ledger %q, and the keys in %s are of %q; put back the pair that belongs together",
			database, name, l.Dir(), l.name)
	}
	return nil
}

// readPublicKeys also tells a folder with no ledger from one with half of one.
func readPublicKeys(dir string, wantsPostgres bool) (*keyring.Public, error) {
	keys := KeyringIn(dir)
	public, err := keys.Read()
	hasKeys := !errors.Is(err, fs.ErrNotExist)
	_, statErr := os.Stat(DatabasePath(dir))
	hasSQLite := !errors.Is(statErr, fs.ErrNotExist)

	switch {
	case !hasKeys && !hasSQLite && wantsPostgres:
		return nil, fmt.Errorf("%w in %s: one in PostgreSQL also needs a copy of its keys folder there", record.ErrNoLedger, dir)
	case !hasKeys && !hasSQLite:
		return nil, fmt.Errorf("%w in %s", record.ErrNoLedger, dir)
	case !hasKeys:
		err := fmt.Errorf("the ledger in %s has lost its keys; restore %s from a backup", dir, keys)
		return nil, remedy.RebuildKeys.For(err)
	case err != nil:
		return nil, err
	}

	switch inPostgres := keys.InPostgres(); {
	case inPostgres && !wantsPostgres:
		err := remedy.GiveDatabase.For(fmt.Errorf("the ledger in %s is in PostgreSQL", dir))
		if hasSQLite {
			err = remedy.DeletePostgresFile.For(err)
		}
		return nil, err
	case !inPostgres && wantsPostgres:
		return nil, remedy.OmitDatabase.For(fmt.Errorf("the ledger in %s is in SQLite", dir))
	case !inPostgres && !hasSQLite:
		return nil, fmt.Errorf("the ledger in %s has lost its database; restore %s from a backup", dir, DatabasePath(dir))
	}
	return public, nil
}

// OpenCopy opens a copy of this ledger in dir, to check it. The copy needs no private key, and signs nothing.
func (l *Ledger) OpenCopy(ctx context.Context, dir string) (*Ledger, error) {
	secret, err := l.Keyring.Secret()
	if err != nil {
		return nil, err
	}
	database, err := store.Open(ctx, DatabasePath(dir), store.Config{Secret: secret})
	if err != nil {
		return nil, err
	}
	return &Ledger{Keyring: KeyringIn(dir), Store: database, Now: l.Now, name: l.name}, nil
}

// Name returns the ledger's name.
func (l *Ledger) Name() string { return l.name }

// Dir returns the ledger's folder.
func (l *Ledger) Dir() string { return filepath.Dir(string(l.Keyring)) }

// Close waits for the writes in progress, and closes the ledger.
func (l *Ledger) Close() error { return l.Store.Close() }

// Tenants returns the tenants that have events, sorted.
func (l *Ledger) Tenants(ctx context.Context) ([]string, error) { return l.Store.Tenants(ctx) }

// Ping returns an error if the database does not answer or is known to be behind, or
// if this host lacks the event key.
func (l *Ledger) Ping(ctx context.Context) error {
	if err := l.Store.Recheck(ctx); err != nil {
		return err
	}
	state, err := l.Store.State(ctx)
	if err != nil {
		return err
	}
	if _, err := l.EventKey(state.Key); err != nil {
		return l.haltIfBehind(ctx, err)
	}
	if err := l.CheckNotMoved(); err != nil {
		return err
	}
	return l.MaySign(ctx)
}
