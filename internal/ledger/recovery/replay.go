package recovery

import (
	"cmp"
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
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
			n, err := r.replay(ctx, r.ledger.Log(tenant))
			if err != nil {
				return nil, err
			}
			replayed[tenant] += n
			moved = moved || n > 0
		}
	}
	for _, tenant := range tenants {
		if err := r.warnOfReplay(ctx, r.ledger.Log(tenant), replayed[tenant]); err != nil {
			return nil, err
		}
	}
	return replayed, nil
}

// replay puts back a tenant's events after its head, as far as the archives have them whole.
func (r *recovery) replay(ctx context.Context, log ledger.Log) (replayed uint64, err error) {
	segments := slices.Clone(r.segments[log.Tenant])
	for {
		head, err := log.Head(ctx)
		if err != nil {
			return 0, err
		}
		// No row can be taken back, so a first pass finds how far to go.
		w := walk{log: log, trust: &r.public.Trust, head: head, segments: segments}
		end, obstacle, err := w.run(ctx, func(*format.Event) error { return nil })
		if err != nil {
			return 0, err
		}
		if end > head.Seq {
			if err := r.putBack(ctx, w, end); err != nil {
				return 0, err
			}
			replayed += end - head.Seq
		}
		if obstacle == nil {
			return replayed, nil
		}
		// Another archive may have what that one lacks.
		segments = slices.DeleteFunc(segments, func(s *segment) bool { return s == obstacle })
	}
}

// A walk goes through the archived events that follow a log's head.
type walk struct {
	log      ledger.Log
	trust    *format.Trust
	head     store.Head
	segments []*segment
}

// run visits the events until one is faulty or withheld. end is the last at which every absent meta has
// its erasure, and obstacle is the segment because of which it is not later.
func (w walk) run(ctx context.Context, visit func(*format.Event) error) (end uint64, obstacle *segment, err error) {
	segments := following(w.segments, w.head.Seq)
	archived := segmentReader{segments: segments, after: w.head.Seq}
	// Each event is checked again, for a file may have changed, and to see that it is of this history.
	var findings sequence.Findings
	config := sequence.Config{Tenant: w.log.Tenant, Trust: w.trust, From: w.head.Seq + 1, Prev: &w.head.Hash, ChainOnly: true}
	checker := sequence.New(config, &findings)
	erasures := ledger.Erasures{Log: w.log}

	end = w.head.Seq
	var awaitedErasure uint64
	for e := range checker.Events(archived.events) {
		for segments[0].To < e.Seq && len(segments) > 1 {
			segments = segments[1:]
		}
		current := segments[0]
		isAccountedFor := e.Meta != nil || e.ErasedBy != 0
		switch {
		case e.ErasedBy == store.ErasedElsewhere:
			isAccountedFor, err = erasures.List(ctx, e)
			if err != nil {
				return end, current, err
			}
		case e.ErasedBy > awaitedErasure:
			awaitedErasure = e.ErasedBy
			obstacle = cmp.Or(obstacle, current)
		}
		if !isAccountedFor || findings.Total() > 0 {
			return end, current, nil
		}
		if e.Seq >= awaitedErasure {
			end = e.Seq
			obstacle = nil
		}
		if err := visit(e); err != nil {
			return end, nil, err
		}
	}
	return end, obstacle, archived.err
}

// putBack inserts the walk's events up to end.
func (r *recovery) putBack(ctx context.Context, w walk, end uint64) error {
	const batchSize = 1000
	if err := r.halt(ctx); err != nil {
		return err
	}
	var batch []*store.Row
	reached, _, err := w.run(ctx, func(e *format.Event) error {
		if e.Seq > end {
			return nil
		}
		batch = append(batch, &store.Row{Event: *e, StepTime: store.StepTimeOf(e)})
		if len(batch) < batchSize && e.Seq < end {
			return nil
		}
		if err := r.ledger.Store.Replay(ctx, w.log.Tenant, batch); err != nil {
			return err
		}
		batch = nil
		if r.opts.Progress != nil {
			r.opts.Progress(int64(e.Seq-w.head.Seq), int64(end-w.head.Seq))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if reached < end {
		return errArchiveChanged
	}
	return nil
}

// warnOfReplay names what was erased and could be seen or recorded again, and what the archives
// have beyond the replay's end.
func (r *recovery) warnOfReplay(ctx context.Context, log ledger.Log, replayed uint64) error {
	head, err := log.Head(ctx)
	if err != nil {
		return err
	}
	restored := head.Seq - replayed
	var archived uint64
	var pruned format.PruneMeta
	seen := map[uint64]bool{}
	for _, s := range r.segments[log.Tenant] {
		archived = max(archived, s.To)
		reader := segmentReader{segments: []*segment{s}, after: restored}
		for e := range reader.events {
			if e.Action == format.ActionErasure && !seen[e.Seq] {
				seen[e.Seq] = true
				r.warnOfErasure(e, restored, head.Seq)
			}
			var meta format.PruneMeta
			if e.Action == format.ActionPrune && format.DecodeMeta(e.Meta, &meta) == nil && meta.ToSeq > pruned.ToSeq {
				pruned = meta
			}
		}
		if reader.err != nil {
			return reader.err
		}
	}
	if pruned.ToSeq > head.Seq {
		r.warn("Events up to %d of tenant %s were pruned into %s. Give that archive too.", pruned.ToSeq, log.Tenant, pruned.Archive)
	}
	if archived > head.Seq {
		r.warn("The archives reach event %d of tenant %s, and the replay ends at %d. They lack the next event, withhold its details, "+
			"lack an erasure that they point to, or are of another history.", archived, log.Tenant, head.Seq)
	}
	return nil
}

func (r *recovery) warnOfErasure(e *format.Event, restored, head uint64) {
	erasure, _ := format.ParseErasure(e.Meta) // the verifier has parsed it
	seqs := erasure.Seqs
	switch {
	case e.Seq > head:
		r.warn("Event %d of tenant %s erased %s, and is not replayed. Erase again what the database has of those.",
			e.Seq, e.Tenant, seqs.Named("event"))
	case len(seqs) > 0 && seqs[len(seqs)-1][1] > restored:
		r.warn("Event %d of tenant %s erased steps that are newer than the backup. "+
			"The ledger no longer knows them, so do not import their sessions again.", e.Seq, e.Tenant)
	}
}
