// Package sequence checks one tenant's events in order: their links, hashes,
// signatures, runs, erasures, checkpoints and anchors. It does no I/O.
//
// The offline verifier feeds it archive lines. The recorder feeds it database
// rows before it signs a checkpoint or writes an export, so the two cannot
// disagree about what is valid.
package sequence

import (
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// Config says what to check, and against what.
type Config struct {
	Tenant string
	// Trust pins the keys. If nil, signatures and the ledger's name go unchecked.
	Trust *format.Trust
	// From is the first seq. After seq 1, give the tree with [Checker.Resume].
	From uint64
	// Prev is the hash of the event before From, if known.
	Prev *format.Hash
	// ChainOnly checks that the events are the ledger's own and in order, and
	// not what they say.
	ChainOnly bool
	// Disclosed holds steps by their leaves. One that stands for an event with no
	// meta is checked in its place.
	Disclosed map[format.Hash][]byte
}

// A Summary counts what a checker has seen.
type Summary struct {
	FromSeq, ToSeq  uint64
	FirstAt, LastAt string
	LastDeed        uint64 // the last event that is no checkpoint, anchor or heartbeat
	Withheld        uint64
	Erased          uint64
	SealedRuns      uint64 // opened and sealed within the range
	PartialRuns     uint64
}

// A Fault is a finding that has no place yet. The zero Fault means none.
type Fault struct{ Reason, Detail string }

// Found reports whether there is a fault.
func (f Fault) Found() bool { return f.Reason != "" }

func faultf(reason, detail string, args ...any) Fault {
	return Fault{reason, fmt.Sprintf(detail, args...)}
}

// A Checker checks one tenant's events.
type Checker struct {
	// File is named in the findings that follow.
	File string

	config   Config
	findings *Findings
	summary  Summary
	keys     atomic.Pointer[schedule]

	next       uint64           // the seq that should follow
	unreadable uint64           // lines since next-1 that did not parse
	prev       *format.Hash     // of event next-1; nil if unknown
	tree       *merkle.Frontier // of size next-1; nil if unknown

	runs     runs
	erasures erasures
	anchors  Anchors
}

// New returns a checker that adds what it finds to findings.
func New(config Config, findings *Findings) *Checker {
	c := &Checker{config: config, findings: findings, next: config.From, prev: config.Prev, erasures: erasures{}}
	c.summary.FromSeq, c.summary.ToSeq = config.From, config.From-1
	c.runs = runs{byID: map[uint64]*run{}, unseenBelow: config.From}
	c.keys.Store(config.schedule())
	if config.From == 1 {
		c.prev = new(format.Hash)
		c.Resume(merkle.SHA256.Empty())
	}
	return c
}

// Lines checks archive lines, each with its LF. It yields each line's event
// once it is judged, or nil for a line that does not parse.
func (c *Checker) Lines(lines iter.Seq[[]byte]) iter.Seq[*format.Event] {
	return check(c, lines, func(line []byte) int { return len(line) }, parse)
}

// Events is [Checker.Lines] for events that are already parsed.
func (c *Checker) Events(events iter.Seq[*format.Event]) iter.Seq[*format.Event] {
	return check(c, events,
		func(e *format.Event) int { return len(e.Meta) },
		func(e *format.Event) inspection { return inspection{event: e} })
}

// Tree returns the log tree up to the last event judged. It is unknown after a
// break in the chain, which has been reported, until the next Resume.
func (c *Checker) Tree() (tree merkle.Frontier, known bool) {
	if c.tree == nil {
		return merkle.Frontier{}, false
	}
	return *c.tree, true
}

// Resume gives the checker the log tree as it stands before the next event.
func (c *Checker) Resume(tree merkle.Frontier) { c.tree = &tree }

// SignerAtOrAfter returns the key that made sig, if that is the event key valid at seq
// or a later one. Otherwise it returns the zero key.
func (c *Checker) SignerAtOrAfter(seq uint64, message, sig []byte) format.PublicKey {
	for _, key := range c.keys.Load().atOrLater(seq) {
		if key.Verify(message, sig) {
			return key
		}
	}
	return format.PublicKey{}
}

// Signed reports whether an event after the range is signed by the key that is valid at its seq.
func (c *Checker) Signed(e *format.Event) bool {
	return c.config.Trust == nil || c.KeyAt(e.Seq).Verify(e.Signed(), e.Sig)
}

// Finish ends the range.
func (c *Checker) Finish() Summary {
	c.finishErasures()
	c.summary.PartialRuns += c.runs.stillOpen()
	return c.summary
}

func (c *Checker) report(seq uint64, f Fault) {
	if f.Reason != "" {
		c.findings.Add(Finding{Reason: f.Reason, Tenant: c.config.Tenant, Seq: seq, File: c.File, Detail: f.Detail})
	}
}

// judge reports the first thing that is wrong with a line, and goes on from its
// stated seq and hash, so that later damage is reported too.
func (c *Checker) judge(in *inspection) {
	e := in.event
	if e == nil {
		c.report(c.next+c.unreadable, in.fault)
		c.unreadable++
		return
	}
	if key := c.KeyAt(e.Seq); key != in.key {
		c.checkSignatures(key, in)
	}
	c.report(c.firstFault(in))

	if c.tree != nil && (c.tree.Size() != e.Seq-1 || e.Seq == c.next && c.prev != nil && *c.prev != e.PrevHash) {
		c.tree = nil
	}
	if e.Seq != c.next {
		c.runs.lose(e.Seq)
	}
	// What a forged or damaged line says is not worth a second finding.
	if in.hashOK && in.sigOK && e.Tenant == c.config.Tenant {
		c.read(in)
	} else {
		c.runs.lose(e.Seq + 1)
	}
	if c.tree != nil {
		*c.tree, _ = c.tree.Append(format.LogLeaf(e.Hash))
	}
	c.next, c.unreadable, c.prev = e.Seq+1, 0, &e.Hash
	c.summary.ToSeq = e.Seq
}

func (c *Checker) firstFault(in *inspection) (seq uint64, f Fault) {
	e := in.event
	switch {
	case in.fault.Reason != "":
		f = in.fault
	case e.Tenant != c.config.Tenant:
		f = faultf(OriginMismatch, "the event belongs to tenant %.80q", e.Tenant)
	case e.Seq < c.next:
		return c.next, faultf(SeqGap, "event %d should follow, but event %d does", c.next, e.Seq)
	case e.Seq > c.next+c.unreadable:
		return c.next + c.unreadable, faultf(SeqGap, "the record jumps to event %d", e.Seq)
	case e.Seq == c.next && c.prev != nil && *c.prev != e.PrevHash:
		f = Fault{PrevMismatch, "prev_hash is not the hash of the event before"}
	case !in.hashOK:
		f = Fault{HashMismatch, "the event's fields do not give its hash"}
	case !in.sigOK && len(e.Sig) == 0:
		f = Fault{EventSigMissing, "sig is empty"}
	case !in.sigOK && in.key.IsZero():
		f = Fault{EventSigInvalid, "the trust file has no key that is valid at this seq"}
	case !in.sigOK:
		f = faultf(EventSigInvalid, "the signature is not by key %s, which is valid at this seq", in.key.ID())
	case e.OccurredAt < c.summary.LastAt:
		f = faultf(TimeRegressed, "it is dated %s, after an event dated %s", e.OccurredAt, c.summary.LastAt)
	}
	return e.Seq, f
}

// read acts on what an authentic event says.
func (c *Checker) read(in *inspection) {
	e := in.event
	if c.summary.FirstAt == "" {
		c.summary.FirstAt = e.OccurredAt
	}
	c.summary.LastAt = e.OccurredAt
	if !format.OnlyAttests(e.Action) {
		c.summary.LastDeed = e.Seq
	}
	if e.Action == format.ActionKeyRotation && e.Meta != nil {
		c.report(e.Seq, c.rotate(e))
	}
	if c.config.ChainOnly {
		return
	}
	if c.config.Trust != nil && len(c.config.Trust.TimestampRoots) > 0 {
		c.anchors.Saw(e)
	}
	c.settleErasures(e)
	if e.Meta == nil && format.KeepsMeta(e.Action) {
		c.report(e.Seq, faultf(MetaMissing, "the meta of %.80q may not be withheld or erased", e.Action))
		c.runs.lose(e.Seq + 1)
		return
	}
	if e.Meta == nil {
		c.noteAbsentMeta(e)
	}
	switch {
	case e.InRun():
		c.checkRunEvent(in)
	case e.Action == format.ActionCheckpoint, e.Action == format.ActionAnchor:
		c.checkCheckpointEvent(e)
	}
}

func (c *Checker) rotate(e *format.Event) Fault {
	var meta format.RotationMeta
	if err := format.DecodeMeta(e.Meta, &meta); err != nil || meta.Key.Algorithm() != format.Ed25519 {
		return Fault{BadLine, "the key rotation names no usable key"}
	}
	if c.config.Trust == nil {
		return Fault{}
	}
	keys, fault := c.keys.Load().rotate(e.Seq, meta.Key)
	c.keys.Store(keys)
	return fault
}
