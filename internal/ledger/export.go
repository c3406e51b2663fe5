package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// Export writes an archive to a folder, or to a zip file if path ends in ".zip".
// It overwrites nothing, and the archive appears whole or not at all. Writers
// go on meanwhile. Export signs a checkpoint if it has none that covers the range.
//
// To s3://BUCKET/PREFIX it adds the events that are not there yet, under Object Lock,
// through the program deedlog-cloud. What is there verifies after each segment, and a
// call that was cut short is finished by the next.
func (l *Ledger) Export(ctx context.Context, path string, opts ExportOptions) ([]Exported, error) {
	x, err := l.newExport(ctx, opts)
	if err != nil {
		return nil, err
	}
	if cloud.IsBucket(path) {
		return x.toBucket(ctx, path)
	} else if !opts.RetainUntil.IsZero() || opts.Governance {
		return nil, errkind.Invalid.Mark(errors.New("only an export to s3://BUCKET can be locked"))
	}
	if x.out, err = archive.Create(path, x.Tenants); err != nil {
		return nil, err
	}
	return x.write(ctx)
}

// ExportZip is [Ledger.Export] to a stream. After an error the zip file lacks its end.
func (l *Ledger) ExportZip(ctx context.Context, w io.Writer, opts ExportOptions) ([]Exported, error) {
	x, err := l.newExport(ctx, opts)
	if err != nil {
		return nil, err
	}
	x.out = archive.Stream(w)
	return x.write(ctx)
}

func (x *export) write(ctx context.Context) (_ []Exported, err error) {
	defer x.out.Discard()
	exported := make([]Exported, len(x.Tenants))
	for i, tenant := range x.Tenants {
		if exported[i], err = x.tenant(ctx, tenant); err != nil {
			return nil, err
		}
	}
	if err := x.out.Publish(); err != nil {
		return nil, err
	}
	return exported, nil
}

// An export is one call of Export, with its options parsed.
type export struct {
	ExportOptions
	ledger   *Ledger
	out      archive.Output
	period   *format.Period
	outside  map[string][]format.Checkpoint // by tenant
	packaged bool
}

func (l *Ledger) newExport(ctx context.Context, opts ExportOptions) (x *export, err error) {
	x = &export{ExportOptions: opts, ledger: l, outside: map[string][]format.Checkpoint{}}
	if x.SegmentEvents = cmp.Or(x.SegmentEvents, 10_000); len(x.Tenants) == 0 {
		if x.Tenants, err = l.liveTenants(ctx); err != nil || len(x.Tenants) == 0 {
			return nil, cmp.Or(err, errors.New("the ledger has no events; record some with `deedlog import` or `deedlog append`"))
		}
	}
	x.Tenants = slices.Compact(slices.Sorted(slices.Values(x.Tenants)))
	for _, tenant := range x.Tenants {
		if err := format.CheckName("tenant", tenant); err != nil {
			return nil, err
		}
	}
	if x.Period != "" {
		if x.FromSeq != 0 || x.ToSeq != 0 {
			return nil, errkind.Invalid.Mark(errors.New("give a period or a range of seqs, not both"))
		}
		period, err := format.ParsePeriod(x.Period)
		if err != nil {
			return nil, errkind.Invalid.Mark(err)
		}
		x.period = &period
	}
	for i, text := range x.Checkpoints {
		note, err := sequence.ParseSavedNote(i, text)
		if err != nil {
			return nil, errkind.Invalid.Mark(err)
		}
		tenant, ours := strings.CutPrefix(note.Origin, format.Origin(l.name, ""))
		if !ours || !slices.Contains(x.Tenants, tenant) {
			return nil, errkind.Invalid.Mark(fmt.Errorf("checkpoint %d is of %.140q, which is not being exported; check the ledger and the tenant", i+1, note.Origin))
		}
		x.outside[tenant] = append(x.outside[tenant], note.Checkpoint)
	}
	return x, nil
}

