package deedlog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/keyring"
	"github.com/deedlog/deedlog/internal/store"
)

// An Observation is what a live source saw of a session at one moment. Start and
// End are codes, as in [Change.Detail].
type Observation struct {
	Steps []Step
	// Start, if set, says that the session starts, and why.
	Start string
	// End, if set, says that it ends after the steps, and why.
	End    string
	Failed bool // whether that end is a failure
}

// Observe is [Ledger.Record] for a source that watches a session and cannot rely
// on seeing its start or its end. In one transaction it adds the steps, and makes
// whichever legal transitions they imply:
//
//   - A new session is created and launched.
//   - One that has ended is resumed by Start, a prompt or a tool call. Any other
//     step is late, and goes into a new run without changing the state.
//   - End seals the source's run, and stops or fails the session.
func (l *Ledger) Observe(ctx context.Context, tenant string, opts RunOptions, o Observation) error {
	opts, drafts, err := l.draftRecord(opts, o.Steps)
	if err := cmp.Or(err, checkDetail(o.Start), checkDetail(o.End)); err != nil {
		return err
	}
	var sealKeys []format.Signer
	if o.End != "" {
		if sealKeys, err = l.keys.Signers(keyring.Seal); err != nil {
			return err
		}
	}
	starts := []SessionEvent{SessionCreated, SessionLaunched}
	if o.Start != "" || slices.ContainsFunc(o.Steps, func(s Step) bool { return s.Kind == Prompt || s.Kind == ToolCall }) {
		starts = append(starts, SessionResumed)
	}
	end := SessionStopped
	if o.Failed {
		end = SessionFailed
	}
	change := Change{Session: opts.Session, Actor: opts.Actor, ActorKind: opts.ActorKind}
	return l.write(ctx, tenant, func(tx *store.Tx) error {
		if err := advance(tx, change, cmp.Or(o.Start, noStartSeen), starts...); err != nil {
			return err
		}
		run, _, err := record(tx, opts, drafts)
		if err != nil || o.End == "" {
			return err
		}
		if run.IsOpen() && run.Steps > 0 {
			if _, err := l.seal(tx, run, "closed", sealKeys); err != nil {
				return err
			}
		}
		return advance(tx, change, o.End, end)
	})
}

// advance makes each of the transitions that is legal when its turn comes.
func advance(tx *store.Tx, c Change, detail string, events ...SessionEvent) error {
	c.Detail = detail
	for _, c.Event = range events {
		if _, err := transition(tx, c); err != nil && !errors.Is(err, ErrIllegalTransition) {
			return err
		}
	}
	return nil
}

// SealIdle seals a source's open runs that have had no step for a while, as
// "idle", and stops their sessions as "no-end-seen". It returns the runs that it
// sealed, also with an error.
//
// It suits sources that write by session, whose next step opens a new run. A
// program that holds a [Run] would get [ErrSealed].
func (l *Ledger) SealIdle(ctx context.Context, tenant, source string, idle time.Duration) (sealed []uint64, err error) {
	sealKeys, err := l.keys.Signers(keyring.Seal)
	if source == "" {
		err = errors.New("the source is missing")
	}
	if err != nil {
		return nil, err
	}
	cutoff := format.Timestamp(l.now().Add(-idle))
	isIdle := func(run store.Run) bool { return run.IsOpen() && run.Steps > 0 && run.LastAt <= cutoff }
	var failures []error
	for listed, err := range l.store.Runs(ctx, tenant, store.RunQuery{Source: source, OpenOnly: true}) {
		if err != nil {
			return sealed, err
		}
		if !isIdle(listed) {
			continue
		}
		var head store.Head
		err = l.write(ctx, tenant, func(tx *store.Tx) error {
			run, err := tx.Run(listed.ID)
			if err != nil || !isIdle(run) {
				return err
			}
			if head, err = l.seal(tx, run, "idle", sealKeys); err != nil {
				return err
			}
			upkeep := format.Upkeep("")
			return advance(tx, Change{Session: run.Session, Actor: upkeep.Actor, ActorKind: upkeep.ActorKind}, noEndSeen, SessionStopped)
		})
		switch {
		case errors.Is(err, store.ErrDamaged):
			failures = append(failures, err) // One damaged run does not keep the others open.
		case err != nil:
			return sealed, err
		case head.Seq != 0:
			sealed = append(sealed, listed.ID)
		}
	}
	return sealed, errors.Join(failures...)
}
