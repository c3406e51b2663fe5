package verify

import (
	"context"
	"crypto/sha256"
	"hash"
	"path"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A tenant is the state of checking one tenant's folder.
type tenant struct {
	*verifier
	folder  tenantFolder
	config  sequence.Config
	checker *sequence.Checker
	match   *matcher

	// roots holds the log's root at each size that an outside checkpoint names,
	// once the range has passed it.
	roots map[uint64]*format.Hash
	// closing is the first event at or after periodEnd, a timestamp.
	periodEnd        string
	closing          *ClosingEvent
	lastDeedOfPeriod uint64 // or before it
	keyLostAt        uint64
	// doubted holds manifests whose signature fits no key that is known so far.
	doubted           []doubtedManifest
	anyManifestSigned bool
	anchoredSize      uint64 // the largest checkpoint among the manifests' anchors

	manifests hash.Hash        // of all their files
	last      *format.Manifest // nil if the last segment's is missing or bad
}

func (v *verifier) newTenant(folder tenantFolder) *tenant {
	t := &tenant{verifier: v, folder: folder, match: v.disclosure.of(folder.tenant), roots: map[uint64]*format.Hash{}, manifests: sha256.New()}
	t.config = sequence.Config{Tenant: folder.tenant, Trust: v.trust, From: folder.segments[0].From, Disclosed: t.match.byLeaf}
	t.checker = sequence.New(t.config, &v.findings)
	for _, note := range v.checkpoints {
		t.roots[note.Size] = nil
	}
	if v.period != nil {
		t.periodEnd = format.Timestamp(v.period.End)
	}
	return t
}

// check checks the tenant. What the range claims holds only if all is well.
func (t *tenant) check(ctx context.Context) (r Range, err error) {
	var last *checkedSegment
	for _, s := range t.folder.segments {
		if last, err = t.checkSegment(ctx, s, last); err != nil {
			return Range{}, err
		}
	}
	if err := t.judgeDoubtedManifests(); err != nil {
		return Range{}, err
	}
	t.reportStrays()
	sum := t.checker.Finish()
	r = Range{
		FromSeq: sum.FromSeq, ToSeq: sum.ToSeq, StartsMidChain: sum.FromSeq > 1,
		FirstAt: sum.FirstAt, LastAt: sum.LastAt,
		Withheld: sum.Withheld, Erased: sum.Erased, SealedRuns: sum.SealedRuns, PartialRuns: sum.PartialRuns,
	}
	if last.manifest != nil && last.manifest.Cover == "" {
		t.reportSegment(last.Span, last.ManifestFile(), sequence.CheckpointMissing,
			"the last manifest has no checkpoint: later segments were removed, or the export did not finish")
	}
	view := t.view(last)
	t.last = last.manifest
	if t.pack != nil && t.pack.manifest != nil {
		t.pack.checkInterim(r)
		t.pack.checkSeal(t, last, &view)
	}
	outside := t.checkOutside(t.config, view)
	if t.pack == nil { // a package rests on its seal
		t.bases = append(t.bases, view.basis(t.folder.tenant, []format.PublicKey{last.signer}, outside.keys))
	}
	r.LaterEvents = max(outside.known, view.reached, t.anchoredSize, r.ToSeq) - r.ToSeq
	r.ClosingEvent, r.KeyLostAt = t.closing, t.keyLostAt
	r.describe(t.checker.Anchors(), last.coverSignatures)
	t.judgeCompleteness(&r, sum.LastDeed, outside.held, last)
	return r, nil
}

func (t *tenant) reportStrays() {
	for _, name := range t.folder.strays {
		f := sequence.Finding{Reason: sequence.ManifestMissing, Tenant: t.folder.tenant, File: name, Detail: "it is not named like a segment, so it pairs with nothing"}
		if strings.EqualFold(path.Ext(name), ".json") {
			f.Reason = sequence.EventsMissing
		}
		t.reportLast(f)
	}
}

// observe notes what later checks need from the event just judged, or from the
// start of a segment if e is nil.
func (t *tenant) observe(e *format.Event) {
	if tree, known := t.checker.Tree(); known {
		if root, wanted := t.roots[tree.Size()]; wanted && root == nil {
			t.roots[tree.Size()] = new(tree.Root())
		}
	}
	if e == nil {
		return
	}
	t.match.sawEvent(e)
	if e.Action == format.ActionKeyLoss {
		t.keyLostAt = e.Seq
	}
	switch {
	case t.period == nil || t.closing != nil:
	case e.OccurredAt >= t.periodEnd:
		t.closing = &ClosingEvent{Seq: e.Seq, OccurredAt: e.OccurredAt, Ahead: format.IsAhead(e.OccurredAt, t.asOf)}
	case !format.OnlyAttests(e.Action):
		t.lastDeedOfPeriod = e.Seq
	}
}
