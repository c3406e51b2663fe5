package demo

import (
	"bytes"
	"crypto/ed25519"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/archive/forger"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// A forgery is an attempt to change the story of the disputed run. It has one of
// the two functions.
type forgery struct {
	name   string
	reason string // of the first finding
	// ofCapsule needs only the evidence.
	ofCapsule func(*forgedCapsule)
	// ofLog needs every key. It returns the events of another history.
	ofLog func(events []*format.Event, run uint64) []*format.Event
}

var forgeries = []forgery{
	{name: "rewrite a model's output", reason: sequence.LeafHashMismatch, ofCapsule: rewriteReply},
	{name: "downgrade the hash suite", reason: sequence.LeafHashMismatch, ofCapsule: changeSuite},
	{name: "delete a step", reason: sequence.EventCountMismatch, ofCapsule: deleteStep},
	{name: "insert a step", reason: sequence.EventCountMismatch, ofCapsule: insertStep},
	{name: "reorder steps", reason: sequence.ChainBreak, ofCapsule: swapSteps},
	{name: "cut the end off the run", reason: sequence.ChainHeadMismatch, ofCapsule: cutEnd},
	{name: "present it under another key", reason: sequence.SignatureInvalid, ofCapsule: signAsStranger},
	{name: "rebuild the run and its root", reason: sequence.SignatureInvalid, ofCapsule: rebuildRun},
	{name: "attach another run's log proof", reason: sequence.InclusionInvalid, ofCapsule: borrowProof},
	{name: "rebuild the log with the run dropped", reason: sequence.LogInconsistent, ofLog: dropRun},
	{name: "rebuild the log with the run backdated", reason: sequence.LogInconsistent, ofLog: backdateRun},
}

func rewriteReply(c *forgedCapsule) { c.Steps[c.reply].Step = format.Encode(c.falseReply()) }

func changeSuite(c *forgedCapsule) {
	other := slices.IndexFunc(merkle.Suites, func(s *merkle.Suite) bool { return s != c.suite })
	c.seal.Suite = merkle.Suites[other].Name
	c.restate()
}

func deleteStep(c *forgedCapsule) { c.Steps = slices.Delete(c.Steps, c.reply, c.reply+1) }

func insertStep(c *forgedCapsule) {
	step := format.Encode(c.falseReply())
	c.Steps = slices.Insert(c.Steps, c.reply, format.CapsuleStep{Leaf: c.suite.Leaf(step), Step: step})
}

func swapSteps(c *forgedCapsule) { c.Steps[0], c.Steps[1] = c.Steps[1], c.Steps[0] }

func cutEnd(c *forgedCapsule) { c.Steps = c.Steps[:len(c.Steps)-1] }

func signAsStranger(c *forgedCapsule) { c.Envelope = format.Encode(c.seal.Sign(strangerKey())) }

func rebuildRun(c *forgedCapsule) {
	c.steps[c.reply] = c.falseReply()
	run := forger.NewRun(c.seal.Run, c.suite)
	for i, step := range c.steps {
		c.Steps[i].Step = format.Encode(run.Link(step))
		c.Steps[i].Leaf = run.Append(c.Steps[i].Step)
	}
	c.seal = run.Seal(c.seal)
	c.restate()
}

func borrowProof(c *forgedCapsule) { c.Log = c.other.Log }

func dropRun(events []*format.Event, run uint64) []*format.Event {
	return slices.DeleteFunc(events, func(e *format.Event) bool { return e.InRun() && e.Run() == run })
}

// backdateRun also moves what came before the run, so that time never goes back.
func backdateRun(events []*format.Event, run uint64) []*format.Event {
	for _, e := range events {
		at, _ := format.ParseTimestamp(e.OccurredAt) // the ledger wrote it
		e.OccurredAt = format.Timestamp(at.Add(-30 * 24 * time.Hour))
		if e.Action == format.ActionRunSeal && e.Run() == run {
			break
		}
	}
	return events
}

// strangerKey is no variable, because every command would derive it at start-up.
func strangerKey() format.PrivateKey {
	return format.PrivateKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize)))
}

// try forges, and returns the verifier's report on the result.
func (s *stage) try(f forgery, opts verify.Options) (*verify.Report, error) {
	if f.ofLog != nil {
		return s.rewrite(func(events []*format.Event) []*format.Event { return f.ofLog(events, s.run) }, opts)
	}
	c, err := s.capsuleToForge()
	if err != nil {
		return nil, err
	}
	f.ofCapsule(c)
	return s.verifyCapsule(c.Capsule, opts)
}

// A forgedCapsule is the capsule of the disputed run, taken apart.
type forgedCapsule struct {
	format.Capsule
	envelope format.Envelope
	seal     format.Seal
	suite    *merkle.Suite
	steps    []format.Step
	reply    int            // the index of the model's first output
	other    format.Capsule // of another run
}

func (s *stage) capsuleToForge() (c *forgedCapsule, err error) {
	c = new(forgedCapsule)
	c.Capsule, err = s.capsule(s.run, "")
	if err != nil {
		return nil, err
	}
	c.other, err = s.capsule(s.otherRun, "")
	if err != nil {
		return nil, err
	}
	c.steps = make([]format.Step, len(c.Steps))
	for i, step := range c.Steps {
		if err := format.Decode(step.Step, &c.steps[i]); err != nil {
			return nil, err
		}
	}
	if err := format.Decode(c.Envelope, &c.envelope); err != nil {
		return nil, err
	}
	c.seal, err = c.envelope.Seal()
	if err != nil {
		return nil, err
	}
	c.suite = merkle.SuiteNamed(c.seal.Suite)
	c.reply = slices.IndexFunc(c.steps, func(step format.Step) bool { return step.Kind == "llm_call" })
	return c, nil
}

func (c *forgedCapsule) falseReply() format.Step {
	step := c.steps[c.reply]
	step.Content = map[string]format.Hash{"output": format.Commit(format.Hash{}, []byte("I will touch nothing."))}
	return step
}

// restate puts the changed seal under the signatures of the true one.
func (c *forgedCapsule) restate() {
	c.envelope.Payload = c.seal.Sign(strangerKey()).Payload
	c.Envelope = format.Encode(c.envelope)
}
