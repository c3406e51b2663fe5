package forger

import (
	"crypto/sha256"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// Rewrite appends events of another history, and changes them so that they are sound here. Each gets the next
// seq, each run its new id and a new seal, and all are signed with key. A run must start with its opening.
//
// The events must not hold a checkpoint, which would be of the other history.
func (l *Log) Rewrite(events []*format.Event, key format.PrivateKey) error {
	runs := movedRuns{}
	for _, e := range events {
		l.link(e)
		if e.InRun() {
			if err := runs.fit(e, key); err != nil {
				return err
			}
		}
		l.Append(e, key.Sign)
	}
	return nil
}

// movedRuns holds runs by the ids that they had before.
type movedRuns map[uint64]*Run

// fit makes an event, which has its new seq, the next of its run.
func (runs movedRuns) fit(e *format.Event, key format.PrivateKey) error {
	if e.Action == format.ActionRunOpen {
		var meta format.RunMeta
		if err := format.Decode(e.Meta, &meta); err != nil {
			return err
		}
		runs[e.Run()] = NewRun(e.Seq, merkle.SuiteNamed(meta.Suite))
	}
	run := runs[e.Run()]
	if run == nil {
		return fmt.Errorf("run %d has no opening", e.Run())
	}
	e.Subject = format.RunSubject(e.Actor, e.ActorKind, e.Action, run.id)
	switch e.Action {
	case format.ActionRunOpen:
		return nil
	case format.ActionRunSeal:
		return run.fitSeal(e, key)
	}
	return run.fitStep(e)
}

func (r *Run) fitStep(e *format.Event) error {
	var step format.Step
	if err := format.Decode(e.Meta, &step); err != nil {
		return err
	}
	e.Meta = format.Encode(r.Link(step))
	e.PayloadHash = r.Append(e.Meta)
	return nil
}

func (r *Run) fitSeal(e *format.Event, key format.PrivateKey) error {
	var meta format.SealMeta
	if err := format.Decode(e.Meta, &meta); err != nil {
		return err
	}
	seal, err := meta.Envelope.Seal()
	if err != nil {
		return err
	}
	meta.Envelope = r.Seal(seal).Sign(key)
	e.Meta = format.Encode(meta)
	e.PayloadHash = sha256.Sum256(meta.Envelope.Payload)
	return nil
}
