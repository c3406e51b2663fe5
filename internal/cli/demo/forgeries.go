package demo

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"slices"
	"time"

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
	{name: "rewrite a model's output", reason: sequence.LeafHashMismatch, ofCapsule: func(c *forgedCapsule) {
		c.Steps[c.reply].Step = format.Encode(c.falseReply())
	}},
	{name: "downgrade the hash suite", reason: sequence.LeafHashMismatch, ofCapsule: func(c *forgedCapsule) {
		other := slices.IndexFunc(merkle.Suites, func(s *merkle.Suite) bool { return s != c.suite })
		c.seal.Suite = merkle.Suites[other].Name
		c.restate()
	}},
	{name: "delete a step", reason: sequence.EventCountMismatch, ofCapsule: func(c *forgedCapsule) {
		c.Steps = slices.Delete(c.Steps, c.reply, c.reply+1)
	}},
	{name: "insert a step", reason: sequence.EventCountMismatch, ofCapsule: func(c *forgedCapsule) {
		step := format.Encode(c.falseReply())
		c.Steps = slices.Insert(c.Steps, c.reply, format.CapsuleStep{Leaf: c.suite.Leaf(step), Step: step})
	}},
	{name: "reorder steps", reason: sequence.ChainBreak, ofCapsule: func(c *forgedCapsule) {
		c.Steps[0], c.Steps[1] = c.Steps[1], c.Steps[0]
	}},
	{name: "cut the end off the run", reason: sequence.ChainHeadMismatch, ofCapsule: func(c *forgedCapsule) {
		c.Steps = c.Steps[:len(c.Steps)-1]
	}},
	{name: "present it under another key", reason: sequence.SignatureInvalid, ofCapsule: func(c *forgedCapsule) {
		c.Envelope = format.Encode(c.seal.Sign(strangerKey()))
	}},
	{name: "rebuild the run and its root", reason: sequence.SignatureInvalid, ofCapsule: func(c *forgedCapsule) {
		c.steps[c.reply] = c.falseReply()
		run := newForgedRun(c.seal.Run, c.suite)
		for i, step := range c.steps {
			c.Steps[i].Step, c.Steps[i].Leaf = run.add(step)
		}
		c.seal = run.seal(c.seal)
		c.restate()
	}},
	{name: "attach another run's log proof", reason: sequence.InclusionInvalid, ofCapsule: func(c *forgedCapsule) {
		c.Log = c.other.Log
	}},
	{name: "rebuild the log with the run dropped", reason: sequence.LogInconsistent, ofLog: func(events []*format.Event, run uint64) []*format.Event {
		return slices.DeleteFunc(events, func(e *format.Event) bool { return e.InRun() && e.Run() == run })
	}},
	{name: "rebuild the log with the run backdated", reason: sequence.LogInconsistent, ofLog: func(events []*format.Event, run uint64) []*format.Event {
		// What came before the run moves with it, so that time never goes back.
		for _, e := range events {
			at, _ := format.ParseTimestamp(e.OccurredAt) // the ledger wrote it
			if e.OccurredAt = format.Timestamp(at.Add(-30 * 24 * time.Hour)); e.Action == format.ActionRunSeal && e.Run() == run {
				break
			}
		}
		return events
	}},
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
	if c.Capsule, err = s.capsule(s.run, ""); err != nil {
		return nil, err
	}
	if c.other, err = s.capsule(s.otherRun, ""); err != nil {
		return nil, err
	}
	c.steps = make([]format.Step, len(c.Steps))
	for i, step := range c.Steps {
		err = errors.Join(err, format.Decode(step.Step, &c.steps[i]))
	}
	if err = errors.Join(err, format.Decode(c.Envelope, &c.envelope)); err == nil {
		c.seal, err = c.envelope.Seal()
	}
	c.suite = merkle.SuiteNamed(c.seal.Suite)
	c.reply = slices.IndexFunc(c.steps, func(step format.Step) bool { return step.Kind == "llm_call" })
	return c, err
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

// A forgedRun chains steps as the recorder would have.
type forgedRun struct {
	id    uint64
	suite *merkle.Suite
	tree  merkle.Frontier
	head  format.Hash
}

func newForgedRun(id uint64, suite *merkle.Suite) *forgedRun {
	return &forgedRun{id: id, suite: suite, tree: suite.Empty()}
}

func (r *forgedRun) add(step format.Step) (text []byte, leaf format.Hash) {
	step.Run, step.Index, step.Prev = r.id, r.tree.Size(), r.head
	text = format.Encode(step)
	r.head = r.suite.Leaf(text)
	r.tree, _ = r.tree.Append(r.head)
	return text, r.head
}

func (r *forgedRun) seal(s format.Seal) format.Seal {
	s.Run, s.Count, s.Head, s.Root = r.id, r.tree.Size(), r.head, r.tree.Root()
	return s
}
