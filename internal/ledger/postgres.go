package ledger

import (
	"context"
	"errors"

	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// Migrate moves a SQLite ledger into the PostgreSQL database at a URL. It returns the user's own
// tables, which it does not move.
func (l *Ledger) Migrate(ctx context.Context, url string, opts record.MigrateOptions) (left []string, err error) {
	// A database that is behind its marks would be no better elsewhere.
	if err := l.MayWrite(ctx); err != nil {
		return nil, err
	}
	if !l.Keyring.InPostgres() {
		if err := l.shareVaultForMove(ctx); err != nil {
			return nil, err
		}
	}
	unlock, err := l.Keyring.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if l.Keyring.InPostgres() {
		return nil, errkind.Conflict.Errorf("the ledger is in PostgreSQL already")
	}
	left, err = l.Store.MoveTo(ctx, url, opts.Progress)
	if errors.Is(err, store.ErrOccupied) {
		return nil, errkind.Conflict.Errorf("%w; give one that is empty", err)
	}
	if err != nil {
		return nil, err
	}
	return left, l.Keyring.SetInPostgres()
}

// CheckNotMoved keeps a process that had the ledger open from serving its old state.
func (l *Ledger) CheckNotMoved() error {
	if !l.postgres && l.Keyring.InPostgres() {
		return remedy.RestartWithDatabase.For(errors.New("the ledger has moved to PostgreSQL"))
	}
	return nil
}
