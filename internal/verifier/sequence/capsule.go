package sequence

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"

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
	last      format.Hash
	headFound bool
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
	if c.sealErr = format.DecodeMeta(envelope, &c.envelope); c.sealErr == nil {
		c.Seal, c.sealErr = c.envelope.Seal()
	}
	if c.suite = merkle.SuiteNamed(c.Seal.Suite); c.suite != nil {
		c.tree = c.suite.Empty()
	} else if c.sealErr == nil {
		c.sealErr = fmt.Errorf("it names an unknown hash suite, %.40q", c.Seal.Suite)
	}
	return c
}

// Add checks the next step. If it is withheld, disclosed stands in for it unless
// that is nil too.
func (c *Capsule) Add(s format.CapsuleStep, disclosed []byte) {
	if c.suite == nil {
		return
	}
	index := c.tree.Size()
	fail := func(failed bool, reason, detail string, args ...any) {
		if failed && c.byReason[reason] == nil {
			detail = fmt.Sprintf("step %d ", index) + fmt.Sprintf(detail, args...)
			c.byReason[reason] = &stepFaults{Finding: Finding{Reason: reason, Step: &index, Detail: detail}}
		}
		if failed {
			c.byReason[reason].count++
		}
	}
	if s.Step == nil {
		c.Withheld.Add(index)
		s.Step = disclosed
	}
	if s.Step != nil {
		fail(c.suite.Leaf(s.Step) != s.Leaf, LeafHashMismatch, "does not hash to its leaf under the seal's suite")
		link, err := format.ParseStepLink(s.Step)
		fail(err != nil, RunInvalid, "cannot be read: %v", err)
		fail(err == nil && link.Run != c.Seal.Run, RunInvalid, "is of run %d", link.Run)
		fail(err == nil && (link.Index != index || link.Prev != c.last), ChainBreak, "does not follow the step before it: its own index is %d", link.Index)
	}
	c.tree, _ = c.tree.Append(s.Leaf)
	c.last, c.headFound = s.Leaf, c.headFound || s.Leaf == c.Seal.Head
}

// Finish returns all that is wrong with the steps and the seal, which the log is
// said to hold as e, and the pinned seal keys that signed. The first finding
// names the simplest change that explains the rest.
func (c *Capsule) Finish(config Config, e *format.Event) (findings []Finding, sealKeys []format.PublicKey) {
	fail := func(failed bool, reason, detail string, args ...any) {
		if failed {
			findings = append(findings, Finding{Reason: reason, Detail: fmt.Sprintf(detail, args...)})
		}
	}
	failSteps := func(reasons ...string) {
		for _, reason := range reasons {
			if f := c.byReason[reason]; f != nil {
				if f.count > 1 {
					f.Detail += fmt.Sprintf(" (and %d more)", f.count-1)
				}
				findings = append(findings, f.Finding)
			}
		}
	}
	seal, steps := c.Seal, c.tree.Size()
	fail(c.sealErr != nil, RunInvalid, "the seal cannot be read: %v", c.sealErr)
	if c.sealErr == nil {
		failSteps(LeafHashMismatch, RunInvalid)
		fail(!c.headFound, ChainHeadMismatch, "the last step that the seal names is not here")
		fail(seal.Count != steps, EventCountMismatch, "the seal counts %d steps, and the capsule has %d", seal.Count, steps)
		failSteps(ChainBreak)
		fail(c.headFound && c.last != seal.Head && c.byReason[ChainBreak] == nil, ChainBreak, "steps follow the last one that the seal names")
		fail(seal.Root != c.tree.Root(), RootMismatch, "the seal's root is not that of these steps")
	}
	sealKeys, fault := config.checkEnvelope(&c.envelope, config.PinnedKey(e.Seq))
	fail(fault.Reason != "", fault.Reason, "%s", fault.Detail)

	logged := e.Action == format.ActionRunSeal && e.TargetKind == "run" &&
		bytes.Equal(format.EnvelopeOf(e.Meta), c.raw) && e.PayloadHash == sha256.Sum256(c.envelope.Payload)
	fail(!logged || c.sealErr == nil && e.Run() != seal.Run, InclusionInvalid, "event %d, which the log's proof is for, is not this seal", e.Seq)
	if c.sealErr == nil {
		fault = config.CheckOrigin(seal.Origin)
		fail(fault.Reason != "", fault.Reason, "the seal: %s", fault.Detail)
		possible := seal.Previous < seal.Run && seal.Run < e.Seq && seal.Count < e.Seq-seal.Run
		fail(logged && !possible, RunInvalid, "run %d cannot have had its opening and %d steps before event %d", seal.Run, seal.Count, e.Seq)
	}
	return findings, sealKeys
}

// CheckAlone checks one event without its neighbours.
func CheckAlone(config Config, e *format.Event) []Finding {
	var findings Findings
	config.From = e.Seq
	checker := New(config, &findings)
	for range checker.Events(slices.Values([]*format.Event{e})) {
		continue
	}
	return findings.List()
}
