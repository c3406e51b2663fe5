package ledger

import (
	"cmp"
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// replayAll returns how many events it has put back, by tenant. It goes round until nothing
// moves, since a retired tenant's erasures come with its successor's events.
func (r *recovery) replayAll(ctx context.Context, tenants []string) (map[string]uint64, error) {
	replayed := map[string]uint64{}
	for moved := true; moved; {
		moved = false
		for _, tenant := range tenants {
			n, err := r.replay(ctx, tenant)
			if replayed[tenant], moved = replayed[tenant]+n, moved || n > 0; err != nil {
				return replayed, err
			}
		}
	}
	for _, tenant := range tenants {
		if err := r.warnOfErasures(ctx, tenant, replayed[tenant]); err != nil {
			return replayed, err
		}
	}
	return replayed, nil
}

// replay puts back a tenant's events after its head, as far as the archives have them whole.
func (r *recovery) replay(ctx context.Context, tenant string) (replayed uint64, err error) {
	for segments := slices.Clone(r.segments[tenant]); ; {
		head, err := r.store.Head(ctx, tenant)
		if err != nil {
			return replayed, err
		}
		// No row can be taken back, so a first pass finds how far to go.
		end, obstacle, err := r.walk(ctx, tenant, head, segments, func(*format.Event) error { return nil })
		if err == nil && end > head.Seq {
			err = r.putBack(ctx, tenant, head, end, segments)
			replayed += end - head.Seq
		}
		if err != nil || obstacle == nil {
			return replayed, err
		}
		// Another archive may have what that one lacks.
		segments = slices.DeleteFunc(segments, func(s *segment) bool { return s == obstacle })
	}
}

// walk visits the events that follow head. end is the last at which every absent meta has its
// erasure, and obstacle is the segment for which it is not later.
func (r *recovery) walk(ctx context.Context, tenant string, head store.Head, segments []*segment, visit func(*format.Event) error) (end uint64, obstacle *segment, err error) {
	var findings sequence.Findings
	var readErr error
	segments, end = following(segments, head.Seq), head.Seq
	// Each event is checked again, for a file may have changed, and to see that it is of this history.
	checker := sequence.New(sequence.Config{Tenant: tenant, Trust: &r.public.Trust, From: head.Seq + 1, Prev: &head.Hash, ChainOnly: true}, &findings)
	erasures, awaited := erasureLookup{ledger: r.Ledger}, uint64(0)
	for e := range checker.Events(eventsAfter(segments, head.Seq, &readErr)) {
		for segments[0].To < e.Seq && len(segments) > 1 {
			segments = segments[1:]
		}
		whole := e.Meta != nil || e.ErasedBy != 0
		if e.ErasedBy == store.ErasedElsewhere {
			whole, err = erasures.lists(ctx, e)
		} else if e.ErasedBy > awaited {
			awaited, obstacle = e.ErasedBy, cmp.Or(obstacle, segments[0])
		}
		if err != nil || !whole || findings.Total() > 0 {
			return end, segments[0], err
		}
		if e.Seq >= awaited {
			end, obstacle = e.Seq, nil
		}
		if err := visit(e); err != nil {
			return end, nil, err
		}
	}
	return end, obstacle, readErr
}

func (r *recovery) putBack(ctx context.Context, tenant string, head store.Head, end uint64, segments []*segment) error {
	if err := r.halt(ctx); err != nil {
		return err
	}
	var rows []*store.Row
	reached, _, err := r.walk(ctx, tenant, head, segments, func(e *format.Event) (err error) {
		if e.Seq > end {
			return nil
		}
		if rows = append(rows, &store.Row{Event: *e, StepTime: store.StepTimeOf(e)}); len(rows) == 1000 || e.Seq == end {
			if err, rows = r.store.Replay(ctx, tenant, rows), nil; r.Progress != nil {
				r.Progress(int64(e.Seq-head.Seq), int64(end-head.Seq))
			}
		}
		return err
	})
	if err == nil && reached < end {
		err = errArchiveChanged
	}
	return err
}

// warnOfErasures names what was erased, and could be seen or recorded again.
func (r *recovery) warnOfErasures(ctx context.Context, tenant string, replayed uint64) error {
	head, err := r.store.Head(ctx, tenant)
	if err != nil {
		return err
	}
	var beyond uint64
	seen := map[uint64]bool{}
	for _, s := range r.segments[tenant] {
		beyond = max(beyond, s.To)
		for e := range eventsAfter([]*segment{s}, head.Seq-replayed, &err) {
			if e.Action != format.ActionErasure || seen[e.Seq] {
				continue
			}
			seen[e.Seq] = true
			erasure, _ := format.ParseErasure(e.Meta) // the verifier has parsed it
			if e.Seq > head.Seq {
				r.warn("Event %d of tenant %s erased %s, and is not replayed. Erase again what the database has of those.", e.Seq, tenant, erasure.Seqs.Named("event"))
			} else if erasure.Seqs.Count() > 0 && erasure.Seqs[len(erasure.Seqs)-1][1] > head.Seq-replayed {
				r.warn("Event %d of tenant %s erased steps that are newer than the backup. The ledger no longer knows them, so do not import their sessions again.", e.Seq, tenant)
			}
		}
		if err != nil {
			return err
		}
	}
	if beyond > head.Seq {
		r.warn("The archives reach event %d of tenant %s, and the replay ends at %d. They lack the next event, withhold its details, lack an erasure that they point to, or are of another history.", beyond, tenant, head.Seq)
	}
	return nil
}
