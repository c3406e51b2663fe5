package deedlog

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account/lifecycle"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// SessionInfo describes a session: its life cycle, and its runs from all sources.
type SessionInfo struct {
	ID string `json:"session"`
	// State is "created", "running", "stopping", "stopped" or "failed". It is empty
	// for a session that has only runs, such as an imported one. Of several LifeCycles
	// it is that of the first to get past "created", or else of the first of all.
	State    string    `json:"state,omitzero"`
	Detail   string    `json:"detail,omitzero"` // of the transition to that state
	Sources  []string  `json:"sources"`
	Runs     []uint64  `json:"runs"`
	Steps    uint64    `json:"steps"`
	FirstSeq uint64    `json:"first_seq,omitzero"` // of its first run or transition, in a listing
	LastAt   time.Time `json:"last_at"`            // when a run or the state last changed
	// LifeCycles is set if several senders have created the session, and has each one's state.
	LifeCycles []LifeCycle `json:"life_cycles,omitempty"`
}

// A LifeCycle is one sender's state of a session. A sender is a token's owner, or the
// ledger's own host.
type LifeCycle struct {
	Token  string `json:"token,omitzero"` // the id of the token that created it; none for the host
	State  string `json:"state"`
	Detail string `json:"detail,omitzero"`
}

// Session describes a session that has a run or a history.
func (l *Ledger) Session(ctx context.Context, tenant, id string) (SessionInfo, error) {
	if id == "" {
		return SessionInfo{}, errNoSession
	}
	if err := format.CheckName("tenant", tenant); err != nil {
		return SessionInfo{}, err
	}
	cycles, err := l.lifeCycles(ctx, tenant, id)
	if err != nil {
		return SessionInfo{}, err
	}
	leading := lastOf(cycles.Leading())
	info := SessionInfo{ID: id, State: leading.To, Detail: leading.Detail}
	var lastAt string
	for _, cycle := range cycles.Cycles {
		lastAt = max(lastAt, cycle.Last.At)
		if len(cycles.Cycles) > 1 {
			info.LifeCycles = append(info.LifeCycles, LifeCycle{cycle.Token, cycle.Last.To, cycle.Last.Detail})
		}
	}
	for run, err := range l.store.Runs(ctx, tenant, store.RunQuery{Session: id}) {
		if err != nil {
			return SessionInfo{}, err
		}
		info.Runs, info.Steps, lastAt = append(info.Runs, run.ID), info.Steps+run.Steps, max(lastAt, run.LastAt)
		if !slices.Contains(info.Sources, run.Source) {
			info.Sources = append(info.Sources, run.Source)
		}
	}
	if lastAt == "" {
		return SessionInfo{}, errUnknownSession(tenant, id)
	}
	info.LastAt = storedTime(lastAt)
	return info, nil
}

func (l *Ledger) lifeCycles(ctx context.Context, tenant, session string) (*lifecycle.Session, error) {
	var history []store.Transition
	senders := 0
	for t, err := range l.store.History(ctx, tenant, session, 0) {
		if err != nil {
			return nil, err
		}
		history = append(history, t)
		if SessionEvent(t.Event) == SessionCreated {
			senders++
		}
	}
	return lifeCyclesIn(history, func(token string) (string, error) {
		if senders < 2 {
			return token, nil // there is nobody to tell apart
		}
		return l.store.Owner(ctx, token)
	})
}

func errUnknownSession(tenant, id string) error {
	return errkind.NotFound.Mark(fmt.Errorf("tenant %s has no session %.80q; `deedlog sessions` lists them", tenant, id))
}

// A SessionFilter selects sessions. The zero value selects all.
type SessionFilter struct {
	FromSeq uint64 // the least [SessionInfo.FirstSeq]
}

// Sessions yields a tenant's sessions, oldest first. It ends at the first error.
func (l *Ledger) Sessions(ctx context.Context, tenant string, f SessionFilter) iter.Seq2[SessionInfo, error] {
	return func(yield func(SessionInfo, error) bool) {
		if err := format.CheckName("tenant", tenant); err != nil {
			yield(SessionInfo{}, err)
			return
		}
		for start, err := range l.store.Sessions(ctx, tenant, f.FromSeq) {
			var info SessionInfo
			if err == nil {
				info, err = l.Session(ctx, tenant, start.Session)
				info.FirstSeq = start.Seq
			}
			if !yield(info, err) || err != nil {
				return
			}
		}
	}
}
