package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/ospath"
)

// A Ledger is an open ledger. It is safe for concurrent use.
type Ledger struct {
	name     string
	keys     keyring.Keyring
	store    *store.Store
	now      func() time.Time
	postgres bool

	// marksHold is set once the database is known to extend every mark.
	marksHold atomic.Bool

	signersMu sync.Mutex
	signers   map[format.PublicKey]format.PrivateKey

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Options configures an open ledger. The zero value is valid.
type Options struct {
	// Postgres is the URL of the database, for a ledger that [InitPostgres] has made or
	// [Ledger.Migrate] has moved. The folder then holds only the keys.
	Postgres string

	// CheckpointInterval, if positive, is how often to sign a checkpoint for each
	// tenant that has new events.
	CheckpointInterval time.Duration
	// CheckpointFailed is told when such a checkpoint fails. It is tried again
	// at the next interval. By default the error goes to [log/slog].
	CheckpointFailed func(error)

	now func() time.Time
}

func databasePath(dir string) string       { return filepath.Join(dir, "ledger.db") }
func keyringIn(dir string) keyring.Keyring { return keyring.Keyring(filepath.Join(dir, "keys")) }

// Init makes a ledger and its keys in dir. The name is public and permanent, and
// should be unique; if it is empty, Init makes one up. Where a ledger exists,
// Init changes nothing and returns an error that wraps [fs.ErrExist].
func Init(ctx context.Context, dir, name string) error {
	return create(dir, name, func(dir string, public *keyring.Public) error {
		return store.Create(ctx, databasePath(dir), public.Trust.Ledger, public.Current())
	})
}

func create(dir, name string, database func(dir string, public *keyring.Public) error) error {
	dir, err := ospath.Clean(dir)
	if err != nil {
		return err
	}
	if name == "" {
		name = "ledger-" + strings.ToLower(rand.Text()[:12])
	}
	if err := format.CheckName("ledger", name); err != nil {
		return err
	}
	if err := durable.MkdirAll(dir); err != nil {
		return err
	}
	if _, err := os.Stat(databasePath(dir)); err == nil {
		return &fs.PathError{Op: "create", Path: databasePath(dir), Err: fs.ErrExist}
	}
	public, err := keyringIn(dir).Create(name)
	if err != nil {
		return err
	}
	if err := database(dir, public); err != nil {
		// These keys are this call's own and have signed nothing.
		return errors.Join(err, os.RemoveAll(string(keyringIn(dir))))
	}
	return durable.SyncDir(filepath.Join(dir, ".."))
}

// Open opens the ledger in dir. It never creates one.
func Open(ctx context.Context, dir string, opts Options) (*Ledger, error) {
	dir, err := ospath.Clean(dir)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoLedger, err)
	}
	l := &Ledger{keys: keyringIn(dir), now: opts.now, postgres: opts.Postgres != ""}
	if l.now == nil {
		l.now = time.Now
	}
	public, err := readPublicKeys(dir, l.postgres)
	if err != nil {
		return nil, err
	}
	l.name = public.Trust.Ledger
	secret, err := l.keys.Secret()
	if err != nil {
		return nil, err
	}
	config := store.Config{Signer: l.signer, Secret: secret, Now: l.now, Memory: l.memory()}
	where := databasePath(dir)
	if opts.Postgres == "" {
		l.store, err = store.Open(ctx, where, config)
	} else {
		where = "the PostgreSQL database"
		l.store, err = store.OpenPostgres(ctx, opts.Postgres, config)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be opened: %w", where, err)
	}
	name, err := l.store.Name(ctx)
	if err == nil && name != l.name {
		err = fmt.Errorf("%s is of the ledger %q, and the keys in %s are of %q; put back the pair that belongs together", where, name, dir, l.name)
	}
	if err != nil {
		return nil, errors.Join(err, l.store.Close())
	}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	if opts.CheckpointInterval > 0 {
		l.background.Go(func() { l.checkpointEvery(ctx, opts.CheckpointInterval, opts.CheckpointFailed) })
	}
	return l, nil
}

// readPublicKeys also tells a folder with no ledger from one with half of one.
func readPublicKeys(dir string, postgres bool) (*keyring.Public, error) {
	public, err := keyringIn(dir).Read()
	_, dbErr := os.Stat(databasePath(dir))
	switch noKeys, noDB := errors.Is(err, fs.ErrNotExist), errors.Is(dbErr, fs.ErrNotExist); {
	case noKeys && noDB && postgres:
		return nil, fmt.Errorf("%w in %s: one in PostgreSQL also needs a copy of its keys folder there", ErrNoLedger, dir)
	case noKeys && noDB:
		return nil, fmt.Errorf("%w in %s", ErrNoLedger, dir)
	case noKeys:
		return nil, fmt.Errorf("the ledger in %s has lost its keys; restore %s from a backup\n"+
			"If no copy is left, run `deedlog recover --lost-key --trust FILE` with the newest trust file", dir, keyringIn(dir))
	case err != nil:
	case keyringIn(dir).InPostgres() && !postgres && !noDB:
		return nil, fmt.Errorf("the ledger in %s is in PostgreSQL; give the database's URL with --db or DEEDLOG_DB.\n"+
			"If this is a backup that was given a host's keys, delete the file postgres among them", dir)
	case keyringIn(dir).InPostgres() && !postgres:
		return nil, fmt.Errorf("the ledger in %s is in PostgreSQL; give the database's URL with --db or DEEDLOG_DB", dir)
	case !keyringIn(dir).InPostgres() && postgres:
		return nil, fmt.Errorf("the ledger in %s is in SQLite; leave out --db and DEEDLOG_DB, or move it with `deedlog migrate`", dir)
	case noDB && !postgres:
		return nil, fmt.Errorf("the ledger in %s has lost its database; restore %s from a backup", dir, databasePath(dir))
	}
	return public, err
}

// Name returns the ledger's name.
func (l *Ledger) Name() string { return l.name }

// Close waits for the writes in progress, and closes the ledger.
func (l *Ledger) Close() error {
	l.stop()
	l.background.Wait()
	return l.store.Close()
}
