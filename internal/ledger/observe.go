package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/deedlog/deedlog/internal/account/lifecycle"
	"github.com/deedlog/deedlog/internal/caller"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// Observe is [Ledger.Record] for a source that watches a session and cannot rely
// on seeing its start or its end. In one transaction it adds the steps, and makes
// whichever legal transitions they imply:
//
//   - A session that is new to the sender is created and launched.
//   - One that has ended is resumed by Start, a prompt or a tool call. Any other
//     step is late, and goes into a new run without changing the state. One that
//     [Ledger.SealIdle] only took for ended is resumed by anything.
//   - End seals the source's run, and stops or fails the session.
func (l *Ledger) Observe(ctx context.Context, tenant string, opts RunOptions, o Observation) error {
	by := caller.From(ctx)
	opts, drafts, err := l.draftRecord(by, opts, o.Steps)
	if err := cmp.Or(err, checkDetail(o.Start), checkDetail(o.End)); err != nil {
		return err
	}
	var sealKeys []format.Signer
	if o.End != "" {
		if sealKeys, err = l.keys.Signers(keyring.Seal); err != nil {
			return err
		}
	}
	active := o.Start != "" || slices.ContainsFunc(o.Steps, func(s Step) bool { return s.Kind == Prompt || s.Kind == ToolCall })
	end := SessionStopped
	if o.Failed {
		end = SessionFailed
	}
	change := Change{Session: opts.Session, Actor: opts.Actor, ActorKind: opts.ActorKind}
	observe := func(tx *store.Tx) error {
		if err := ensureRunning(tx, change, cmp.Or(o.Start, noStartSeen), active); err != nil {
			return err
		}
		run, _, err := recordSteps(tx, by, opts, drafts)
		if err != nil || o.End == "" {
			return err
		}
		if run.IsOpen() && run.Steps > 0 {
			if _, err := l.seal(tx, by, run, "closed", sealKeys); err != nil {
				return err
			}
		}
		return advance(tx, change, o.End, end)
	}
	_, err = commit(ctx, l, tenant, runNeeds(opts, true), func(tx *store.Tx) (struct{}, error) { return struct{}{}, observe(tx) })
	return err
}

// ensureRunning starts the life cycle of the sender that the change's actor names. It
// resumes one that has really ended only if the session is active again.
func ensureRunning(tx *store.Tx, c Change, detail string, active bool) error {
	token := lifecycle.Token(c.Actor)
	// This is the usual case, and needs nothing that was not read ahead.
	newest, err := tx.NewestTransition(c.Session)
	if err != nil || newest.To == "running" && lifecycle.Token(newest.Actor) == token {
		return err
	}
	s, err := standingIn(tx, c.Session, token)
	if err != nil {
		return err
	}
	switch last := lastOf(s.own); {
	case s.own == nil:
		return advance(tx, c, detail, SessionCreated, SessionLaunched)
	case follows(SessionLaunched, last.To):
		return advance(tx, c, detail, SessionLaunched)
	case follows(SessionResumed, last.To) && (active || last.Detail == noEndSeen):
		return advance(tx, c, detail, SessionResumed)
	}
	return nil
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
