// Package sequence checks one tenant's events in order: their links, hashes,
// signatures, runs, erasures, checkpoints and anchors. It does no I/O.
//
// The offline verifier feeds it archive lines. The recorder feeds it database
// rows before it signs a checkpoint or writes an export, so the two cannot
// disagree about what is valid.
//
// Each event passes through three stages:
//
//   - inspect (inspect.go) hashes it and checks its signature. That needs no other
//     event, so it runs ahead on every core.
//   - judge (chain.go) compares it with the event before, and reports its first fault.
//   - interpret (chain.go) acts on what an authentic event says: it changes the key
//     (keys.go), continues a run (run.go), records an erasure (erasure.go), or holds
//     a checkpoint or an anchor (checkpoint.go, anchor.go, timing.go).
//
// A fault does not stop the check. If event 5 of 9 was changed, the checker reports
// hash-mismatch at 5 and goes on from the hash that event 5 states. Events 6 to 9
// then get a finding only for damage of their own.
//
// A [Capsule] checks the steps of one run without their events.
package sequence

import (
	"fmt"
	"iter"
	"slices"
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

	trail    trail
	runs     runs
	erasures erasures
	anchors  Anchors
}

// New returns a checker that adds what it finds to findings.
func New(config Config, findings *Findings) *Checker {
	c := &Checker{
		config:   config,
		findings: findings,
		summary:  Summary{FromSeq: config.From, ToSeq: config.From - 1},
		next:     config.From,
		prev:     config.Prev,
		runs:     runs{byID: map[uint64]*run{}, unseenBelow: config.From},
		erasures: erasures{},
	}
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
	size := func(line []byte) int { return len(line) }
	return check(c, batches(lines, size), parse)
}

// Events is [Checker.Lines] for events that are already parsed.
func (c *Checker) Events(events iter.Seq[*format.Event]) iter.Seq[*format.Event] {
	size := func(e *format.Event) int { return len(e.Meta) }
	parsed := func(e *format.Event) inspection { return inspection{event: e} }
	return check(c, batches(events, size), parsed)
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

// report adds a finding for the event at seq, if there is a fault.
func (c *Checker) report(seq uint64, f Fault) {
	if !f.Found() {
		return
	}
	finding := Finding{Reason: f.Reason, Tenant: c.config.Tenant, Seq: seq, File: c.File, Detail: f.Detail}
	c.trail.place(&finding)
	c.findings.Add(finding)
}
