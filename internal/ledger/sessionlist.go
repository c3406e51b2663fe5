package ledger

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/deedlog/deedlog/internal/account/lifecycle"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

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
			info.LifeCycles = append(info.LifeCycles, LifeCycle{Token: cycle.Token, State: cycle.Last.To, Detail: cycle.Last.Detail})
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
