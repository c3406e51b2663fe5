package verify

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A checkedSegment is what was found in a segment's two files.
type checkedSegment struct {
	segment
	manifest *format.Manifest // nil if missing or bad
	signer   format.PublicKey // of the manifest; zero if no key that is known so far fits

	lines       uint64
	first, last *format.Event // nil if that line did not parse
	digest      format.Hash

	root            *format.Hash // of the log at To; nil if the chain is broken
	cover           *format.Note // nil if there is none, or it failed a check
	coverSignatures sequence.Signatures
}

// A doubtedManifest is read again when its time comes, and must be the same.
type doubtedManifest struct {
	format.Span
	digest format.Hash
}

func (t *tenant) reportSegment(s format.Span, file, reason, detail string, args ...any) {
	t.findings.AddAfter(s.To, sequence.Finding{
		Reason: reason, Tenant: t.folder.tenant, Seq: s.From,
		File: path.Join(t.folder.path, file), Detail: fmt.Sprintf(detail, args...),
	})
}

func (t *tenant) checkSegment(ctx context.Context, files segment, before *checkedSegment) (*checkedSegment, error) {
	s := &checkedSegment{segment: files}
	if err := t.readManifest(s); err != nil {
		return nil, err
	}
	if s.manifest != nil {
		t.checkFrontier(s)
	}
	if err := t.readEvents(ctx, s); err != nil {
		return nil, err
	}
	if tree, known := t.checker.Tree(); known && tree.Size() == s.To {
		s.root = new(tree.Root())
	}
	if s.manifest != nil {
		t.checkManifest(s, before)
		if s.manifest.Cover != "" {
			s.cover, s.coverSignatures = t.checkCarried(s, "its checkpoint", s.manifest.Cover, sequence.CheckpointMissing)
		}
		t.checkLaterAnchors(s)
	}
	return s, nil
}

func (t *tenant) readManifest(s *checkedSegment) error {
	name := s.ManifestFile()
	if !s.hasManifest {
		t.reportSegment(s.Span, name, sequence.ManifestMissing, "the events file has no manifest")
		return nil
	}
	m, err := t.files.manifest(path.Join(t.folder.path, name))
	switch {
	case unreadable(err):
		return err
	case err != nil:
		t.reportSegment(s.Span, name, sequence.BadManifest, "%v", err)
	case m.FromSeq != s.From || m.ToSeq != s.To:
		t.reportSegment(s.Span, name, sequence.BadManifest, "it is for events %d to %d, and its file name is not", m.FromSeq, m.ToSeq)
	default:
		s.manifest = m
		t.manifests.Write(m.File())
	}
	return nil
}

// checkFrontier compares the manifest's tree with the one computed so far, or
// starts from it where there is none.
func (t *tenant) checkFrontier(s *checkedSegment) {
	stated, err := s.manifest.Tree()
	own, known := t.checker.Tree()
	switch {
	case err != nil:
		t.reportSegment(s.Span, s.ManifestFile(), sequence.LogInconsistent, "its frontier is wrong: %v", err)
	case !known || own.Size() != stated.Size():
		t.checker.Resume(stated)
		t.observe(nil)
	case !own.Equal(stated):
		t.reportSegment(s.Span, s.ManifestFile(), sequence.LogInconsistent, "its frontier is not that of the events before it")
	}
}

func (t *tenant) readEvents(ctx context.Context, s *checkedSegment) (err error) {
	if !s.hasEvents {
		t.reportSegment(s.Span, s.EventsFile(), sequence.EventsMissing, "the manifest has no events file")
		return nil
	}
	digest := sha256.New()
	t.checker.File = path.Join(t.folder.path, s.EventsFile())
	for e := range t.checker.Lines(t.files.lines(ctx, t.checker.File, digest, &err)) {
		if s.lines++; s.lines == 1 {
			s.first = e
		}
		s.last = e
		t.observe(e)
	}
	digest.Sum(s.digest[:0])
	if err != nil && !unreadable(err) {
		t.reportSegment(s.Span, s.EventsFile(), sequence.EventsSHA256Mismatch, "it cannot be unpacked: %v", err)
		return nil
	}
	return err
}

// checkManifest reports every way in which a manifest is wrong.
func (t *tenant) checkManifest(s, before *checkedSegment) {
	m := s.manifest
	fail := func(failed bool, reason, detail string, args ...any) {
		if failed {
			t.reportSegment(s.Span, s.ManifestFile(), reason, detail, args...)
		}
	}
	origin := t.config.CheckOrigin(m.Origin)
	fail(origin.Reason != "", origin.Reason, "%s", origin.Detail)
	fail(origin.Reason == "" && m.Tenant != t.folder.tenant, sequence.OriginMismatch, "it names tenant %.80q", m.Tenant)

	fail(m.Count != s.To-s.From+1, sequence.CountMismatch, "it counts %d events from %d to %d", m.Count, s.From, s.To)
	if s.hasEvents && s.lines != s.To-s.From+1 {
		t.reportSegment(s.Span, s.EventsFile(), sequence.CountMismatch, "%d lines stand for events %d to %d", s.lines, s.From, s.To)
	}
	if s.hasEvents && s.digest != m.EventsSHA256 {
		t.reportSegment(s.Span, s.EventsFile(), sequence.EventsSHA256Mismatch, "its SHA-256 is not the one in its manifest")
	}
	fail(s.first != nil && (s.first.Seq != s.From || s.first.Hash != m.FirstHash || s.first.PrevHash != m.PrevLastHash),
		sequence.SegmentLinkMismatch, "the first event is not the one that it names")
	fail(s.last != nil && (s.last.Seq != s.To || s.last.Hash != m.LastHash),
		sequence.SegmentLinkMismatch, "the last event is not the one that it names")
	fail(before != nil && (before.To+1 != s.From || before.manifest != nil && before.manifest.LastHash != m.PrevLastHash),
		sequence.SegmentLinkMismatch, "it does not continue the segment before")

	if t.trust == nil {
		return
	}
	signed := m.Signed()
	s.signer = t.checker.SignerAtOrAfter(s.To, signed, m.Sig)
	if !s.signer.IsZero() {
		t.anyManifestSigned = true
	} else {
		t.doubted = append(t.doubted, doubtedManifest{s.Span, sha256.Sum256(signed)})
	}
}

// judgeDoubtedManifests tries again with the keys that later rotations brought.
func (t *tenant) judgeDoubtedManifests() error {
	for _, d := range t.doubted {
		m, err := t.files.manifest(path.Join(t.folder.path, d.ManifestFile()))
		if unreadable(err) {
			return err
		}
		if err == nil {
			signed := m.Signed()
			if sha256.Sum256(signed) == d.digest && !t.checker.SignerAtOrAfter(d.To, signed, m.Sig).IsZero() {
				t.anyManifestSigned = true
				continue
			}
		}
		t.reportSegment(d.Span, d.ManifestFile(), sequence.ManifestSigInvalid,
			"it is not signed by the key that is valid at event %d, nor by a later one", d.To)
	}
	t.trustMayBeWrong = t.trustMayBeWrong || len(t.doubted) > 0 && !t.anyManifestSigned
	return nil
}
