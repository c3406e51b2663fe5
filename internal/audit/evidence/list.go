package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/account/lifecycle"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// ErrNoSalts refuses a search for content.
var ErrNoSalts = errors.New("evidence holds no salts, so it cannot be searched for a command; ask the operator for a disclosure")

// Events lists events as a ledger does. A filter with a period selects the evidence's own.
func (e *Evidence) Events(ctx context.Context, f record.EventFilter) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) {
		selects, err := e.selector(ctx, f)
		if err != nil {
			yield(record.Entry{}, err)
			return
		}
		for r, err := range e.Scan(ctx, format.Span{From: max(f.FromSeq, f.Run), To: cmp.Or(f.ToSeq, format.MaxSeq)}) {
			if err != nil {
				yield(record.Entry{}, err)
				return
			}
			if selects(r) && !yield(r.Entry(), nil) {
				return
			}
		}
	}
}

func (e *Evidence) selector(ctx context.Context, f record.EventFilter) (func(*Record) bool, error) {
	if f.Command != "" {
		return nil, ErrNoSalts
	}
	sessions, sources := map[uint64]bool{}, map[uint64]bool{}
	if f.Session != "" || f.Source != "" {
		// A run that was opened before the range is known only at its seal.
		whole := *e
		whole.Period = nil
		err := whole.Walk(ctx, nil, func(run *Run) {
			if run.Session == f.Session && f.Session != "" {
				sessions[run.ID] = true
			}
			if run.Source == f.Source && f.Source != "" {
				sources[run.ID] = true
			}
		})
		if err != nil {
			return nil, err
		}
	}
	meta := filter.Filter{Since: f.Since, Until: f.Until, Path: f.Path, User: f.User, Name: f.Name, CallID: f.CallID}
	return func(r *Record) bool {
		var run uint64
		if r.InRun() {
			run = r.Run()
		}
		return (f.Period == "" || r.InPeriod) && (!f.StepsOnly || r.IsStep()) &&
			cmp.Or(f.Action, r.Action) == r.Action && cmp.Or(f.Actor, r.Actor) == r.Actor && cmp.Or(f.Run, run) == run &&
			(f.Session == "" || sessions[run] || r.Session() == f.Session) && (f.Source == "" || sources[run]) && meta.Matches(r.Event)
	}, nil
}

// Runs returns the runs of the population that a filter selects, oldest first: all of them, or
// those that pick takes.
func (e *Evidence) Runs(ctx context.Context, f record.RunFilter, pick *Picker) ([]Run, error) {
	if pick == nil {
		pick = Newest(math.MaxInt)
	}
	err := e.Walk(ctx, nil, func(run *Run) {
		if cmp.Or(f.Session, run.Session) == run.Session && cmp.Or(f.Source, run.Source) == run.Source && (!f.OpenOnly || !run.Sealed) {
			pick.Offer(run)
		}
	})
	return pick.Runs(), err
}

// Session returns the state in which the evidence leaves a session that has a life cycle.
// It tells senders apart by their tokens.
func (e *Evidence) Session(ctx context.Context, id string) (info record.SessionInfo, err error) {
	var cycles lifecycle.Session
	for r, err := range e.Scan(ctx, Everything) {
		var t format.Transition
		if err != nil {
			return info, err
		} else if r.Session() == id && strings.HasPrefix(r.Action, format.SessionPrefix) && format.DecodeMeta(r.Meta, &t) == nil {
			cycles.Add(lifecycle.Token(r.Actor), r.Actor, t)
		}
	}
	if len(cycles.Cycles) == 0 {
		return info, fmt.Errorf("the evidence shows no session %.80q", id)
	}
	return cycles.Info(id), nil
}
