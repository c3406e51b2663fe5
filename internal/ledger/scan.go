package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A scan passes stored events through the verifier's checks, and through those
// that only the database needs.
type scan struct {
	sequence.Config
	to    uint64
	start merkle.Frontier // the log tree before Config.From
	// wholeMeta faults an event that has lost its meta to no recorded erasure.
	wholeMeta bool
	// listings faults an event that listings would show under the wrong run or time.
	listings bool
	// misfiled, if set, gets each row whose nodes or listings are wrong, with the right ones, and
	// that is no finding. The row has not been judged yet.
	misfiled func(*store.Row)
	// visit is called for each event once it is judged, with the log tree up to it.
	visit func(e *format.Event, tree merkle.Frontier) error
}

func (l *Ledger) scan(ctx context.Context, s scan, findings *sequence.Findings) (sequence.Summary, error) {
	checker := sequence.New(s.Config, findings)
	checker.Resume(s.start)
	before := findings.Total()
	add := func(seq uint64, reason, detail string) {
		findings.Add(sequence.Finding{Reason: reason, Tenant: s.Tenant, Seq: seq, Detail: detail})
	}

	var readErr error
	var firstBadNodes, firstMislisted uint64
	rows := func(yield func(*format.Event) bool) {
		tree := s.start
		for row, err := range l.store.Events(ctx, s.Tenant, store.Query{Span: format.Span{From: s.From, To: s.to}}) {
			if readErr = err; err != nil {
				return
			}
			var nodes []format.Hash
			tree, nodes = tree.Append(format.LogLeaf(row.Hash))
			badNodes, mislisted := !slices.Equal(nodes, row.Nodes), (s.listings || s.misfiled != nil) && row.Mislisted()
			switch {
			case s.misfiled != nil && (badNodes || mislisted):
				row.Nodes, row.StepTime = nodes, store.StepTimeOf(&row.Event)
				s.misfiled(row)
			case badNodes:
				firstBadNodes = cmp.Or(firstBadNodes, row.Seq)
			case mislisted:
				firstMislisted = cmp.Or(firstMislisted, row.Seq)
			}
			if !yield(&row.Event) {
				return
			}
		}
	}
	erasures := erasureLookup{ledger: l}
	for e := range checker.Events(rows) {
		if e.Meta == nil && s.wholeMeta {
			if listed, err := erasures.lists(ctx, e); err != nil {
				return sequence.Summary{}, err
			} else if !listed {
				findings.Add(metaMissing(e))
			}
		}
		tree, _ := checker.Tree()
		if err := s.visit(e, tree); err != nil {
			return sequence.Summary{}, err
		}
	}
	if readErr != nil {
		return sequence.Summary{}, readErr
	}
	summary := checker.Finish()
	if summary.ToSeq < s.to {
		add(summary.ToSeq+1, sequence.SeqGap, "the event is missing")
	}
	// A changed event also spoils the nodes after it, which is no second finding.
	if firstBadNodes != 0 && findings.Total() == before {
		add(firstBadNodes, sequence.LogInconsistent, "the stored log tree is not that of the events")
	}
	if firstMislisted != 0 && findings.Total() == before {
		add(firstMislisted, sequence.IndexMismatch, "the event is not listed under its own run and time")
	}
	return summary, nil
}

// refusal turns a scan's first finding, if it has one, into an error.
func refusal(findings *sequence.Findings, outcome string) error {
	if findings.Total() == 0 {
		return nil
	}
	return damage(outcome, findings.List()[0])
}

func damage(outcome string, f sequence.Finding) error {
	return fmt.Errorf("%w, so %s: %s at event %d of tenant %s (%s)\nRun `deedlog check` to see all the damage, and restore the database from a backup",
		ErrDamaged, outcome, f.Reason, f.Seq, f.Tenant, f.Detail)
}

// An erasureLookup remembers the erasure that it read last.
type erasureLookup struct {
	ledger *Ledger
	seq    uint64
	listed []format.Ranges
}

// checkMeta refuses an event whose meta is neither as it was hashed nor erased.
func (el *erasureLookup) checkMeta(ctx context.Context, e *format.Event) error {
	const outcome = "no evidence is made"
	if e.ComputeHash() != e.Hash || e.Meta != nil && !jsontext.Value(e.Meta).IsValid() {
		return damage(outcome, hashMismatch(e))
	}
	if e.Meta != nil {
		return nil
	}
	listed, err := el.lists(ctx, e)
	if err == nil && !listed {
		err = damage(outcome, metaMissing(e))
	}
	return err
}

func hashMismatch(e *format.Event) sequence.Finding {
	return sequence.Finding{Reason: sequence.HashMismatch, Tenant: e.Tenant, Seq: e.Seq, Detail: "it is not as it was hashed"}
}

func metaMissing(e *format.Event) sequence.Finding {
	return sequence.Finding{Reason: sequence.MetaMissing, Tenant: e.Tenant, Seq: e.Seq, Detail: "its meta is gone, and no erasure is recorded for it"}
}

// lists reports whether a recorded erasure accounts for e's missing meta.
func (el *erasureLookup) lists(ctx context.Context, e *format.Event) (bool, error) {
	if e.ErasedBy <= e.Seq || format.KeepsMeta(e.Action) {
		return false, nil
	}
	if e.ErasedBy != el.seq {
		rows, err := el.read(ctx, e)
		if err != nil {
			return false, err
		}
		el.seq, el.listed = e.ErasedBy, nil
		for _, row := range rows {
			erasure, _ := format.ParseErasure(row.Meta) // a malformed one lists nothing
			el.listed = append(el.listed, erasure.Seqs)
		}
	}
	return slices.ContainsFunc(el.listed, func(seqs format.Ranges) bool { return seqs.Has(e.Seq) }), nil
}

func (el *erasureLookup) read(ctx context.Context, e *format.Event) (rows []*store.Row, err error) {
	l := el.ledger
	if e.ErasedBy == store.ErasedElsewhere {
		// No scan of this tenant comes to those events, so they are verified here.
		public, keysErr := l.keys.Read()
		if rows, err = l.store.RetiredErasures(ctx, e.Tenant); keysErr != nil {
			return nil, keysErr
		}
		return slices.DeleteFunc(rows, func(row *store.Row) bool { return !isOwn(public, row) }), err
	}
	for row, err := range l.store.Events(ctx, e.Tenant, store.Query{Span: format.Span{From: e.ErasedBy, To: e.ErasedBy}, Action: format.ActionErasure}) {
		return []*store.Row{row}, err
	}
	return nil, nil
}