func (x *export) tenant(ctx context.Context, tenant string) (Exported, error) {
	l := x.ledger
	head, key, err := l.settle(ctx, tenant)
	if err != nil {
		return Exported{}, err
	}
	span, warnings, err := x.span(ctx, tenant, head.Seq)
	if err != nil {
		return Exported{}, err
	}
	findCover := l.evidenceCover
	if x.ForReading {
		findCover = l.readingCover
	}
	cover, err := findCover(ctx, tenant, span.To, x.Progress)
	if err == nil && x.period == nil && x.ToSeq == 0 {
		span.To, key, err = l.endAt(ctx, tenant, cover, span.To, key)
	}
	if err != nil {
		return Exported{}, err
	}
	warnings = append(warnings, cover.warnings...)
	if heir, _ := l.heir(ctx, tenant); heir != tenant {
		warnings = append(warnings, fmt.Sprintf("Tenant %s is retired, and its evidence ends at event %d. Tenant %s goes on from it.", tenant, head.Seq, heir))
	}
	erasedLater, err := x.writeSpan(ctx, x.out, span, x.SegmentEvents, tenantExport{tenant, key, cover, ticker(x.Progress, span.To-span.From+1)})
	if erasedLater > 0 {
		warnings = append(warnings, fmt.Sprintf("The erasure of %s is recorded after this range, so the auditor sees their details as withheld.",
			usertext.Count(erasedLater, "event", "events")))
	}
	return Exported{Tenant: tenant, FromSeq: span.From, ToSeq: span.To, Warnings: warnings}, err
}

// endAt moves the end of an export from head to its cover, which is later if writers have
// gone on: only an export that ends there can be shown complete. The key may have changed too.
func (l *Ledger) endAt(ctx context.Context, tenant string, cover *checkpoint, head uint64, key format.PrivateKey) (_ uint64, _ format.PrivateKey, err error) {
	if cover.Size > head {
		_, key, err = l.settle(ctx, tenant)
	}
	return cover.Size, key, err
}

// A tenantExport is what all the spans of one tenant share.
type tenantExport struct {
	tenant string
	key    format.PrivateKey
	cover  *checkpoint
	tick   func()
}

// writeSpan writes a range that verifies alone, and returns how many of its events an
// erasure after it names.
func (x *export) writeSpan(ctx context.Context, out archive.Output, span format.Span, segmentEvents uint64, t tenantExport) (erasedLater uint64, err error) {
	l, tenant, cover := x.ledger, t.tenant, t.cover
	tree := l.store.Tree(ctx, tenant)
	end, err := tree.Frontier(span.To)
	if err != nil {
		return 0, err
	}
	later, err := l.anchorsOver(ctx, tenant, span.To, format.AnchorTimestamp, format.AnchorEVM)
	if err != nil {
		return 0, err
	}
	var anchors []format.Anchor
	own := []format.Checkpoint{cover.Checkpoint}
	for _, a := range later {
		anchors, own = append(anchors, a.meta), append(own, a.Checkpoint)
	}
	proofs, err := x.proofs(ctx, tenant, span, end.Root(), own)
	if err != nil {
		return 0, err
	}
	start, err := tree.Frontier(span.From - 1)
	if err != nil {
		return 0, err
	}
	trust, err := l.pinned(ctx, tenant)
	if err != nil {
		return 0, err
	}
	w := &archive.Writer{
		Output: out, Origin: cover.Origin, Key: t.key, Last: span.To, SegmentEvents: segmentEvents,
		Tree: start, Cover: cover.note, Proofs: proofs, Anchors: anchors, Packaged: x.packaged,
	}
	// A signature is in no hash, so the checkpoint does not vouch for it.
	var findings sequence.Findings
	_, err = l.scan(ctx, scan{
		Config: sequence.Config{Tenant: tenant, Trust: trust, From: span.From, ChainOnly: true},
		to:     span.To, start: start, wholeMeta: true,
		visit: func(e *format.Event, _ merkle.Frontier) error {
			if err := refusal(&findings, "nothing is exported"); err != nil {
				return err
			}
			t.tick()
			if e.ErasedBy > span.To {
				erasedLater++
			} else if x.WithholdMeta && !format.KeepsMeta(e.Action) {
				e = new(e.Withheld())
			}
			return w.Add(e)
		},
	}, &findings)
	if err := cmp.Or(err, refusal(&findings, "nothing is exported")); err != nil {
		return 0, err
	}
	if !end.Equal(w.Tree) {
		return 0, errBadTree(tenant)
	}
	return erasedLater, nil
}
