package sequence

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// A Capsule checks a run's steps against its seal, one step at a time.
type Capsule struct {
	// Seal is zero if the envelope holds none.
	Seal     format.Seal
	Withheld format.Ranges

	raw      jsontext.Value
	envelope format.Envelope
	sealErr  error
	suite    *merkle.Suite // nil if sealErr is not

	tree      merkle.Frontier
	last      format.Hash // the last leaf so far
	headFound bool        // whether the seal's head is among the leaves
	byReason  map[string]*stepFaults
}

// stepFaults is the first step that fails for some reason, and how many do.
type stepFaults struct {
	Finding
	count uint64
}

// NewCapsule starts on the steps of the seal in a canonical envelope.
func NewCapsule(envelope jsontext.Value) *Capsule {
	c := &Capsule{raw: envelope, byReason: map[string]*stepFaults{}}
	c.sealErr = c.readSeal()
	return c
}

func (c *Capsule) readSeal() (err error) {
	if err := format.DecodeMeta(c.raw, &c.envelope); err != nil {
		return err
	}
	c.Seal, err = c.envelope.Seal()
	if err != nil {
		return err
	}
	c.suite = merkle.SuiteNamed(c.Seal.Suite)
	if c.suite == nil {
		return fmt.Errorf("it names an unknown hash suite, %.40q", c.Seal.Suite)
	}
	c.tree = c.suite.Empty()
	return nil
}

// Add checks the next step. If it is withheld, disclosed stands in for it unless
// that is nil too.
func (c *Capsule) Add(s format.CapsuleStep, disclosed []byte) {
	if c.suite == nil {
		return
	}
	index := c.tree.Size()
	step := s.Step
	if step == nil {
		c.Withheld.Add(index)
		step = disclosed
	}
	if step != nil {
		c.checkStep(index, step, s.Leaf)
	}
	c.tree, _ = c.tree.Append(s.Leaf)
	c.last = s.Leaf
	if s.Leaf == c.Seal.Head {
		c.headFound = true
	}
}

func (c *Capsule) checkStep(index uint64, step []byte, leaf format.Hash) {
	if c.suite.Leaf(step) != leaf {
		c.failStep(index, LeafHashMismatch, "does not hash to its leaf under the seal's suite")
	}
	link, err := format.ParseStepLink(step)
	if err != nil {
		c.failStep(index, RunInvalid, "cannot be read: %v", err)
		return
	}
	if link.Run != c.Seal.Run {
		c.failStep(index, RunInvalid, "is of run %d", link.Run)
	}
	if link.Index != index || link.Prev != c.last {
		c.failStep(index, ChainBreak, "does not follow the step before it: its own index is %d", link.Index)
	}
}

// failStep counts a step that fails, and describes it if it is the first to fail for that reason.
func (c *Capsule) failStep(index uint64, reason, detail string, args ...any) {
	if c.byReason[reason] == nil {
		text := fmt.Sprintf("step %d %s", index, fmt.Sprintf(detail, args...))
		c.byReason[reason] = &stepFaults{Finding: Finding{Reason: reason, Step: &index, Detail: text}}
	}
	c.byReason[reason].count++
}

// A findingList holds a capsule's findings in the order in which they are made.
type findingList []Finding

func (l *findingList) addf(reason, detail string, args ...any) {
	*l = append(*l, Finding{Reason: reason, Detail: fmt.Sprintf(detail, args...)})
}

// addSteps adds one finding for all the steps that fail for a reason, if any do.
func (l *findingList) addSteps(faults *stepFaults) {
	if faults == nil {
		return
	}
	f := faults.Finding
	if faults.count > 1 {
		f.Detail += fmt.Sprintf(" (and %d more)", faults.count-1)
	}
	*l = append(*l, f)
}

// Finish returns all that is wrong with the steps and the seal, which the log is
// said to hold as e, and the pinned seal keys that signed. The first finding
// names the simplest change that explains the rest.
func (c *Capsule) Finish(config Config, e *format.Event) (findings []Finding, sealKeys []format.PublicKey) {
	var list findingList
	if c.sealErr != nil {
		list.addf(RunInvalid, "the seal cannot be read: %v", c.sealErr)
	} else {
		c.compareStepsWithSeal(&list)
	}
	sealKeys, fault := config.checkEnvelope(&c.envelope, config.PinnedKey(e.Seq))
	if fault.Found() {
		list.addf(fault.Reason, "%s", fault.Detail)
	}
	c.compareSealWithEvent(&list, config, e)
	for i, f := range list {
		if f.Step != nil {
			list[i].Event = keep(Landmark{Seq: e.Seq, OccurredAt: e.OccurredAt, Session: c.Seal.Session})
		}
	}
	return list, sealKeys
}

func (c *Capsule) compareStepsWithSeal(list *findingList) {
	list.addSteps(c.byReason[LeafHashMismatch])
	list.addSteps(c.byReason[RunInvalid])
	if !c.headFound {
		list.addf(ChainHeadMismatch, "the last step that the seal names is not here")
	}
	if c.Seal.Count != c.tree.Size() {
		list.addf(EventCountMismatch, "the seal counts %d steps, and the capsule has %d", c.Seal.Count, c.tree.Size())
	}
	list.addSteps(c.byReason[ChainBreak])
	goesPastHead := c.headFound && c.last != c.Seal.Head
	if goesPastHead && c.byReason[ChainBreak] == nil {
		list.addf(ChainBreak, "steps follow the last one that the seal names")
	}
	if c.Seal.Root != c.tree.Root() {
		list.addf(RootMismatch, "the seal's root is not that of these steps")
	}
}

func (c *Capsule) compareSealWithEvent(list *findingList, config Config, e *format.Event) {
	seal := c.Seal
	logged := c.isLoggedAs(e)
	ofOtherRun := c.sealErr == nil && e.Run() != seal.Run
	if !logged || ofOtherRun {
		list.addf(InclusionInvalid, "event %d, which the log's proof is for, is not this seal", e.Seq)
	}
	if c.sealErr != nil {
		return
	}
	if fault := config.CheckOrigin(seal.Origin); fault.Found() {
		list.addf(fault.Reason, "the seal: %s", fault.Detail)
	}
	// A run's id is the seq of its opening, and each of its steps is an event between that and the seal.
	fitsBeforeSeal := seal.Previous < seal.Run && seal.Run < e.Seq && seal.Count < e.Seq-seal.Run
	if logged && !fitsBeforeSeal {
		list.addf(RunInvalid, "run %d cannot have had its opening and %d steps before event %d", seal.Run, seal.Count, e.Seq)
	}
}

// isLoggedAs reports whether e is a run.seal that holds this very envelope.
func (c *Capsule) isLoggedAs(e *format.Event) bool {
	if e.Action != format.ActionRunSeal || e.TargetKind != "run" {
		return false
	}
	return bytes.Equal(format.EnvelopeOf(e.Meta), c.raw) && e.PayloadHash == sha256.Sum256(c.envelope.Payload)
}
