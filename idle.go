package deedlog

import (
	"context"
	"errors"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/keyring"
	"github.com/deedlog/deedlog/internal/store"
)

// SealIdle seals a source's open runs that have had no step for a while, as
// "idle". It stops the idle sessions that the source itself launched or resumed,
// as "no-end-seen". It returns the runs that it sealed, also with an error.
//
// It suits sources that write by session, whose next step opens a new run. A
// program that holds a [Run] would get [ErrSealed].
func (l *Ledger) SealIdle(ctx context.Context, tenant, source string, idle time.Duration) (sealed []uint64, err error) {
	if source == "" {
		return nil, errors.New("the source is missing")
	}
	sealKeys, err := l.keys.Signers(keyring.Seal)
	if err != nil {
		return nil, err
	}
	cutoff := format.Timestamp(l.now().Add(-idle))
	runs, err := l.store.IdleRuns(ctx, tenant, source, cutoff)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, id := range runs {
		var head store.Head
		err := l.write(ctx, tenant, func(tx *store.Tx) error {
			run, err := tx.Run(id)
			if err != nil || run.LastAt > cutoff {
				return err
			}
			if run.IsOpen() {
				if head, err = l.seal(tx, run, "idle", sealKeys); err != nil {
					return err
				}
			}
			return stopUnended(tx, run)
		})
		switch {
		case errors.Is(err, store.ErrDamaged):
			failures = append(failures, err) // One damaged run does not keep the others open.
		case err != nil:
			return sealed, err
		case head.Seq != 0:
			sealed = append(sealed, id)
		}
	}
	return sealed, errors.Join(failures...)
}

// stopUnended leaves alone a session that has gone on in a later run, and one whose
// state someone else keeps, who would then be refused its real end.
func stopUnended(tx *store.Tx, run store.Run) error {
	newest, runErr := tx.NewestRun(run.Source, run.Session)
	last, err := tx.NewestTransition(run.Session)
	if err := errors.Join(runErr, err); err != nil || newest.ID != run.ID || last.Actor != run.Actor {
		return err
	}
	upkeep := format.Upkeep("")
	return advance(tx, Change{Session: run.Session, Actor: upkeep.Actor, ActorKind: upkeep.ActorKind}, noEndSeen, SessionStopped)
}
