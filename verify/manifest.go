package verify

import (
	"crypto/sha256"
	"path"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// readManifest sets s.manifest, unless the manifest is missing or bad.
func (t *tenant) readManifest(s *checkedSegment) error {
	if !s.hasManifest {
		t.reportManifest(s.Span, sequence.ManifestMissing, "the events file has no manifest")
		return nil
	}
	m, err := t.files.readManifest(path.Join(t.folder.path, s.ManifestFile()))
	switch {
	case isUnreadable(err):
		return err
	case err != nil:
		t.reportManifest(s.Span, sequence.BadManifest, "%v", err)
	case m.FromSeq != s.From || m.ToSeq != s.To:
		t.reportManifest(s.Span, sequence.BadManifest, "it is for events %d to %d, and its file name is not", m.FromSeq, m.ToSeq)
	default:
		s.manifest = m
		t.manifestsDigest.Write(m.File())
	}
	return nil
}

// checkFrontier compares the manifest's tree with the one computed so far, or
// starts from it where there is none.
func (t *tenant) checkFrontier(s *checkedSegment) {
	stated, err := s.manifest.Tree()
	if err != nil {
		t.reportManifest(s.Span, sequence.LogInconsistent, "its frontier is wrong: %v", err)
		return
	}
	computed, known := t.checker.Tree()
	if !known || computed.Size() != stated.Size() {
		t.checker.Resume(stated)
		t.noteRoot()
		return
	}
	if !computed.Equal(stated) {
		t.reportManifest(s.Span, sequence.LogInconsistent, "its frontier is not that of the events before it")
	}
}

func (t *tenant) checkManifestOrigin(s *checkedSegment) {
	t.provenance.sawOrigin(s.manifest.Origin, t.folder.tenant)
	t.provenance.sawOrigin(s.manifest.Origin, s.manifest.Tenant)
	if fault := t.config.CheckOrigin(s.manifest.Origin); fault.Found() {
		t.reportManifest(s.Span, fault.Reason, "%s", fault.Detail)
		return
	}
	if s.manifest.Tenant != t.folder.tenant {
		t.reportManifest(s.Span, sequence.OriginMismatch, "it names tenant %.80q", s.manifest.Tenant)
	}
}

// checkManifestCounts compares the segment's span with its manifest, and both with the events file.
func (t *tenant) checkManifestCounts(s *checkedSegment) {
	count := s.To - s.From + 1
	if s.manifest.Count != count {
		t.reportManifest(s.Span, sequence.CountMismatch, "it counts %d events from %d to %d", s.manifest.Count, s.From, s.To)
	}
	if !s.hasEvents {
		return
	}
	if s.lines != count {
		t.reportEventsFile(s.Span, sequence.CountMismatch, "%d lines stand for events %d to %d", s.lines, s.From, s.To)
	}
	if s.digest != s.manifest.EventsSHA256 {
		t.reportEventsFile(s.Span, sequence.EventsSHA256Mismatch, "its SHA-256 is not the one in its manifest")
	}
}

// checkManifestLinks checks the hashes that tie a manifest to its events and to the segment before.
// A line or a manifest that could not be read has been reported, and is passed over here.
func (t *tenant) checkManifestLinks(s, before *checkedSegment) {
	m := s.manifest
	if s.first != nil {
		isNamed := s.first.Seq == s.From && s.first.Hash == m.FirstHash && s.first.PrevHash == m.PrevLastHash
		if !isNamed {
			t.reportManifest(s.Span, sequence.SegmentLinkMismatch, "the first event is not the one that it names")
		}
	}
	if s.last != nil {
		isNamed := s.last.Seq == s.To && s.last.Hash == m.LastHash
		if !isNamed {
			t.reportManifest(s.Span, sequence.SegmentLinkMismatch, "the last event is not the one that it names")
		}
	}
	if before != nil {
		wrongSeq := before.To+1 != s.From
		wrongHash := before.manifest != nil && before.manifest.LastHash != m.PrevLastHash
		if wrongSeq || wrongHash {
			t.reportManifest(s.Span, sequence.SegmentLinkMismatch, "it does not continue the segment before")
		}
	}
}

// A pendingManifest is one whose signature fits no key that is known so far. A later rotation may
// bring that key. Only its digest is kept, so it is read again then, and must be the same.
type pendingManifest struct {
	format.Span
	digest format.Hash
}

func (t *tenant) checkManifestSignature(s *checkedSegment) {
	if t.trust == nil {
		return
	}
	signed := s.manifest.Signed()
	s.signer = t.checker.SignerAtOrAfter(s.To, signed, s.manifest.Sig)
	if s.signer.IsZero() {
		t.pendingManifests = append(t.pendingManifests, pendingManifest{s.Span, sha256.Sum256(signed)})
		return
	}
	t.anyManifestSigned = true
}

// checkPendingManifests tries again, with the keys of all the range's rotations.
func (t *tenant) checkPendingManifests() error {
	for _, pending := range t.pendingManifests {
		m, err := t.files.readManifest(path.Join(t.folder.path, pending.ManifestFile()))
		if isUnreadable(err) {
			return err
		}
		if err == nil && t.isSignedNow(pending, m) {
			t.anyManifestSigned = true
			continue
		}
		t.reportManifest(pending.Span, sequence.ManifestSigInvalid,
			"it is not signed by the key that is valid at event %d, nor by a later one", pending.To)
	}
	if len(t.pendingManifests) > 0 && !t.anyManifestSigned {
		t.trustMayBeWrong = true
	}
	return nil
}

func (t *tenant) isSignedNow(pending pendingManifest, reread *format.Manifest) bool {
	signed := reread.Signed()
	if sha256.Sum256(signed) != pending.digest {
		return false
	}
	signer := t.checker.SignerAtOrAfter(pending.To, signed, reread.Sig)
	return !signer.IsZero()
}

// checkManifestNote checks a checkpoint that a manifest carries, and returns it if it covers the
// segment. what names it in a finding, and tooSmall is the reason for one that ends too early.
func (t *tenant) checkManifestNote(s *checkedSegment, what, text, tooSmall string) (*format.Note, sequence.Signatures) {
	note, err := format.ParseNote(text)
	if err != nil {
		t.reportManifest(s.Span, sequence.CheckpointSigInvalid, "%s cannot be read: %v", what, err)
		return nil, sequence.Signatures{}
	}
	signatures, fault := t.config.CheckNote(note)
	t.provenance.sawNote(note, t.folder.tenant, signatures)
	if fault.Found() {
		t.reportManifest(s.Span, fault.Reason, "%s", fault.Detail)
	}
	if note.Size < s.To {
		t.reportManifest(s.Span, tooSmall, "%s covers only %d events", what, note.Size)
		return nil, sequence.Signatures{}
	}
	// Without a root the chain is broken, and that has been reported.
	if s.root != nil && relate(s.end(), note.Checkpoint, s.manifest.Proofs) != consistent {
		t.reportManifest(s.Span, sequence.LogInconsistent, "%s, of size %d, is not shown to be of these events", what, note.Size)
		return nil, sequence.Signatures{}
	}
	return note, signatures
}
