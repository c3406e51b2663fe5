package deedlog

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/fault"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/store"
)

// SessionInfo describes a session: its life cycle, and its runs from all sources.
type SessionInfo struct {
	ID string `json:"session"`
	// State is "created", "running", "stopping", "stopped" or "failed". It is empty
	// for a session that has only runs, such as an imported one.
	State    string    `json:"state,omitzero"`
	Detail   string    `json:"detail,omitzero"` // of the newest transition
	Sources  []string  `json:"sources"`
	Runs     []uint64  `json:"runs"`
	Steps    uint64    `json:"steps"`
	FirstSeq uint64    `json:"first_seq,omitzero"` // of its first run or transition, in a listing
	LastAt   time.Time `json:"last_at"`            // when a run or the state last changed
}

// Session describes a session that has a run or a history.
func (l *Ledger) Session(ctx context.Context, tenant, id string) (SessionInfo, error) {
	if id == "" {
		return SessionInfo{}, errNoSession
	}
	last, err := l.store.NewestTransition(ctx, tenant, id)
	if err := cmp.Or(format.CheckName("tenant", tenant), err); err != nil {
		return SessionInfo{}, err
	}
	info := SessionInfo{ID: id, State: last.To, Detail: last.Detail}
	lastAt := last.At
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

func errUnknownSession(tenant, id string) error {
	return fault.NotFound.Mark(fmt.Errorf("tenant %s has no session %.80q; `deedlog sessions` lists them", tenant, id))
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
