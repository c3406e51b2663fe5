package ledger

import (
	"cmp"
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/account/lifecycle"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// SealIfIdle seals a run that has had no step for a while, and stops its session if the run's
// source keeps that state. It reports whether it sealed the run. Of several processes that try at once, one does.
func (t *Tenant) SealIfIdle(ctx context.Context, id uint64, idle time.Duration) (bool, error) {
	if err := t.CheckIsHost(); err != nil {
		return false, err
	}
	sealKeys, err := t.ledger.Keyring.Signers(keyring.Seal)
	if err != nil {
		return false, err
	}
	cutoff := format.Timestamp(t.ledger.Now().Add(-idle))
	return commit(ctx, t, store.Needs{}, func(tx *store.Tx) (bool, error) {
		run, err := tx.Run(id)
		if err != nil {
			return false, err
		}
		if run.Steps == 0 || run.LastAt > cutoff {
			return false, nil
		}
		if run.IsOpen() {
			if _, err := t.seal(tx, run, cmp.Or(run.End, "idle"), sealKeys); err != nil {
				return false, err
			}
		}
		return run.IsOpen(), stopUnended(tx, run)
	})
}

// stopUnended leaves alone a session that has gone on in a later run, and one whose
// state someone else keeps, who would then be refused its real end.
func stopUnended(tx *store.Tx, run store.Run) error {
	newest, err := tx.NewestRun(run.Source, run.Session, run.Token())
	if err != nil {
		return err
	}
	if newest.ID != run.ID {
		return nil
	}
	s, err := standingIn(tx, run.Session, run.Token())
	if err != nil {
		return err
	}
	if s.own == nil || s.own.Actor != run.Actor {
		return nil
	}
	stop := record.Change{
		Session:   run.Session,
		Detail:    noEndSeen,
		Actor:     lifecycle.UpkeepActor(run.Token()),
		ActorKind: format.Upkeep("").ActorKind,
	}
	return advance(tx, stop, record.SessionStopped)
}
