package sequence

import (
	"crypto/sha256"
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
	breaks      int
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

// lose notes that events before seq are missing or damaged. That has been
// reported, and must not be reported again for each run that it cuts.
func (rs *runs) lose(seq uint64) {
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

// forget drops what is known of the run's steps.
func (r *run) forget() {
	r.seen, r.head, r.length = 0, nil, nil
	for suite := range r.trees {
		r.trees[suite] = suite.Empty()
	}
}

func (c *Checker) checkRunEvent(in *inspection) {
	e := in.event
	id := e.Run()
	if e.Action == format.ActionRunOpen {
		c.report(e.Seq, c.openRun(e))
		return
	}
	r := c.runs.byID[id]
	if r == nil && id != 0 && id < c.runs.unseenBelow {
		r = c.newRun(id, merkle.Suites...)
		c.summary.PartialRuns++
	}
	if r == nil || r.sealed {
		c.report(e.Seq, faultf(RunInvalid, "%.80q is not an open run: it was never opened, or is already sealed", e.TargetKind+" "+e.TargetID))
		return
	}
	if r.breaks != c.runs.breaks {
		r.forget()
		r.breaks = c.runs.breaks
	}
	if e.Action != format.ActionRunSeal {
		c.report(e.Seq, r.addStep(in))
		return
	}
	for _, fault := range c.sealFaults(r, in) {
		c.report(e.Seq, fault)
	}
	r.sealed, r.trees = true, nil
	if r.opened != nil {
		c.summary.SealedRuns++
	}
	if id >= c.runs.unseenBelow {
		delete(c.runs.byID, id)
	}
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
	r.opened, r.head, r.length = &meta, new(format.Hash), new(uint64)
	if e.Run() != e.Seq || e.PayloadHash != (format.Hash{}) || meta.Previous >= e.Seq {
		return Fault{RunInvalid, "a run's opening has its own seq as the run id, no payload, and continues only an earlier run"}
	}
	return Fault{}
}

// addStep checks a step, and goes on from the leaf and index that it states.
func (r *run) addStep(in *inspection) (fault Fault) {
	e := in.event
	if in.hasStep {
		fault = r.stepFault(in)
	}
	if in.hasStep && in.metaErr == nil {
		r.length = new(in.step.Index)
	}
	if _, possible := r.trees[in.stepSuite]; possible && len(r.trees) > 1 {
		r.trees = map[*merkle.Suite]merkle.Frontier{in.stepSuite: r.trees[in.stepSuite]}
	}
	for suite, tree := range r.trees {
		r.trees[suite], _ = tree.Append(e.PayloadHash)
	}
	r.seen, r.head = r.seen+1, new(e.PayloadHash)
	if r.length != nil {
		*r.length++
	}
	return fault
}

func (r *run) stepFault(in *inspection) Fault {
	e, step := in.event, in.step
	_, possible := r.trees[in.stepSuite]
	switch {
	case !possible:
		return Fault{LeafHashMismatch, "the step does not hash to its leaf under the run's suite"}
	case in.metaErr != nil:
		return faultf(RunInvalid, "the step cannot be read: %v", in.metaErr)
	case step.Run != e.Run() || step.Kind != strings.TrimPrefix(e.Action, format.RunPrefix):
		return faultf(RunInvalid, "the step says it is a %.40q of run %d, and its event does not", step.Kind, step.Run)
	case r.length != nil && step.Index != *r.length, step.Index < r.seen:
		return faultf(ChainBreak, "the step's index, %d, is not its place in the run", step.Index)
	case r.head != nil && step.Prev != *r.head, step.Index == 0 && step.Prev != format.Hash{}:
		return Fault{ChainBreak, "the step's prev is not the leaf of the step before"}
	}
	return Fault{}
}

// sealFaults checks a seal against the run's steps, as far as they were seen.
func (c *Checker) sealFaults(r *run, in *inspection) []Fault {
	e := in.event
	seal, err := in.envelope.Seal()
	if in.metaErr != nil {
		err = in.metaErr
	}
	if err != nil {
		return []Fault{faultf(RunInvalid, "the seal cannot be read: %v", err)}
	}
	faults := []Fault{c.config.CheckOrigin(seal.Origin), in.envelopeFault}
	fail := func(failed bool, reason, detail string, args ...any) {
		if failed {
			faults = append(faults, faultf(reason, detail, args...))
		}
	}
	tree, possible := r.trees[merkle.SuiteNamed(seal.Suite)]
	fail(sha256.Sum256(in.envelope.Payload) != e.PayloadHash, RunInvalid, "payload_hash is not the hash of the seal")
	fail(seal.Run != e.Run() || !possible || r.opened != nil && *r.opened != seal.RunMeta,
		RunInvalid, "the seal's run, suite, session or source is not this run's")
	fail(seal.Count == 0, RunInvalid, "the run has no step")
	fail(r.length != nil && seal.Count != *r.length || seal.Count < r.seen,
		EventCountMismatch, "the seal counts %d steps, and the run has another number", seal.Count)
	fail(r.head != nil && seal.Head != *r.head, ChainHeadMismatch, "the seal's head is not the run's last step")
	fail(possible && seal.Count == r.seen && r.seen > 0 && seal.Root != tree.Root(),
		RootMismatch, "the seal's root is not that of the run's steps")
	return faults
}

// checkEnvelope requires the event key's signature, and that of each pinned seal
// key which the envelope names. It returns those seal keys that are not revoked.
func (c Config) checkEnvelope(envelope *format.Envelope, eventKey format.PublicKey) (sealKeys []format.PublicKey, f Fault) {
	switch {
	case c.Trust == nil:
		return nil, Fault{}
	case eventKey.IsZero():
		return nil, Fault{SignatureInvalid, "the trust file has no key that is valid at the seal's seq"}
	case !envelope.SignedBy(eventKey):
		return nil, faultf(SignatureInvalid, "the seal is not signed by key %s, which is valid at its seq", eventKey.ID())
	}
	for _, pinned := range c.Trust.SealKeys {
		if !envelope.Names(pinned.Key) {
			continue
		}
		if !envelope.SignedBy(pinned.Key) {
			return nil, faultf(SignatureInvalid, "the seal's signature by key %s is not valid", pinned.Key.ID())
		}
		if !c.Trust.Revokes(pinned.Key) {
			sealKeys = append(sealKeys, pinned.Key)
		}
	}
	return sealKeys, Fault{}
}
