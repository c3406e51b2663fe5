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

func (s *Survey) timelines(ctx context.Context) ([]*runTimeline, error) {
	var list []*runTimeline
	byID, span := map[uint64]*runTimeline{}, format.Span{From: format.MaxSeq}
	for _, run := range s.picked.Runs() {
		byID[run.ID] = &runTimeline{Run: run, own: map[uint64]bool{}, entries: map[string][]record.Entry{}}
		list, span = append(list, byID[run.ID]), format.Span{From: min(span.From, run.Here.From), To: max(span.To, run.Here.To)}
	}
	if len(list) == 0 {
		return nil, nil
	}
	steps, size := maxSteps/len(list), maxBytes/len(list)
	calls := map[callKey][]*runTimeline{}
	for r, err := range s.Evidence.Scan(ctx, span) {
		if err != nil {
			return nil, err
		}
		t := byID[r.Run()]
		if t == nil || !r.IsStep() || len(t.own) == steps || t.size >= size {
			continue
		}
		t.own[r.Seq], t.size = true, t.size+len(r.Meta)
		t.keep(r, &t.Run)
		if r.Step == nil || r.Step.CallID == "" {
			continue
		}
		for _, session := range []string{t.Session, format.Attr[string](r.Attrs, "conversation")} {
			if key := (callKey{session, r.Step.CallID}); !slices.Contains(calls[key], t) {
				calls[key] = append(calls[key], t)
			}
		}
	}
	// A call's result or its approval may lie past the cut, or in another run.
	err := s.Evidence.Walk(ctx, func(r *evidence.Record, run *evidence.Run) error {
		if r.Step == nil || r.Step.CallID == "" {
			return nil
		}
		if picked := byID[run.ID]; picked != nil {
			run = &picked.Run // whose session is known, though it began earlier
		}
		for _, t := range calls[callKey{run.Session, r.Step.CallID}] {
			switch {
			case t.own[r.Seq], run.Session == "" && run.ID != t.ID:
			case t.borrowed >= 3*steps || t.size >= 3*size:
				t.Unjoined = true
			default:
				t.borrowed, t.size = t.borrowed+1, t.size+len(r.Meta)
				t.keep(r, run)
			}
		}
		return nil
	}, func(*evidence.Run) {})
	for _, t := range list {
		err = cmp.Or(err, t.join(ctx))
	}
	slices.Reverse(list)
	return list, err
}

// keep adds a step, behind an opening that tells the timeline its run's source.
func (t *runTimeline) keep(r *evidence.Record, run *evidence.Run) {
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
	t.Rows = slices.DeleteFunc(rows, func(row *timeline.Row) bool {
		return !slices.ContainsFunc(row.Seqs, func(seq uint64) bool { return t.own[seq] })
	})
	t.Shown, t.entries = uint64(len(t.own)), nil
	return err
}

// Events implements [timeline.Lister]. It has no earlier lists of tools, so none shows as changed.
func (t *runTimeline) Events(_ context.Context, f record.EventFilter) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) {
		for _, e := range t.entries[f.Session] {
			if f.Name == "" && cmp.Or(f.Action, e.Action) == e.Action && !yield(e, nil) {
				return
			}
		}
	}
}
