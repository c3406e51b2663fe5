package report

import (
	"iter"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/present"
)

// This file keeps timelines short enough for the report to open at once.

// A budget is what is left of a share of the limits.
type budget struct{ lines, bytes int }

const (
	// The runs that are picked share these equally.
	maxLines = 20_000
	maxBytes = 16 << 20
	// The further sessions share these. They are cut into at least minFurtherShares, so that a lone one stays short.
	maxFurtherLines  = 5000
	maxFurtherBytes  = 4 << 20
	minFurtherShares = 25
	// around is how many rows before and after one to which a list leads are shown beyond any share.
	around = 2
)

func shareOfRun(picked int) budget {
	n := max(picked, 1)
	return budget{lines: maxLines / n, bytes: maxBytes / n}
}

func shareOfFurther(sessions int) budget {
	n := max(sessions, minFurtherShares)
	return budget{lines: maxFurtherLines / n, bytes: maxFurtherBytes / n}
}

// A cut chooses among a timeline's rows.
type cut struct {
	rows   []*present.Row
	folder string
	// order has the rows' places, with those first that need attention.
	order []int
	kept  map[int]line
}

// newCut starts with the rows that are sought, and those around them.
func newCut(rows []*present.Row, folder string) *cut {
	c := &cut{rows: rows, folder: folder, kept: map[int]line{}}
	var others []int
	for i, r := range rows {
		if r.NeedsAttention() {
			c.order = append(c.order, i)
		} else {
			others = append(others, i)
		}
		if !r.IsSought {
			continue
		}
		for j := max(i-around, 0); j <= min(i+around, len(rows)-1); j++ {
			c.kept[j] = lineOf(rows[j], folder)
		}
	}
	c.order = append(c.order, others...)
	return c
}

func (c *cut) keep(i int, within *budget) {
	if _, isKept := c.kept[i]; isKept || within.lines <= 0 || within.bytes <= 0 {
		return
	}
	l := lineOf(c.rows[i], c.folder)
	c.kept[i] = l
	within.lines--
	within.bytes -= l.size()
}

func (c *cut) spend(share budget) {
	for _, i := range c.order {
		c.keep(i, &share)
	}
}

// spendOnRuns has each run first spend its own share on rows that rest on it, so that a run late in a long session is shown.
func (c *cut) spendOnRuns(runs []evidence.Run, each budget, runOf map[uint64]uint64) {
	shares := map[uint64]*budget{}
	for _, run := range runs {
		shares[run.ID] = new(each)
	}
	for _, i := range c.order {
		for _, seq := range c.rows[i].Seqs {
			if share := shares[runOf[seq]]; share != nil {
				c.keep(i, share)
			}
		}
	}
	var left budget
	for _, share := range shares {
		left.lines += share.lines
		left.bytes += share.bytes
	}
	c.spend(left)
}

// lines yields the rows that are kept, in order, each with its line.
func (c *cut) lines() iter.Seq2[*present.Row, timelineLine] {
	places := slices.Sorted(maps.Keys(c.kept))
	var rows []*present.Row
	for _, i := range places {
		rows = append(rows, c.rows[i])
	}
	present.MarkStarts(rows)
	return func(yield func(*present.Row, timelineLine) bool) {
		next := 0
		for _, i := range places {
			l := placed(c.kept[i], c.rows[i])
			l.Skipped = uint64(i - next)
			next = i + 1
			if !yield(c.rows[i], l) {
				return
			}
		}
	}
}

func placed(l line, r *present.Row) timelineLine {
	shown := timelineLine{line: l, Look: r.Look(), Indent: r.Indent(), StartsDay: r.StartsDay, StartsAgent: assess.Short(r.StartsAgent)}
	shown.Level = l.Outcome.Level
	if r.Call != nil && hasDecision(r.Call, isDenial) {
		shown.Level = present.Bad // also if it ran
	}
	for _, f := range r.Findings {
		shown.Findings = append(shown.Findings, mark{Rule: f.Rule, Severity: f.Severity})
	}
	return shown
}
