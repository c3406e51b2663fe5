package ledger

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A Scan passes stored events through the verifier's checks, and through those
// that only the database needs.
type Scan struct {
	sequence.Config // whose Tenant is set from the log
	To              uint64
	Start           merkle.Frontier // the log tree before Config.From
	// WholeMeta faults an event that has lost its meta to no recorded erasure.
	WholeMeta bool
	// Listings faults an event that listings would show under the wrong run or time.
	Listings bool
	// Misfiled, if set, gets each row whose nodes or listings are wrong, with the right ones, and
	// that is no finding. The row has not been judged yet.
	Misfiled func(*store.Row)
	// Visit is called for each event once it is judged, with the log tree up to it.
	Visit func(e *format.Event, tree merkle.Frontier) error
}

// Scan adds what it finds to findings. Events that are pruned, even meanwhile, give [record.ErrPruned] and no finding.
func (g Log) Scan(ctx context.Context, findings *sequence.Findings, s Scan) (sequence.Summary, error) {
	s.Tenant = g.Tenant
	checker := sequence.New(s.Config, findings)
	checker.Resume(s.Start)
	foundBefore := findings.Total()

	rows := rowReader{scan: &s}
	erasures := Erasures{Log: g}
	for e := range checker.Events(rows.read(ctx, g)) {
		if e.Meta == nil && s.WholeMeta {
			listed, err := erasures.List(ctx, e)
			if err != nil {
				return sequence.Summary{}, err
			}
			if !listed {
				findings.Add(metaMissing(e))
			}
		}
		tree, _ := checker.Tree()
		if err := s.Visit(e, tree); err != nil {
			return sequence.Summary{}, err
		}
	}
	if rows.err != nil {
		return sequence.Summary{}, rows.err
	}

	summary := checker.Finish()
	add := func(seq uint64, reason, detail string) {
		findings.Add(sequence.Finding{Reason: reason, Tenant: g.Tenant, Seq: seq, Detail: detail})
	}
	switch {
	case summary.ToSeq < s.To:
		add(summary.ToSeq+1, sequence.SeqGap, "the event is missing")
	case findings.Total() != foundBefore:
		// A changed event also spoils the nodes after it, which is no second finding.
	case rows.firstBadNodes != 0:
		add(rows.firstBadNodes, sequence.LogInconsistent, "the stored log tree is not that of the events")
	case rows.firstMislisted != 0:
		add(rows.firstMislisted, sequence.IndexMismatch, "the event is not listed under its own run and time")
	}
	return summary, nil
}

// A rowReader yields a scan's events, and checks what their rows hold beside them.
type rowReader struct {
	scan                          *Scan
	err                           error
	firstBadNodes, firstMislisted uint64
}

func (r *rowReader) read(ctx context.Context, g Log) iter.Seq[*format.Event] {
	return func(yield func(*format.Event) bool) {
		tree := r.scan.Start
		next := r.scan.From
		for row, err := range g.Events(ctx, store.Query{Span: format.Span{From: r.scan.From, To: r.scan.To}}) {
			if err != nil {
				r.err = err
				return
			}
			if row.Seq > next {
				r.err = g.unlessPruned(ctx, "event", next, nil)
			}
			if r.err != nil {
				return
			}
			next = row.Seq + 1
			var nodes []format.Hash
			tree, nodes = tree.Append(format.LogLeaf(row.Hash))
			r.check(row, nodes)
			if !yield(&row.Event) {
				return
			}
		}
		if next <= r.scan.To {
			r.err = g.unlessPruned(ctx, "event", next, nil)
		}
	}
}

func (r *rowReader) check(row *store.Row, nodes []format.Hash) {
	mends := r.scan.Misfiled != nil
	hasBadNodes := !slices.Equal(nodes, row.Nodes)
	isMislisted := (r.scan.Listings || mends) && row.Mislisted()
	switch {
	case mends && (hasBadNodes || isMislisted):
		r.scan.Misfiled(refiled(row, nodes))
	case hasBadNodes:
		r.firstBadNodes = cmp.Or(r.firstBadNodes, row.Seq)
	case isMislisted:
		r.firstMislisted = cmp.Or(r.firstMislisted, row.Seq)
	}
}

// refiled gives a row the nodes and the listing that it should have.
func refiled(row *store.Row, nodes []format.Hash) *store.Row {
	row.Nodes = nodes
	row.StepTime = store.StepTimeOf(&row.Event)
	return row
}

// Ticker returns a function that counts one event, and now and then reports.
func Ticker(progress func(done, total int64), total uint64) func() {
	var done uint64
	return func() {
		done++
		if progress != nil && (done%256 == 0 || done == total) {
			progress(int64(done), int64(total))
		}
	}
}
