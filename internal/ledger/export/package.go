package export

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// Package writes one zip file with a period's archive and documents about it. It records an
// event that commits to every byte of them, and puts that event into the file, under a checkpoint.
func Package(ctx context.Context, t *ledger.Tenant, path string, opts record.PackageOptions) (record.Packaged, error) {
	return writePackage(ctx, t, path, opts, false)
}

// PackageVerifiedByDocuments is [Package] for an opts.Documents that runs the verifier on the archive, against
// the ledger's keys, and fails unless that verifies. The events' signatures are then checked there alone.
func PackageVerifiedByDocuments(ctx context.Context, t *ledger.Tenant, path string, opts record.PackageOptions) (record.Packaged, error) {
	return writePackage(ctx, t, path, opts, true)
}

func writePackage(
	ctx context.Context, t *ledger.Tenant, path string, opts record.PackageOptions, verifiedLater bool,
) (record.Packaged, error) {
	if opts.Period == "" || !strings.EqualFold(filepath.Ext(path), ".zip") {
		return record.Packaged{}, errkind.Invalid.Errorf("a package needs a period, and a name that ends in .zip")
	}
	if opts.Documents == nil {
		return record.Packaged{}, errkind.Invalid.Errorf("a package needs documents")
	}
	log := t.Log()
	x, err := plan(ctx, log.Ledger, t.Caller(), record.ExportOptions{
		Tenants:      []string{log.Tenant},
		Period:       opts.Period,
		WithholdMeta: opts.WithholdMeta,
		Checkpoints:  opts.Checkpoints,
		Progress:     opts.Progress,
	})
	if err != nil {
		return record.Packaged{}, err
	}
	if err := format.CheckField("framework", opts.Framework); err != nil {
		return record.Packaged{}, errkind.Invalid.Mark(err)
	}
	out, err := archive.CreatePackage(path)
	if err != nil {
		return record.Packaged{}, err
	}
	defer out.Discard()
	x.packaged = true
	x.verifiedLater = verifiedLater
	exported, err := x.write(ctx, out.Archive)
	if err != nil {
		return record.Packaged{}, err
	}
	p := record.Packaged{Exported: exported[0]}
	last, err := log.Event(ctx, p.ToSeq)
	if err != nil {
		return record.Packaged{}, err
	}
	periodEnd := format.Timestamp(x.period.End)
	p.Interim = last.OccurredAt < periodEnd
	if err := opts.Documents(out.ArchivePath, p.Interim, out.Documents); err != nil {
		return record.Packaged{}, err
	}
	m := &format.Package{
		Format:    format.PackageFormat,
		Origin:    log.Origin(),
		Period:    x.period.String(),
		Interim:   p.Interim,
		Framework: opts.Framework,
	}
	if err := out.Fill(ctx, m); err != nil {
		return record.Packaged{}, err
	}
	// After a crash from here on, the ledger has the seal of a package that nobody holds.
	p.SealSeq, err = recordSeal(ctx, t, m, p.Exported, periodEnd)
	if err != nil {
		return record.Packaged{}, err
	}
	m.Seal, err = proveSeal(ctx, t, p)
	if err != nil {
		return record.Packaged{}, err
	}
	return p, out.Publish(m)
}

// recordSeal appends the event that commits to a package, and returns its seq.
func recordSeal(ctx context.Context, t *ledger.Tenant, m *format.Package, of record.Exported, periodEnd string) (seq uint64, err error) {
	subject := format.Upkeep(format.ActionPackage)
	subject.TargetKind = "period"
	subject.TargetID = m.Period
	meta := format.Encode(map[string]any{"framework": m.Framework, "from_seq": of.FromSeq, "to_seq": of.ToSeq})
	err = t.Log().Write(ctx, func(tx *store.Tx) error {
		if err := t.NameAuthor(tx); err != nil {
			return err
		}
		head := tx.Append(store.Draft{Subject: subject, Meta: meta, PayloadHash: m.PayloadHash()})
		if m.Interim && head.OccurredAt >= periodEnd {
			return errors.New("the period ended while it was being packaged; package it again, to have all of it")
		}
		seq = head.Seq
		return nil
	})
	return seq, err
}

// proveSeal puts the seal under a checkpoint, and joins that to the archive's end. Both
// proofs are checked as the verifier will.
func proveSeal(ctx context.Context, t *ledger.Tenant, p record.Packaged) (*format.PackageSeal, error) {
	included, err := ProveEvent(ctx, t, p.SealSeq, record.ProveOptions{})
	if err != nil {
		return nil, fmt.Errorf("the package is not written, for its seal, event %d, has no checkpoint: %w", p.SealSeq, err)
	}
	var inclusion format.Inclusion
	if err := format.Decode(included.File, &inclusion); err != nil {
		return nil, err
	}
	note, err := format.ParseNote(inclusion.Log.Checkpoint)
	if err != nil {
		return nil, err
	}
	joined, err := ProveConsistency(ctx, t, p.ToSeq, note.Size, []byte(note.Text))
	if err != nil {
		return nil, err
	}
	proof, err := format.ParseProof(joined.File)
	if err != nil {
		return nil, err
	}
	return &format.PackageSeal{Included: inclusion.Log.Included, Checkpoint: note.Text, Consistency: proof.Hashes}, nil
}
