package recovery

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/verifier/input"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// A segment is a file of events in an archive that has verified.
type segment struct {
	format.Span
	files fs.FS
	name  string
}

// addArchive notes an archive's segments, and the checkpoints in its manifests.
func (r *recovery) addArchive(ctx context.Context, name string) error {
	archive, err := input.Open(name, nil)
	if err != nil {
		return err
	}
	r.archives = append(r.archives, archive)
	if archive.Files == nil {
		return fmt.Errorf("%s is no archive or package, and only those hold events", name)
	}
	report, err := verify.FS(ctx, archive.Files, verify.Options{Trust: format.Encode(r.public.Trust), Progress: r.opts.Progress})
	if err != nil {
		return fmt.Errorf("%s cannot be read: %w", name, err)
	}
	if err := archive.CheckRest(ctx); err != nil {
		return fmt.Errorf("%s cannot be read: %w", name, err)
	}
	for _, f := range report.Findings {
		// A key or a witness that is required today may be younger than the archive.
		if f.Reason != sequence.RequirementUnmet {
			return errUnverified(name, f)
		}
	}
	return fs.WalkDir(archive.Files, ".", func(file string, _ fs.DirEntry, err error) error {
		span, isSegment := format.ParseSegmentName(path.Base(file))
		if !isSegment || path.Base(file) != span.ManifestFile() {
			return err
		}
		return r.addSegment(archive.Files, file, span)
	})
}

func errUnverified(name string, f verify.Finding) error {
	err := fmt.Errorf("%s does not verify under this ledger's keys: %s (%s)", name, f.Reason, f.Detail)
	switch f.Reason {
	case sequence.KeyRevoked:
		return fmt.Errorf("%s rests on a revoked key, so a thief may have made it; give an archive from after the change of keys", name)
	case sequence.KeyNotPinned, sequence.ManifestSigInvalid, sequence.EventSigInvalid, sequence.CheckpointSigInvalid:
		return remedy.TakeNewerKeys.For(err)
	}
	return err
}

func (r *recovery) addSegment(files fs.FS, manifest string, span format.Span) error {
	text, err := fs.ReadFile(files, manifest)
	if err != nil {
		return err
	}
	m, err := format.ParseManifest(text)
	if err != nil {
		return err
	}
	events := path.Join(path.Dir(manifest), span.EventsFile())
	r.segments[m.Tenant] = append(r.segments[m.Tenant], &segment{Span: span, files: files, name: events})
	var refusal firstError
	for _, anchor := range append(m.Anchors, format.Anchor{Checkpoint: m.Cover}) {
		if anchor.Checkpoint != "" {
			refusal.note(r.addCheckpoint(0, []byte(anchor.Checkpoint)))
		}
	}
	return refusal.err
}

// following returns the segments that go on from head with no gap.
func following(segments []*segment, head uint64) (joined []*segment) {
	byStart := func(a, b *segment) int { return cmp.Compare(a.From, b.From) }
	for _, s := range slices.SortedStableFunc(slices.Values(segments), byStart) {
		if s.From <= head+1 && s.To > head {
			joined = append(joined, s)
			head = s.To
		}
	}
	return joined
}

var errArchiveChanged = errors.New("an archive has changed since it was verified")

// A segmentReader yields the events after a seq, each once where segments overlap.
type segmentReader struct {
	segments []*segment
	after    uint64
	err      error // why it stopped early
}

func (r *segmentReader) events(yield func(*format.Event) bool) {
	for _, s := range r.segments {
		if s.To <= r.after {
			continue
		}
		more, err := r.read(s, yield)
		if err != nil || !more {
			r.err = err
			return
		}
	}
}

func (r *segmentReader) read(s *segment, yield func(*format.Event) bool) (more bool, err error) {
	file, err := s.files.Open(s.name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, format.MaxLine+1)
	for lines.Scan() {
		e, _, err := format.ParseLine(lines.Bytes())
		if err != nil {
			return false, errArchiveChanged
		}
		if e.Seq <= r.after {
			continue
		}
		r.after = e.Seq
		if !yield(e) {
			return false, nil
		}
	}
	return true, lines.Err()
}
