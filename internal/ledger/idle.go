package ledger

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/deedlog/deedlog/internal/account/lifecycle"
	"github.com/deedlog/deedlog/internal/caller"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// endFinished is the end of a run that was sealed some time after its [Step.Final].
const endFinished = "finished"

// SealIdle seals a source's open runs that have had no step for a while, as
// "idle" or, after a [Step.Final], as "finished". It stops the idle sessions that the source itself launched or resumed,
// as "no-end-seen". It returns the runs that it sealed, also with an error.
//
// It suits sources that write by session, whose next step opens a new run. A
// program that holds a [Run] would get [ErrSealed].
func (l *Ledger) SealIdle(ctx context.Context, tenant, source string, idle time.Duration) (sealed []uint64, err error) {
	if source == "" {
		return nil, errors.New("the source is missing")
	}
	runs, err := l.store.IdleRuns(ctx, tenant, source, format.Timestamp(l.now().Add(-idle)))
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, id := range runs {
		switch done, err := l.Run(tenant, id).sealIfIdle(ctx, idle); {
		case errors.Is(err, ErrDamaged):
			failures = append(failures, err) // One damaged run does not keep the others open.
		case err != nil:
			return sealed, err
		case done:
			sealed = append(sealed, id)
		}
	}
	return sealed, errors.Join(failures...)
}

// sealIfIdle is [Ledger.SealIdle] for one run, and reports whether it sealed it.
// Of several processes that try at once, one does.
func (r *Run) sealIfIdle(ctx context.Context, idle time.Duration) (sealed bool, err error) {
	l := r.ledger
	sealKeys, err := l.keys.Signers(keyring.Seal)
	if err != nil {
		return false, err
	}
	cutoff := format.Timestamp(l.now().Add(-idle))
	err = l.write(ctx, r.tenant, func(tx *store.Tx) error {
		run, err := tx.Run(r.id)
		if err != nil || run.Steps == 0 || run.LastAt > cutoff {
			return err
		}
		if sealed = run.IsOpen(); sealed {
			if _, err := l.seal(tx, caller.Request{}, run, cmp.Or(run.End, "idle"), sealKeys); err != nil {
				return err
			}
		}
		return stopUnended(tx, run)
	})
	return sealed && err == nil, err
}

// stopUnended leaves alone a session that has gone on in a later run, and one whose
// state someone else keeps, who would then be refused its real end.
func stopUnended(tx *store.Tx, run store.Run) error {
	newest, err := tx.NewestRun(run.Source, run.Session, run.Token())
	if err != nil || newest.ID != run.ID {
		return err
	}
	s, err := standingIn(tx, run.Session, run.Token())
	if err != nil || s.own == nil || s.own.Actor != run.Actor {
		return err
	}
	stop := Change{Session: run.Session, Actor: lifecycle.UpkeepActor(run.Token()), ActorKind: format.Upkeep("").ActorKind}
	return advance(tx, stop, noEndSeen, SessionStopped)
}
