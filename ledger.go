package deedlog

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/upkeep"
)

// A Ledger is an open ledger. It is safe for concurrent use.
type Ledger struct {
	engine *ledger.Ledger

	stopSigning context.CancelFunc
	signing     sync.WaitGroup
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

// Init makes a ledger and its keys in dir. The name is public and permanent, and
// should be unique; if it is empty, Init makes one up. Where a ledger exists,
// Init changes nothing and returns an error that wraps [fs.ErrExist].
func Init(ctx context.Context, dir, name string) error { return ledger.Init(ctx, dir, name) }

// InitPostgres is [Init] with the events in the PostgreSQL database at a URL, which
// must exist and hold no ledger. Other hosts share the ledger by a copy of dir.
func InitPostgres(ctx context.Context, dir, name, url string) error {
	return ledger.InitPostgres(ctx, dir, name, url)
}

// Open opens the ledger in dir. It never creates one.
func Open(ctx context.Context, dir string, opts Options) (*Ledger, error) {
	engine, err := ledger.Open(ctx, dir, ledger.Options{Postgres: opts.Postgres, Now: opts.now})
	if err != nil {
		return nil, err
	}
	l := &Ledger{engine: engine}
	ctx, l.stopSigning = context.WithCancel(context.WithoutCancel(ctx))
	if opts.CheckpointFailed == nil {
		opts.CheckpointFailed = func(err error) { slog.Error("deedlog could not sign a checkpoint", "error", err) }
	}
	if opts.CheckpointInterval > 0 {
		l.signing.Go(func() { upkeep.SignEvery(ctx, engine, opts.CheckpointInterval, opts.CheckpointFailed) })
	}
	return l, nil
}

// Name returns the ledger's name.
func (l *Ledger) Name() string { return l.engine.Name() }

// Close waits for the writes in progress, and closes the ledger.
func (l *Ledger) Close() error {
	l.stopSigning()
	l.signing.Wait()
	return l.engine.Close()
}

// tenant returns a tenant for this program, which has the ledger's keys and so is its host.
func (l *Ledger) tenant(name string) (*ledger.Tenant, error) {
	return l.engine.Tenant(name, ledger.Host())
}
