package export

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// This file writes the archive of events that are about to be pruned.

// Shelve adds a span as one segment, which verifies alone. It refuses an event that still has its details.
func Shelve(ctx context.Context, log ledger.Log, shelf archive.Shelf, span format.Span) error {
	_, key, err := log.EvidenceHead(ctx)
	if err != nil {
		return err
	}
	cover, err := anchoring.Cover(ctx, log, span.To, nil)
	if err != nil {
		return err
	}
	out, err := shelf.Add(ctx, span)
	if err != nil {
		return err
	}
	defer out.Discard()
	w := &spanWriter{export: &export{ledger: log.Ledger}, log: log, key: key, cover: cover, tick: func() {}, refusesDetails: true}
	if err := w.write(ctx, out, span, span.To-span.From+1); err != nil {
		return err
	}
	return out.Publish()
}

// CheckShelved reads a segment back, and refuses it unless it verifies and is of this log. It returns what a pruning records of it.
func CheckShelved(ctx context.Context, log ledger.Log, shelf archive.Shelf, span format.Span) (format.PruneMeta, error) {
	temporary, err := os.MkdirTemp("", "deedlog-segment-*")
	if err != nil {
		return format.PruneMeta{}, err
	}
	defer os.RemoveAll(temporary)
	copied := filepath.Join(temporary, "archive")
	if err := shelf.ReadBack(ctx, span, copied); err != nil {
		return format.PruneMeta{}, err
	}
	if err := verifyShelved(ctx, log, copied, span); err != nil {
		return format.PruneMeta{}, err
	}
	text, err := os.ReadFile(filepath.Join(copied, log.Tenant, span.ManifestFile()))
	if err != nil {
		return format.PruneMeta{}, err
	}
	manifest, err := format.ParseManifest(text)
	if err != nil {
		return format.PruneMeta{}, err
	}
	// A checkpoint vouches for the tree, the tree for the last event's hash, and that hash for the whole segment.
	cover, err := log.CoverUpTo(ctx, span.To, nil)
	if err != nil {
		return format.PruneMeta{}, err
	}
	end, _, err := log.Prefix(ctx, span.To, cover.Checkpoint)
	if err != nil {
		return format.PruneMeta{}, err
	}
	before, err := log.Tree(ctx).Frontier(span.To - 1)
	if err != nil {
		return format.PruneMeta{}, err
	}
	if archived, _ := before.Append(format.LogLeaf(manifest.LastHash)); archived.Root() != end.Root() {
		return format.PruneMeta{}, fmt.Errorf("its %s is of another history than the ledger's", span.EventsFile())
	}
	last, err := checkedEvent(ctx, log, span.To)
	meta := format.PruneMeta{FromSeq: span.From, ToSeq: span.To, Root: end.Root(), LastHash: manifest.LastHash, LastAt: last.OccurredAt}
	return meta, err
}

func verifyShelved(ctx context.Context, log ledger.Log, path string, span format.Span) error {
	trust, err := log.Pinned(ctx)
	if err != nil {
		return err
	}
	report, err := verify.Path(ctx, path, verify.Options{Trust: format.Encode(trust)})
	if err != nil {
		return err
	}
	for _, f := range report.Findings {
		// The keys may have changed since an earlier try wrote it. The caller compares it with the log itself.
		if f.Reason != sequence.RequirementUnmet && f.Reason != sequence.KeyRevoked {
			return fmt.Errorf("its %s does not verify: %s at event %d (%s)", span.EventsFile(), f.Reason, f.Seq, f.Detail)
		}
	}
	if verified := report.Ranges[log.Tenant]; verified.FromSeq != span.From || verified.ToSeq != span.To {
		return fmt.Errorf("it has other segments among the events %d to %d", span.From, span.To)
	}
	return nil
}
