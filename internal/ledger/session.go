package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account/lifecycle"
	"github.com/deedlog/deedlog/internal/caller"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

type rule struct {
	from []string
	to   string
}

var transitionRules = map[SessionEvent]rule{
	SessionCreated:  {[]string{""}, "created"},
	SessionLaunched: {[]string{"created"}, "running"},
	SessionStopping: {[]string{"running"}, "stopping"},
	SessionStopped:  {[]string{"created", "running", "stopping"}, "stopped"},
	SessionFailed:   {[]string{"created", "running", "stopping"}, "failed"},
	SessionResumed:  {[]string{"stopped", "failed"}, "running"},
}

func follows(e SessionEvent, state string) bool {
	return slices.Contains(transitionRules[e].from, state)
}

// details is closed, and not a pattern, because a pattern would let a secret through.
var details = []string{
	"requested", "startup", "resume", "clear", "compact", "fork",
	"completed", "exit", "logout", "signal", "timeout", "error", "other", noStartSeen, noEndSeen,
}

const noStartSeen, noEndSeen = "no-start-seen", "no-end-seen"

func checkDetail(detail string) error {
	if detail != "" && !slices.Contains(details, detail) {
		return errkind.Invalid.Mark(fmt.Errorf("the detail is not one of the fixed codes: %s", strings.Join(details, ", ")))
	}
	return nil
}

func changeDefaults(c Change, by caller.Request) (Change, error) {
	c.Actor, c.ActorKind = by.Actor(cmp.Or(c.Actor, "sdk")), cmp.Or(c.ActorKind, "agent")
	if c.Session == "" {
		return c, errNoSession
	}
	if transitionRules[c.Event].to == "" {
		return c, fmt.Errorf("%.40q is not an event of a session: use created, launched, stopping, stopped, failed or resumed", c.Event)
	}
	return c, errors.Join(checkDetail(c.Detail), format.CheckField("session", c.Session),
		format.Subject{Actor: c.Actor, ActorKind: c.ActorKind, Action: string(c.Event)}.Check())
}

var errNoSession = errkind.Invalid.Mark(errors.New("the session is missing"))

func transitionOf(t store.Transition) Transition {
	return Transition{
		Session: t.Session, Seq: t.Seq, Event: SessionEvent(t.Event), From: t.From, To: t.To, Detail: t.Detail,
		At: storedTime(t.At), AuditSeq: t.AuditSeq, Token: lifecycle.Token(t.Actor),
	}
}

// Transition changes a session's state, appends a "session.*" event and adds to
// the session's history, all or none. It leaves the session's runs as they are.
//
// Each sender that creates a session has a state of its own in it. Where only tokens
// have created it, the ledger's own host changes the one that [SessionInfo.State] shows.
func (l *Ledger) Transition(ctx context.Context, tenant string, c Change) (Transition, error) {
	c, err := changeDefaults(c, caller.From(ctx))
	if err != nil {
		return Transition{}, errkind.Invalid.Mark(err)
	}
	return commit(ctx, l, tenant, store.Needs{Session: c.Session, State: true}, func(tx *store.Tx) (Transition, error) { return transition(tx, c) })
}

// Transition is [Ledger.Transition] within the transaction. The result holds only
// if Mutate returns nil.
func (tx *Tx) Transition(c Change) (Transition, error) {
	return call(tx, func() (Transition, error) {
		c, err := changeDefaults(c, caller.Request{})
		if err != nil {
			return Transition{}, err
		}
		return transition(tx.events, c)
	})
}

// transition makes a change in the life cycle of the sender that its actor names.
func transition(tx *store.Tx, c Change) (Transition, error) {
	token := lifecycle.Token(c.Actor)
	s, err := standingIn(tx, c.Session, token)
	if err != nil {
		return Transition{}, err
	}
	cycle := s.own
	if cycle == nil && s.leading != nil && c.Event != SessionCreated {
		if token != "" {
			return Transition{}, errkind.Forbidden.Mark(fmt.Errorf(
				"session %.80q was not created by this token's owner, who changes only its own sessions", c.Session))
		}
		cycle = s.leading // the host may speak for anyone
	}
	switch state := lastOf(cycle).To; {
	case follows(c.Event, state):
		return transitionOf(tx.Transition(c.Actor, c.ActorKind, format.Transition{
			Session: c.Session, Seq: s.next, Event: string(c.Event), Detail: c.Detail,
			From: state, To: transitionRules[c.Event].to,
		})), nil
	case cycle == nil:
		return Transition{}, fmt.Errorf("%w: session %.80q has not been created", ErrIllegalTransition, c.Session)
	case c.Event == SessionCreated:
		return Transition{}, fmt.Errorf("%w: session %.80q exists already, and is %s", ErrIllegalTransition, c.Session, state)
	default:
		return Transition{}, fmt.Errorf("%w: session %.80q is %s, and %q needs one that is %s",
			ErrIllegalTransition, c.Session, state, c.Event, strings.Join(transitionRules[c.Event].from, " or "))
	}
}

// History yields transitions in order. It ends at the first error.
func (l *Ledger) History(ctx context.Context, tenant string, f HistoryFilter) iter.Seq2[Transition, error] {
	return func(yield func(Transition, error) bool) {
		if err := format.CheckName("tenant", tenant); err != nil {
			yield(Transition{}, err)
			return
		}
		for t, err := range l.store.History(ctx, tenant, f.Session, f.FromSeq) {
			if !yield(transitionOf(t), err) {
				return
			}
		}
	}
}
