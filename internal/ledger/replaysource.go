package ledger

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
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
	c, err := input.Open(name, nil)
	if err != nil {
		return err
	}
	r.archives = append(r.archives, c)
	if c.Files == nil {
		return fmt.Errorf("%s is no archive or package, and only those hold events", name)
	}
	report, err := verify.FS(ctx, c.Files, verify.Options{Trust: format.Encode(r.public.Trust), Progress: r.Progress})
	if err := cmp.Or(err, c.CheckRest(ctx)); err != nil {
		return fmt.Errorf("%s cannot be read: %w", name, err)
	}
	// A key or a witness that is required today may be younger than the archive.
	if i := slices.IndexFunc(report.Findings, func(f verify.Finding) bool { return f.Reason != sequence.RequirementUnmet }); i >= 0 {
		f, hint := report.Findings[i], ""
		if slices.Contains([]string{sequence.KeyNotPinned, sequence.ManifestSigInvalid, sequence.EventSigInvalid, sequence.CheckpointSigInvalid}, f.Reason) {
			hint = "\nIf a key was changed after this backup, take keys/ from a newer one or from a host, or add --trust with the newest trust file"
		}
		if f.Reason == sequence.KeyRevoked {
			return fmt.Errorf("%s rests on a revoked key, so a thief may have made it; give an archive from after the change of keys", name)
		}
		return fmt.Errorf("%s does not verify under this ledger's keys: %s (%s)%s", name, f.Reason, f.Detail, hint)
	}
	return fs.WalkDir(c.Files, ".", func(file string, _ fs.DirEntry, err error) error {
		span, ok := format.ParseSegmentName(path.Base(file))
		if !ok || path.Base(file) != span.ManifestFile() {
			return err
		}
		text, err := fs.ReadFile(c.Files, file)
		if err != nil {
			return err
		}
		m, err := format.ParseManifest(text)
		if err != nil {
			return err
		}
		r.segments[m.Tenant] = append(r.segments[m.Tenant], &segment{span, c.Files, path.Join(path.Dir(file), span.EventsFile())})
		for _, anchor := range append(m.Anchors, format.Anchor{Checkpoint: m.Cover}) {
			if anchor.Checkpoint != "" {
				err = cmp.Or(err, r.addCheckpoint(0, []byte(anchor.Checkpoint)))
			}
		}
		return err
	})
}

// following returns the segments that go on from head with no gap.
func following(segments []*segment, head uint64) (joined []*segment) {
	for _, s := range slices.SortedStableFunc(slices.Values(segments), func(a, b *segment) int { return cmp.Compare(a.From, b.From) }) {
		if s.From <= head+1 && s.To > head {
			joined, head = append(joined, s), s.To
		}
	}
	return joined
}

var errArchiveChanged = errors.New("an archive has changed since it was verified")

// eventsAfter yields each event once, where segments overlap.
func eventsAfter(segments []*segment, seq uint64, failure *error) iter.Seq[*format.Event] {
	read := func(s *segment, yield func(*format.Event) bool) (more bool, err error) {
		if s.To <= seq {
			return true, nil
		}
		file, err := s.files.Open(s.name)
		if err != nil {
			return false, err
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		for lines.Buffer(nil, format.MaxLine+1); lines.Scan(); {
			e, _, err := format.ParseLine(lines.Bytes())
			if err != nil {
				return false, errArchiveChanged
			} else if e.Seq > seq {
				if seq = e.Seq; !yield(e) {
					return false, nil
				}
			}
		}
		return lines.Err() == nil, lines.Err()
	}
	return func(yield func(*format.Event) bool) {
		for i, more := 0, true; more && i < len(segments); i++ {
			more, *failure = read(segments[i], yield)
		}
	}
}
