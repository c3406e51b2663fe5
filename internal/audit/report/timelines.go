package report

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// The runs that have a timeline share these limits equally, so that the report opens at once.
const (
	// MaxRuns is how many runs can have a timeline.
	MaxRuns  = 1000
	maxSteps = 20_000
	maxBytes = 16 << 20
)

// A runTimeline is the start of a run, with what other runs saw of its calls.
type runTimeline struct {
	evidence.Run
	Rows []*timeline.Row
	// Shown counts the steps that the rows rest on.
	Shown uint64
	// Unjoined is set if some that other runs saw did not fit.
	Unjoined bool

	own      map[uint64]bool           // by seq
	entries  map[string][]record.Entry // by session
	size     int
	borrowed int
}

// A callKey names a call within a session.
type callKey struct{ session, id string }

// A gathering collects the steps of all timelines, in two passes.
type gathering struct {
	byID map[uint64]*runTimeline
	// byCall has the timelines that show each call.
	byCall map[callKey][]*runTimeline
	// Each timeline has this share of the limits for its own steps.
	steps, bytes int
}

// borrowFactor is how many such shares a timeline may fill with what is joined to its calls.
const borrowFactor = 3

// timelines returns those of the runs that were picked, newest first.
func (s *Survey) timelines(ctx context.Context) ([]*runTimeline, error) {
	runs := s.picked.Runs()
	if len(runs) == 0 {
		return nil, nil
	}
	g := &gathering{
		byID:   map[uint64]*runTimeline{},
		byCall: map[callKey][]*runTimeline{},
		steps:  maxSteps / len(runs),
		bytes:  maxBytes / len(runs),
	}
	var list []*runTimeline
	span := format.Span{From: format.MaxSeq}
	for _, run := range runs {
		t := &runTimeline{Run: run, own: map[uint64]bool{}, entries: map[string][]record.Entry{}}
		g.byID[run.ID] = t
		list = append(list, t)
		span.From = min(span.From, run.Here.From)
		span.To = max(span.To, run.Here.To)
	}
	for r, err := range s.Evidence.Scan(ctx, span) {
		if err != nil {
			return nil, err
		}
		g.takeOwn(r)
	}
	if err := s.Evidence.Walk(ctx, g.borrow, func(*evidence.Run) {}); err != nil {
		return nil, err
	}
	for _, t := range list {
		if err := t.join(ctx); err != nil {
			return nil, err
		}
	}
	slices.Reverse(list)
	return list, nil
}

// takeOwn gives a step to the timeline of its run, while that has room.
func (g *gathering) takeOwn(r *evidence.Record) {
	t := g.byID[r.Run()]
	if t == nil || !r.IsStep() {
		return
	}
	if len(t.own) == g.steps || t.size >= g.bytes {
		return
	}
	t.own[r.Seq] = true
	t.keep(r, &t.Run)
	if r.Step == nil || r.Step.CallID == "" {
		return
	}
	for _, session := range []string{t.Session, format.Attr[string](r.Attrs, "conversation")} {
		key := callKey{session, r.Step.CallID}
		if !slices.Contains(g.byCall[key], t) {
			g.byCall[key] = append(g.byCall[key], t)
		}
	}
}

// borrow gives a step to each timeline that shows its call. A call's result or its approval may lie
// past the cut, or in another run.
func (g *gathering) borrow(r *evidence.Record, run *evidence.Run) error {
	if r.Step == nil || r.Step.CallID == "" {
		return nil
	}
	if picked := g.byID[run.ID]; picked != nil {
		run = &picked.Run // whose session is known, though it began earlier
	}
	for _, t := range g.byCall[callKey{run.Session, r.Step.CallID}] {
		isUnrelated := run.Session == "" && run.ID != t.ID
		if t.own[r.Seq] || isUnrelated {
			continue
		}
		if t.borrowed >= borrowFactor*g.steps || t.size >= borrowFactor*g.bytes {
			t.Unjoined = true
			continue
		}
		t.borrowed++
		t.keep(r, run)
	}
	return nil
}

// keep adds a step, behind an opening that tells the timeline its run's source.
func (t *runTimeline) keep(r *evidence.Record, run *evidence.Run) {
	t.size += len(r.Meta)
	entries := t.entries[run.Session]
	if len(entries) == 0 || entries[len(entries)-1].TargetID != r.TargetID {
		opening := record.Entry{Action: format.ActionRunOpen, TargetID: r.TargetID, Meta: format.Encode(format.RunMeta{Source: run.Source})}
		entries = append(entries, opening)
	}
	t.entries[run.Session] = append(entries, r.Entry())
}

func (t *runTimeline) join(ctx context.Context) error {
	for _, entries := range t.entries {
		slices.SortStableFunc(entries, func(a, b record.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	}
	rows, err := timeline.Of(ctx, t, t.Session)
	if err != nil {
		return err
	}
	t.Rows = slices.DeleteFunc(rows, func(row *timeline.Row) bool {
		return !slices.ContainsFunc(row.Seqs, func(seq uint64) bool { return t.own[seq] })
	})
	t.Shown = uint64(len(t.own))
	t.entries = nil
	return nil
}

// Events implements [timeline.Lister]. It has no earlier lists of tools, so none shows as changed.
func (t *runTimeline) Events(_ context.Context, f record.EventFilter) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) {
		for _, e := range t.entries[f.Session] {
			selected := f.Name == "" && (f.Action == "" || f.Action == e.Action)
			if selected && !yield(e, nil) {
				return
			}
		}
	}
}
