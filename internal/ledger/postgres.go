package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// InitPostgres is [Init] with the events in the PostgreSQL database at a URL, which
// must exist and hold no ledger. Other hosts share the ledger by a copy of dir.
func InitPostgres(ctx context.Context, dir, name, url string) error {
	return create(dir, name, func(dir string, public *keyring.Public) error {
		if err := keyringIn(dir).SetInPostgres(); err != nil {
			return err
		}
		return store.CreatePostgres(ctx, url, public.Trust.Ledger, public.Current())
	})
}

// Migrate moves a SQLite ledger into the PostgreSQL database at a URL, which must
// hold no ledger. Every value is read back and compared, so every hash and proof
// stays as it was. Writers wait meanwhile, and the SQLite database takes no event
// afterwards: close the ledger, and open it with [Options.Postgres].
//
// It returns the caller's own tables, which it does not move. If it is interrupted,
// calling it again finishes the move.
func (l *Ledger) Migrate(ctx context.Context, url string, opts MigrateOptions) (left []string, err error) {
	// A database that is behind its marks would be no better elsewhere.
	if err := l.mayWrite(ctx); err != nil {
		return nil, err
	}
	unlock, err := l.keys.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if l.keys.InPostgres() {
		return nil, errors.New("the ledger is in PostgreSQL already")
	}
	if left, err = l.store.MoveTo(ctx, url, opts.Progress); errors.Is(err, store.ErrOccupied) {
		return nil, fmt.Errorf("%w; give one that is empty", err)
	} else if err != nil {
		return nil, err
	}
	return left, l.keys.SetInPostgres()
}

// checkNotMoved keeps a process that had the ledger open from serving its old state.
func (l *Ledger) checkNotMoved() error {
	if !l.postgres && l.keys.InPostgres() {
		return errors.New("the ledger has moved to PostgreSQL; start this again with --db")
	}
	return nil
}

// ping returns an error if the database does not answer or is known to be behind, or
// if this host lacks the event key.
func (l *Ledger) ping(ctx context.Context) error {
	if err := l.store.Recheck(ctx); err != nil {
		return err
	}
	// No tenant has the empty name, so it gives the key that new ones start with.
	starting, err := l.store.Tenant(ctx, "")
	if err != nil {
		return err
	}
	if _, err := l.signer(starting.Key); err != nil {
		return l.haltIfBehind(ctx, err)
	}
	return cmp.Or(l.checkNotMoved(), l.maySign(ctx))
}
