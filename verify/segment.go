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

// end returns the log as it stands after the segment, whose root must be known.
func (s *checkedSegment) end() format.Checkpoint { return format.Checkpoint{Size: s.To, Root: *s.root} }

func (t *tenant) reportSegment(s format.Span, file, reason, detail string, args ...any) {
	t.findings.AddAfter(s.To, sequence.Finding{
		Reason: reason,
		Tenant: t.folder.tenant,
		Seq:    s.From,
		File:   path.Join(t.folder.path, file),
		Detail: fmt.Sprintf(detail, args...),
	})
}

func (t *tenant) reportManifest(s format.Span, reason, detail string, args ...any) {
	t.reportSegment(s, s.ManifestFile(), reason, detail, args...)
}

func (t *tenant) reportEventsFile(s format.Span, reason, detail string, args ...any) {
	t.reportSegment(s, s.EventsFile(), reason, detail, args...)
}

// checkSegment checks a segment's two files. before is nil for the first segment.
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
	if s.manifest == nil {
		return s, nil
	}
	t.checkManifestOrigin(s)
	t.checkManifestCounts(s)
	t.checkManifestLinks(s, before)
	t.checkManifestSignature(s)
	if s.manifest.Cover != "" {
		s.cover, s.coverSignatures = t.checkManifestNote(s, "its checkpoint", s.manifest.Cover, sequence.CheckpointMissing)
	}
	t.checkLaterAnchors(s)
	return s, nil
}

// readEvents gives the segment's lines to the checker, and notes in s what its manifest must match.
func (t *tenant) readEvents(ctx context.Context, s *checkedSegment) error {
	if !s.hasEvents {
		t.reportEventsFile(s.Span, sequence.EventsMissing, "the manifest has no events file")
		return nil
	}
	t.checker.File = path.Join(t.folder.path, s.EventsFile())
	digest := sha256.New()
	var failure error
	lines := t.files.lines(ctx, t.checker.File, digest, &failure)
	for e := range t.checker.Lines(lines) {
		s.lines++
		if s.lines == 1 {
			s.first = e
		}
		s.last = e
		t.noteRoot()
		if e != nil {
			t.noteEvent(e)
		}
	}
	digest.Sum(s.digest[:0])
	if isUnreadable(failure) {
		return failure
	}
	if failure != nil {
		t.reportEventsFile(s.Span, sequence.EventsSHA256Mismatch, "it cannot be unpacked: %v", failure)
	}
	return nil
}
