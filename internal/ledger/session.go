package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/deedlog/deedlog/internal/account/lifecycle"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// changeDefaults fills in and checks a change. Its actor is then as it is recorded.
func changeDefaults(c record.Change, by Caller) (record.Change, error) {
	c.Actor = by.actor(cmp.Or(c.Actor, "sdk"))
	c.ActorKind = cmp.Or(c.ActorKind, "agent")
	if c.Session == "" {
		return c, errNoSession
	}
	if _, known := transitionRules[c.Event]; !known {
		const events = "created, launched, stopping, stopped, failed or resumed"
		return c, errkind.Invalid.Errorf("%.40q is not an event of a session: use %s", c.Event, events)
	}
	return c, errkind.Invalid.Mark(errors.Join(
		checkDetail(c.Detail),
		format.CheckField("session", c.Session),
		format.Subject{Actor: c.Actor, ActorKind: c.ActorKind, Action: string(c.Event)}.Check(),
	))
}

func transitionOf(t store.Transition) record.Transition {
	return record.Transition{
		Session:  t.Session,
		Seq:      t.Seq,
		Event:    record.SessionEvent(t.Event),
		From:     t.From,
		To:       t.To,
		Detail:   t.Detail,
		At:       StoredTime(t.At),
		AuditSeq: t.AuditSeq,
		Token:    lifecycle.Token(t.Actor),
	}
}

// Transition changes the caller's state of a session, and records that.
func (t *Tenant) Transition(ctx context.Context, c record.Change) (record.Transition, error) {
	c, err := changeDefaults(c, t.caller)
	if err != nil {
		return record.Transition{}, err
	}
	return commit(ctx, t, store.Needs{Session: c.Session, State: true}, func(tx *store.Tx) (record.Transition, error) {
		return transition(tx, c)
	})
}

// transition makes a change in the life cycle of the sender that its actor names.
func transition(tx *store.Tx, c record.Change) (record.Transition, error) {
	token := lifecycle.Token(c.Actor)
	s, err := standingIn(tx, c.Session, token)
	if err != nil {
		return record.Transition{}, err
	}
	cycle := s.own
	isAnothers := s.own == nil && s.leading != nil && c.Event != record.SessionCreated
	if isAnothers && token != "" {
		return record.Transition{}, errkind.Forbidden.Errorf(
			"session %.80q was not created by this token's owner, who changes only its own sessions", c.Session)
	}
	if isAnothers {
		cycle = s.leading // the host may speak for anyone
	}
	state := lastOf(cycle).To
	if !mayFollow(state, c.Event) {
		return record.Transition{}, errIllegal(c, cycle)
	}
	made := tx.Transition(c.Actor, c.ActorKind, format.Transition{
		Session: c.Session,
		Seq:     s.next,
		Event:   string(c.Event),
		Detail:  c.Detail,
		From:    state,
		To:      transitionRules[c.Event].to,
	})
	return transitionOf(made), nil
}

func errIllegal(c record.Change, cycle *lifecycle.Cycle) error {
	illegal := record.ErrIllegalTransition
	switch {
	case cycle == nil:
		return fmt.Errorf("%w: session %.80q has not been created", illegal, c.Session)
	case c.Event == record.SessionCreated:
		return fmt.Errorf("%w: session %.80q exists already, and is %s", illegal, c.Session, cycle.Last.To)
	}
	needed := strings.Join(transitionRules[c.Event].from, " or ")
	return fmt.Errorf("%w: session %.80q is %s, and %q needs one that is %s", illegal, c.Session, cycle.Last.To, c.Event, needed)
}

// History yields transitions in order. It ends at the first error.
func (t *Tenant) History(ctx context.Context, f record.HistoryFilter) iter.Seq2[record.Transition, error] {
	return func(yield func(record.Transition, error) bool) {
		for stored, err := range t.ledger.Store.History(ctx, t.name, f.Session, f.FromSeq) {
			if !yield(transitionOf(stored), err) {
				return
			}
		}
	}
}
