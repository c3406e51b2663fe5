package sequence

import (
	"bytes"
	"errors"
	"iter"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/parallel"
)

// An inspection is what can be learned from one event without its neighbours.
// That is nearly all of the work, so it is done ahead on every core.
type inspection struct {
	event *format.Event // nil if the line did not parse
	fault Fault         // BadLine or LineNotCanonical

	hashOK bool
	key    format.PublicKey // under which the signatures were checked
	sigOK  bool

	metaErr       error // why step or envelope could not be read
	hasStep       bool
	step          format.StepLink
	stepSuite     *merkle.Suite // under which the step hashes to its payload_hash
	envelope      format.Envelope
	envelopeFault Fault
}

func parse(line []byte) (in inspection) {
	// So that a file of line feeds costs no more for each byte than one of events.
	if len(line) < 16 {
		return inspection{fault: Fault{BadLine, "the line is too short to be an event"}}
	}
	var exact bool
	err := errors.New("the line is over the limit of 1 MiB")
	if len(line) <= format.MaxLine {
		in.event, exact, err = format.ParseLine(line)
	}
	switch {
	case err != nil:
		in.fault = Fault{BadLine, err.Error()}
	case bytes.HasSuffix(line, []byte("\r\n")):
		in.fault = Fault{LineNotCanonical, "the line ends in CR LF: an editor, git or a text-mode transfer has converted the file"}
	case !exact:
		in.fault = Fault{LineNotCanonical, "the line has an unknown field, or is not spelled as it was exported"}
	}
	return in
}

func (c *Checker) inspect(in *inspection) {
	e := in.event
	in.hashOK = e.ComputeHash() == e.Hash
	switch {
	case c.config.ChainOnly:
	case e.Action == format.ActionRunSeal && e.Meta != nil:
		var meta format.SealMeta
		in.metaErr = format.DecodeMeta(e.Meta, &meta)
		in.envelope = meta.Envelope
	case e.IsStep():
		step := e.Meta
		if step == nil {
			step = c.config.Disclosed[e.PayloadHash]
		}
		if in.hasStep = step != nil; !in.hasStep {
			break
		}
		in.step, in.metaErr = format.ParseStepLink(step)
		for _, suite := range merkle.Suites {
			if suite.Leaf(step) == e.PayloadHash {
				in.stepSuite = suite
				break
			}
		}
	}
}

// checkSignatures runs ahead of the rotations that the checker has seen, so key
// is a guess. The checker calls it again where the guess was wrong.
func (c *Checker) checkSignatures(key format.PublicKey, all ...*inspection) {
	events := make([]*format.Event, len(all))
	for i, in := range all {
		events[i], in.key, in.sigOK = in.event, key, c.config.Trust == nil
		if in.event.Action == format.ActionRunSeal && !c.config.ChainOnly {
			_, in.envelopeFault = c.config.checkEnvelope(&in.envelope, key)
		}
	}
	if c.config.Trust != nil {
		for i, valid := range key.VerifyEvents(events) {
			all[i].sigOK = valid
		}
	}
}

// KeyAt returns the event key that is valid at seq, after the rotations so far, or the zero key.
func (c *Checker) KeyAt(seq uint64) format.PublicKey {
	key, _ := c.keys.Load().at(seq)
	return key
}

// check inspects items in parallel and judges them in order.
func check[T any](c *Checker, items iter.Seq[T], size func(T) int, read func(T) inspection) iter.Seq[*format.Event] {
	inspectAll := func(batch []T) []inspection {
		inspections, byKey := make([]inspection, len(batch)), map[format.PublicKey][]*inspection{}
		for i, item := range batch {
			in := &inspections[i]
			if *in = read(item); in.event != nil {
				c.inspect(in)
				key := c.KeyAt(in.event.Seq)
				byKey[key] = append(byKey[key], in)
			}
		}
		for key, signed := range byKey {
			c.checkSignatures(key, signed...)
		}
		return inspections
	}
	return func(yield func(*format.Event) bool) {
		for inspections := range parallel.Map(batches(items, size), inspectAll) {
			for i := range inspections {
				if c.judge(&inspections[i]); !yield(inspections[i].event) {
					return
				}
			}
		}
	}
}

// batches groups items, bounding both their number and their bytes.
func batches[T any](items iter.Seq[T], size func(T) int) iter.Seq[[]T] {
	const maxItems, maxBytes = 128, 96 << 10
	return func(yield func([]T) bool) {
		var batch []T
		var total int
		for item := range items {
			batch, total = append(batch, item), total+size(item)
			if len(batch) == maxItems || total >= maxBytes {
				if !yield(batch) {
					return
				}
				batch, total = nil, 0
			}
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}
