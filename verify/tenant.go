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

	periodEnd        string        // as a timestamp
	closing          *ClosingEvent // the first event at or after periodEnd
	lastDeedOfPeriod uint64        // the last event before that which does more than attest
	keyLostAt        uint64
	anchoredSize     uint64 // of the largest checkpoint among the manifests' anchors

	pendingManifests  []pendingManifest
	anyManifestSigned bool
	manifestsDigest   hash.Hash        // of all their files
	lastManifest      *format.Manifest // nil if the last segment's is missing or bad
}

func (v *verifier) newTenant(folder tenantFolder) *tenant {
	match := v.disclosure.of(folder.tenant)
	config := sequence.Config{Tenant: folder.tenant, Trust: v.trust, From: folder.segments[0].From, Disclosed: match.byLeaf}
	t := &tenant{
		verifier:        v,
		folder:          folder,
		config:          config,
		checker:         sequence.New(config, &v.findings),
		match:           match,
		roots:           map[uint64]*format.Hash{},
		manifestsDigest: sha256.New(),
	}
	for _, note := range v.checkpoints {
		t.roots[note.Size] = nil
	}
	if v.period != nil {
		t.periodEnd = format.Timestamp(v.period.End)
	}
	return t
}

// check checks the tenant. What the range claims holds only if there is no finding at all.
func (t *tenant) check(ctx context.Context) (Range, error) {
	last, err := t.checkFolder(ctx)
	if err != nil {
		return Range{}, err
	}
	t.lastManifest = last.manifest
	summary := t.checker.Finish()
	r := t.rangeOf(summary)
	if summary.FirstAt != "" || t.anyManifestSigned {
		t.provenance.isSigned = true
	}
	if last.manifest != nil && last.manifest.Cover == "" {
		t.reportManifest(last.Span, sequence.CheckpointMissing,
			"the last manifest has no checkpoint: later segments were removed, or the export did not finish")
	}

	view := t.view(last)
	if t.pack != nil && t.pack.manifest != nil {
		t.pack.checkInterim(r)
		t.pack.checkSeal(t, last, &view)
	}
	outside := t.checkOutside(t.config, view)
	if t.pack == nil { // a package rests on its seal
		t.bases = append(t.bases, view.basis(t.folder.tenant, []format.PublicKey{last.signer}, outside.keys))
	}

	knownSize := max(outside.knownSize, view.packageSealSize, t.anchoredSize, r.ToSeq)
	r.LaterEvents = knownSize - r.ToSeq
	r.setAnchors(t.checker.Anchors())
	r.setWitnesses(last.coverSignatures)
	t.judgeCompleteness(&r, summary.LastDeed, outside.heldSize, last)
	return r, nil
}

// checkFolder checks the tenant's files by themselves, and returns the last segment.
func (t *tenant) checkFolder(ctx context.Context) (last *checkedSegment, err error) {
	for _, s := range t.folder.segments {
		last, err = t.checkSegment(ctx, s, last)
		if err != nil {
			return nil, err
		}
	}
	if err := t.checkPendingManifests(); err != nil {
		return nil, err
	}
	t.reportStrays()
	return last, nil
}

// rangeOf returns what the events say of themselves. It claims nothing yet.
func (t *tenant) rangeOf(s sequence.Summary) Range {
	return Range{
		FromSeq:        s.FromSeq,
		ToSeq:          s.ToSeq,
		StartsMidChain: s.FromSeq > 1,
		FirstAt:        s.FirstAt,
		LastAt:         s.LastAt,
		Withheld:       s.Withheld,
		Erased:         s.Erased,
		SealedRuns:     s.SealedRuns,
		PartialRuns:    s.PartialRuns,
		KeyLostAt:      t.keyLostAt,
		ClosingEvent:   t.closing,
	}
}

func (t *tenant) reportStrays() {
	for _, name := range t.folder.strays {
		reason := sequence.ManifestMissing
		if strings.EqualFold(path.Ext(name), ".json") {
			reason = sequence.EventsMissing
		}
		t.reportLast(sequence.Finding{
			Reason: reason,
			Tenant: t.folder.tenant,
			File:   name,
			Detail: "it is not named like a segment, so it pairs with nothing",
		})
	}
}

// noteRoot keeps the log's present root, if an outside checkpoint has its present size.
func (t *tenant) noteRoot() {
	tree, known := t.checker.Tree()
	if !known {
		return
	}
	root, wanted := t.roots[tree.Size()]
	if wanted && root == nil {
		t.roots[tree.Size()] = new(tree.Root())
	}
}

// noteEvent keeps what later checks need from the event that was just judged.
func (t *tenant) noteEvent(e *format.Event) {
	t.match.sawEvent(e)
	if e.Tenant != t.folder.tenant {
		t.provenance.isInconsistent = true
	}
	if e.Action == format.ActionKeyLoss {
		t.keyLostAt = e.Seq
	}
	if t.period == nil || t.closing != nil {
		return
	}
	if e.OccurredAt >= t.periodEnd {
		t.closing = &ClosingEvent{Seq: e.Seq, OccurredAt: e.OccurredAt, Ahead: format.IsAhead(e.OccurredAt, t.asOf)}
		return
	}
	if !format.OnlyAttests(e.Action) {
		t.lastDeedOfPeriod = e.Seq
	}
}
