package sequence

import (
	"bytes"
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

	// These are for a run's step or seal.
	metaErr       error // why step or envelope could not be read
	hasStep       bool  // the event has its meta, or a disclosure has it
	step          format.StepLink
	stepSuite     *merkle.Suite // under which the step hashes to its payload_hash
	envelope      format.Envelope
	envelopeFault Fault
}

func parse(line []byte) inspection {
	// So that a file of line feeds costs no more for each byte than one of events.
	if len(line) < 16 {
		return inspection{fault: Fault{BadLine, "the line is too short to be an event"}}
	}
	if len(line) > format.MaxLine {
		return inspection{fault: Fault{BadLine, "the line is over the limit of 1 MiB"}}
	}
	e, exact, err := format.ParseLine(line)
	if err != nil {
		return inspection{fault: Fault{BadLine, err.Error()}}
	}
	in := inspection{event: e}
	switch {
	case bytes.HasSuffix(line, []byte("\r\n")):
		in.fault = Fault{LineNotCanonical, "the line ends in CR LF: an editor, git or a text-mode transfer has converted the file"}
	case !exact:
		in.fault = Fault{LineNotCanonical, "the line has an unknown field, or is not spelled as it was exported"}
	}
	return in
}

// inspect checks the event's hash, and parses its step or its seal.
func (c *Checker) inspect(in *inspection) {
	e := in.event
	in.hashOK = e.ComputeHash() == e.Hash
	if c.config.ChainOnly {
		return
	}
	switch {
	case e.Action == format.ActionRunSeal && e.Meta != nil:
		var meta format.SealMeta
		in.metaErr = format.DecodeMeta(e.Meta, &meta)
		in.envelope = meta.Envelope
	case e.IsStep():
		c.inspectStep(in)
	}
}

func (c *Checker) inspectStep(in *inspection) {
	step := in.event.Meta
	if step == nil {
		step = c.config.Disclosed[in.event.PayloadHash]
	}
	if step == nil {
		return
	}
	in.hasStep = true
	in.step, in.metaErr = format.ParseStepLink(step)
	for _, suite := range merkle.Suites {
		if suite.Leaf(step) == in.event.PayloadHash {
			in.stepSuite = suite
			return
		}
	}
}

// checkSignatures runs ahead of the rotations that the checker has seen, so key
// is a guess. The checker calls it again where the guess was wrong.
func (c *Checker) checkSignatures(key format.PublicKey, all ...*inspection) {
	events := make([]*format.Event, len(all))
	for i, in := range all {
		events[i] = in.event
		in.key = key
		if in.event.Action == format.ActionRunSeal && !c.config.ChainOnly {
			_, in.envelopeFault = c.config.checkEnvelope(&in.envelope, key)
		}
	}
	if c.config.Trust == nil { // signatures then go unchecked, and the verdict is at best not-established
		for _, in := range all {
			in.sigOK = true
		}
		return
	}
	for i, valid := range key.VerifyEvents(events) {
		all[i].sigOK = valid
	}
}

// check inspects batches in parallel, and judges their items in order.
func check[T any](c *Checker, batches iter.Seq[[]T], parse func(T) inspection) iter.Seq[*format.Event] {
	inspectBatch := func(batch []T) []inspection {
		inspections := make([]inspection, len(batch))
		for i, item := range batch {
			inspections[i] = parse(item)
		}
		c.inspectAll(inspections)
		return inspections
	}
	return func(yield func(*format.Event) bool) {
		for inspections := range parallel.Map(batches, inspectBatch) {
			for i := range inspections {
				c.judge(&inspections[i])
				if !yield(inspections[i].event) {
					return
				}
			}
		}
	}
}

// inspectAll inspects the lines that parsed. Signatures by one key are checked together, which is faster.
func (c *Checker) inspectAll(inspections []inspection) {
	byKey := map[format.PublicKey][]*inspection{}
	for i := range inspections {
		in := &inspections[i]
		if in.event == nil {
			continue
		}
		c.inspect(in)
		key := c.KeyAt(in.event.Seq)
		byKey[key] = append(byKey[key], in)
	}
	for key, signed := range byKey {
		c.checkSignatures(key, signed...)
	}
}

// batches groups items, bounding both their number and their bytes.
func batches[T any](items iter.Seq[T], size func(T) int) iter.Seq[[]T] {
	const maxItems, maxBytes = 128, 96 << 10
	return func(yield func([]T) bool) {
		var batch []T
		var total int
		for item := range items {
			batch = append(batch, item)
			total += size(item)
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
