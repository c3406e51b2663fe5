package index

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A call is not final when its first step is recorded: a result, a second source or a scan changes it, and may show that two
// calls are one. So what a span of events has changed is found by building the account of their sessions twice, without
// those events and with them. That needs nothing stored, and gives the same answer each time that it is asked.

// Versions are a call or a finding before some events and after them. Each is nil if it did not exist then.
type Versions[T any] struct{ Before, After *T }

// Differ reports whether the events have made it, changed it or withdrawn it.
func (v Versions[T]) Differ() bool { return !reflect.DeepEqual(v.Before, v.After) }

// Latest returns After, or else Before.
func (v Versions[T]) Latest() *T { return cmp.Or(v.After, v.Before) }

// A Change is what some events have done to a call and its findings, or to a finding that is about no call.
type Change struct {
	// Seq is the least of the call's or the finding's seqs, which stays the same as steps are added.
	Seq uint64
	// Call need not differ, as when only a finding was reviewed.
	Call Versions[record.Call]
	// EndedAt is the time of the last step of Call.After.
	EndedAt time.Time
	// Findings has those that differ, in the order of their ids.
	Findings []Versions[record.Finding]
}

// OwnRules returns the findings of a team's own rules about some calls.
type OwnRules func(context.Context, []*record.Call) ([]record.Finding, error)

// Changes returns what a span of events has changed, in order of Seq. own may be nil.
func (x *Index) Changes(ctx context.Context, span format.Span, own OwnRules) ([]Change, error) {
	var changes changesBySeq
	err := x.readUpTo(ctx, span.To, func(l loader) error {
		changes = changesBySeq{}
		err := l.compareGroups(ctx, span, func(c comparison) error { return changes.addGroup(ctx, c, own) })
		if err != nil {
			return err
		}
		return changes.addAcrossSessions(ctx, x, span)
	})
	if err != nil {
		return nil, err
	}
	return changes.sorted(), nil
}

// ChangedCalls returns the selected calls that some of the events after a seq have made or changed, in order of time.
// upTo is the last of the events that it has looked at.
func (x *Index) ChangedCalls(ctx context.Context, f record.CallFilter, after uint64) (calls []record.Call, upTo uint64, err error) {
	const mostEvents = 1000
	selects, err := account.CallTest(f)
	if err != nil {
		return nil, 0, err
	}
	size, err := x.tenant.Size(ctx)
	switch {
	case err != nil:
		return nil, 0, err
	case size < after:
		return nil, 0, errkind.Conflict.Errorf("the tenant has %d events, and so no event %d", size, after)
	case size == after:
		return nil, after, nil
	}
	span := format.Span{From: after + 1, To: min(size, after+mostEvents)}
	err = x.readUpTo(ctx, span.To, func(l loader) error {
		calls = nil
		return l.compareGroups(ctx, span, func(c comparison) error {
			for _, change := range c.calls() {
				if call := change.Call.After; call != nil && selects(call) && change.Call.Differ() {
					calls = append(calls, *call)
				}
			}
			return nil
		})
	})
	if err != nil {
		return nil, 0, err
	}
	slices.SortFunc(calls, func(a, b record.Call) int { return account.PositionOf(&a).Compare(account.PositionOf(&b)) })
	return calls, span.To, nil
}

// readUpTo gives read a loader that stops at a seq. It first brings the index up to date, since that knows which sessions
// belong together. If an erasure or a reindex comes in between, it calls read again.
func (x *Index) readUpTo(ctx context.Context, seq uint64, read func(loader) error) error {
	for {
		before, err := x.catchUp(ctx, nil)
		if err != nil {
			return err
		}
		l, err := x.newLoader(ctx, before)
		if err != nil {
			return err
		}
		l.head = seq
		if err := read(l); err != nil {
			return err
		}
		after, err := x.store.AccountState(ctx, x.name)
		if err != nil || after.Epoch() == before.Epoch() {
			return err
		}
	}
}

// A comparison is one group of sessions before a span of events and after it.
type comparison struct{ before, after moment }

// A moment is a group's account and reviews when the tenant had a number of events.
type moment struct {
	// accounts has several if later steps have tied the group together.
	accounts []*account.Account
	reviews  finding.Reviews
}

// compareGroups visits each group that has an event in the span, and holds only a few at a time.
func (l loader) compareGroups(ctx context.Context, span format.Span, visit func(comparison) error) error {
	const atATime = 16
	touched, err := l.store.SessionsIn(ctx, l.name, span)
	if err != nil {
		return err
	}
	isDone := map[string]bool{}
	for some := range slices.Chunk(touched, atATime) {
		var ids []string
		for _, t := range some {
			if !isDone[t.Session] {
				ids = append(ids, t.Session)
			}
		}
		groups, err := l.loadGroups(ctx, ids)
		if err != nil {
			return err
		}
		for _, group := range groups {
			// The index also has the links of later events, and so may bring along a group that has been visited.
			if isDone[group[0].id] {
				continue
			}
			for _, s := range group {
				isDone[s.id] = true
			}
			if err := visit(comparison{l.momentAt(span.From-1, group), l.momentAt(span.To, group)}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l loader) momentAt(seq uint64, group []*loaded) moment {
	m := moment{reviews: finding.Reviews{}}
	var links [][]account.Link
	for _, s := range group {
		isLater := func(link account.Link) bool { return s.linkedAt[link.Has] > seq }
		links = append(links, slices.DeleteFunc(slices.Clone(s.links), isLater))
		for _, row := range s.reviews {
			if row.Seq <= seq {
				m.reviews.Add(record.EntryOf(&row.Event))
			}
		}
	}
	for _, members := range account.Groups(links) {
		var steps []*account.Step
		for _, i := range members {
			for _, step := range group[i].steps {
				if step.Seq <= seq {
					steps = append(steps, step.Clone())
				}
			}
		}
		m.accounts = append(m.accounts, account.Build(steps, l.owners))
	}
	return m
}

func (m moment) toolCalls() (deeds []*account.Deed) {
	for _, a := range m.accounts {
		for _, d := range a.Deeds {
			if d.Call != nil {
				deeds = append(deeds, d)
			}
		}
	}
	return deeds
}

// calls pairs the versions of every call, whether or not they differ.
func (c comparison) calls() changesBySeq {
	all := changesBySeq{}
	for _, d := range c.before.toolCalls() {
		all.at(d.Call.Seqs).Call.Before = d.Call
	}
	for _, d := range c.after.toolCalls() {
		change := all.at(d.Call.Seqs)
		change.Call.After = d.Call
		_, change.EndedAt = d.Span()
	}
	return all
}

type changesBySeq map[uint64]*Change

// at returns the change of what rests on some steps, and adds it if there is none.
func (all changesBySeq) at(seqs []uint64) *Change {
	seq := slices.Min(seqs)
	if all[seq] == nil {
		all[seq] = &Change{Seq: seq}
	}
	return all[seq]
}

func (all changesBySeq) sorted() (changes []Change) {
	for _, seq := range slices.Sorted(maps.Keys(all)) {
		changes = append(changes, *all[seq])
	}
	return changes
}
