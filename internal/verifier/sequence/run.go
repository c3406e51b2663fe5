package sequence

import (
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// runs holds the runs that are pending. A run that is opened and sealed in the
// range is forgotten at its seal: any later event of it finds no run.
type runs struct {
	byID map[uint64]*run
	// unseenBelow is where the unbroken part of the range starts. A run with a
	// lower id may have had events that the checker did not see.
	unseenBelow uint64
	breaks      int // how often the range has been broken
}

type run struct {
	opened *format.RunMeta // nil if the opening was not seen
	sealed bool
	breaks int // runs.breaks when this was last brought up to date

	// These describe the steps seen since the start of the range, or since the
	// last break. trees has one entry for each suite that the run may have.
	trees  map[*merkle.Suite]merkle.Frontier
	seen   uint64
	head   *format.Hash // the last leaf, or zeros before the first step; nil if unknown
	length *uint64      // the number of steps so far; nil if unknown
}

// breakBefore notes that events before seq are missing or damaged. That has been
// reported, and must not be reported again for each run that it cuts.
func (rs *runs) breakBefore(seq uint64) {
	rs.unseenBelow = max(rs.unseenBelow, seq)
	rs.breaks++
}

func (rs *runs) stillOpen() (n uint64) {
	for _, r := range rs.byID {
		if r.opened != nil && !r.sealed {
			n++
		}
	}
	return n
}

// forgetSteps drops what is known of the run's steps.
func (r *run) forgetSteps() {
	r.seen = 0
	r.head = nil
	r.length = nil
	for suite := range r.trees {
		r.trees[suite] = suite.Empty()
	}
}

func (c *Checker) checkRunEvent(in *inspection) {
	e := in.event
	if e.Action == format.ActionRunOpen {
		c.report(e.Seq, c.openRun(e))
		return
	}
	r := c.runToContinue(e.Run())
	if r == nil {
		target := e.TargetKind + " " + e.TargetID
		c.report(e.Seq, faultf(RunInvalid, "%.80q is not an open run: it was never opened, or is already sealed", target))
		return
	}
	if e.Action == format.ActionRunSeal {
		c.sealRun(r, in)
		return
	}
	c.report(e.Seq, r.addStep(in))
}

// runToContinue returns the run with this id, or nil if that cannot be open.
func (c *Checker) runToContinue(id uint64) *run {
	r := c.runs.byID[id]
	openedUnseen := id != 0 && id < c.runs.unseenBelow
	if r == nil && openedUnseen {
		r = c.newRun(id, merkle.Suites...)
		c.summary.PartialRuns++
	}
	if r == nil || r.sealed {
		return nil
	}
	if r.breaks != c.runs.breaks {
		r.forgetSteps()
		r.breaks = c.runs.breaks
	}
	return r
}

func (c *Checker) newRun(id uint64, suites ...*merkle.Suite) *run {
	r := &run{breaks: c.runs.breaks, trees: map[*merkle.Suite]merkle.Frontier{}}
	for _, suite := range suites {
		r.trees[suite] = suite.Empty()
	}
	c.runs.byID[id] = r
	return r
}

func (c *Checker) openRun(e *format.Event) Fault {
	var meta format.RunMeta
	err := format.DecodeMeta(e.Meta, &meta)
	suite := merkle.SuiteNamed(meta.Suite)
	if err != nil || suite == nil {
		c.newRun(e.Seq, merkle.Suites...)
		return faultf(RunInvalid, "the run's opening is malformed, or names an unknown hash suite (%.40q)", meta.Suite)
	}
	r := c.newRun(e.Seq, suite)
	r.opened = &meta
	r.head = new(format.Hash)
	r.length = new(uint64)
	wellFormed := e.Run() == e.Seq && e.PayloadHash == format.Hash{} && meta.Previous < e.Seq
	if !wellFormed {
		return Fault{RunInvalid, "a run's opening has its own seq as the run id, no payload, and continues only an earlier run"}
	}
	return Fault{}
}

// addStep checks a step, and goes on from the leaf and index that it states.
func (r *run) addStep(in *inspection) (fault Fault) {
	leaf := in.event.PayloadHash
	if in.hasStep {
		fault = r.stepFault(in)
		if in.metaErr == nil {
			r.length = new(in.step.Index)
		}
	}
	// A run whose opening was not seen may have any suite, until a step shows which.
	if tree, possible := r.trees[in.stepSuite]; possible && len(r.trees) > 1 {
		r.trees = map[*merkle.Suite]merkle.Frontier{in.stepSuite: tree}
	}
	for suite, tree := range r.trees {
		r.trees[suite], _ = tree.Append(leaf)
	}
	r.seen++
	r.head = &leaf
	if r.length != nil {
		*r.length++
	}
	return fault
}

func (r *run) stepFault(in *inspection) Fault {
	e, step := in.event, in.step
	_, hashesToLeaf := r.trees[in.stepSuite]
	switch {
	case !hashesToLeaf:
		return Fault{LeafHashMismatch, "the step does not hash to its leaf under the run's suite"}
	case in.metaErr != nil:
		return faultf(RunInvalid, "the step cannot be read: %v", in.metaErr)
	case step.Run != e.Run() || step.Kind != strings.TrimPrefix(e.Action, format.RunPrefix):
		return faultf(RunInvalid, "the step says it is a %.40q of run %d, and its event does not", step.Kind, step.Run)
	case !r.mayHaveLength(step.Index):
		return faultf(ChainBreak, "the step's index, %d, is not its place in the run", step.Index)
	case !r.mayHaveHead(step.Prev), step.Index == 0 && step.Prev != format.Hash{}:
		return Fault{ChainBreak, "the step's prev is not the leaf of the step before"}
	}
	return Fault{}
}

// mayHaveLength reports whether the run can have n steps so far, by all that is known of it.
func (r *run) mayHaveLength(n uint64) bool {
	if r.length != nil && n != *r.length {
		return false
	}
	return n >= r.seen
}

// mayHaveHead reports whether this can be the run's last leaf so far.
func (r *run) mayHaveHead(leaf format.Hash) bool { return r.head == nil || leaf == *r.head }
