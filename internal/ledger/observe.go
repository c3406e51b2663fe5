package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/deedlog/deedlog/internal/account/lifecycle"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// Observe is [Tenant.Record] for a source that watches a session. In one transaction it adds the
// steps, and makes whichever legal transitions they imply.
func (t *Tenant) Observe(ctx context.Context, opts record.RunOptions, o record.Observation) error {
	opts, drafts, err := t.draftForSession(ctx, opts, o.Steps)
	if err != nil {
		return err
	}
	for _, detail := range []string{o.Start, o.End} {
		if err := checkDetail(detail); err != nil {
			return err
		}
	}
	var sealKeys []format.Signer
	if o.End != "" {
		sealKeys, err = t.ledger.Keyring.Signers(keyring.Seal)
		if err != nil {
			return err
		}
	}
	change := func(detail string) record.Change {
		return record.Change{Session: opts.Session, Detail: detail, Actor: opts.Actor, ActorKind: opts.ActorKind}
	}
	observe := func(tx *store.Tx) error {
		if err := ensureRunning(tx, change(cmp.Or(o.Start, noStartSeen)), isActive(o)); err != nil {
			return err
		}
		run, _, err := addToSession(tx, t.caller, opts, drafts)
		if err != nil || o.End == "" {
			return err
		}
		if run.IsOpen() && run.Steps > 0 {
			if _, err := t.seal(tx, run, "closed", sealKeys); err != nil {
				return err
			}
		}
		if o.Failed {
			return advance(tx, change(o.End), record.SessionFailed)
		}
		return advance(tx, change(o.End), record.SessionStopped)
	}
	needs := runNeeds(opts, drafts)
	needs.State = true
	_, err = commit(ctx, t, needs, func(tx *store.Tx) (struct{}, error) { return struct{}{}, observe(tx) })
	return err
}

// isActive tells a session that is at work from one of which a step comes late.
func isActive(o record.Observation) bool {
	startsWork := func(s record.Step) bool { return s.Kind == record.Prompt || s.Kind == record.ToolCall }
	return o.Start != "" || slices.ContainsFunc(o.Steps, startsWork)
}

// ensureRunning starts the life cycle of the sender that the change's actor names. It
// resumes one that has really ended only if the session is active again.
func ensureRunning(tx *store.Tx, c record.Change, active bool) error {
	token := lifecycle.Token(c.Actor)
	newest, err := tx.NewestTransition(c.Session)
	if err != nil {
		return err
	}
	// This is the usual case, and needs nothing that was not read ahead.
	if newest.To == "running" && lifecycle.Token(newest.Actor) == token {
		return nil
	}
	s, err := standingIn(tx, c.Session, token)
	if err != nil {
		return err
	}
	last := lastOf(s.own)
	endWasGuessed := last.Detail == noEndSeen
	switch {
	case s.own == nil:
		return advance(tx, c, record.SessionCreated, record.SessionLaunched)
	case mayFollow(last.To, record.SessionLaunched):
		return advance(tx, c, record.SessionLaunched)
	case mayFollow(last.To, record.SessionResumed) && (active || endWasGuessed):
		return advance(tx, c, record.SessionResumed)
	}
	return nil
}

// advance makes each of the transitions that is legal when its turn comes.
func advance(tx *store.Tx, c record.Change, events ...record.SessionEvent) error {
	for _, event := range events {
		c.Event = event
		_, err := transition(tx, c)
		if err != nil && !errors.Is(err, record.ErrIllegalTransition) {
			return err
		}
	}
	return nil
}
