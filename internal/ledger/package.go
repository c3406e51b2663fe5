package ledger

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// Package writes one zip file with a period's archive and documents about it. It records an
// event that commits to every byte of them, and puts that event into the file, under a
// checkpoint. It overwrites nothing, and the file appears whole or not at all.
func (l *Ledger) Package(ctx context.Context, tenant, path string, opts PackageOptions) (Packaged, error) {
	if opts.Period == "" || opts.Documents == nil || !strings.EqualFold(filepath.Ext(path), ".zip") {
		return Packaged{}, errkind.Invalid.Mark(errors.New("a package needs a period, documents, and a name that ends in .zip"))
	}
	x, err := l.newExport(ctx, ExportOptions{Tenants: []string{tenant}, Period: opts.Period, WithholdMeta: opts.WithholdMeta, Checkpoints: opts.Checkpoints, Progress: opts.Progress})
	if err := errors.Join(err, format.CheckField("framework", opts.Framework)); err != nil {
		return Packaged{}, err
	}
	out, err := archive.CreatePackage(path)
	if err != nil {
		return Packaged{}, err
	}
	defer out.Discard()
	x.out, x.packaged = out.Archive, true
	exported, err := x.write(ctx)
	if err != nil {
		return Packaged{}, err
	}
	p := Packaged{Exported: exported[0]}
	last, err := l.store.Event(ctx, tenant, p.ToSeq)
	if err != nil {
		return Packaged{}, err
	}
	end := format.Timestamp(x.period.End)
	p.Interim = last.OccurredAt < end
	if err := opts.Documents(out.ArchivePath, p.Interim, out.Documents); err != nil {
		return Packaged{}, err
	}
	m := &format.Package{Format: format.PackageFormat, Origin: format.Origin(l.name, tenant), Period: x.period.String(), Interim: p.Interim, Framework: opts.Framework}
	if err := out.Fill(ctx, m); err != nil {
		return Packaged{}, err
	}
	// After a crash from here on, the ledger has the seal of a package that nobody holds.
	if err := l.sealPackage(ctx, m, &p, end); err != nil {
		return Packaged{}, err
	}
	return p, out.Publish(m)
}

func (l *Ledger) sealPackage(ctx context.Context, m *format.Package, p *Packaged, end string) error {
	subject := format.Upkeep(format.ActionPackage)
	subject.TargetKind, subject.TargetID = "period", m.Period
	meta := format.Encode(map[string]any{"framework": m.Framework, "from_seq": p.FromSeq, "to_seq": p.ToSeq})
	err := l.write(ctx, p.Tenant, func(tx *store.Tx) error {
		head := tx.Append(store.Draft{Subject: subject, Meta: meta, PayloadHash: m.PayloadHash()})
		if p.Interim && head.OccurredAt >= end {
			return errors.New("the period ended while it was being packaged; package it again, to have all of it")
		}
		p.SealSeq = head.Seq
		return nil
	})
	if err != nil {
		return err
	}
	// These two check their own results as the verifier will.
	ev, err := l.ProveEvent(ctx, p.Tenant, p.SealSeq, ProveOptions{})
	if err != nil {
		return fmt.Errorf("the package is not written, for its seal, event %d, has no checkpoint: %w", p.SealSeq, err)
	}
	var inclusion format.Inclusion
	if err := format.Decode(ev.File, &inclusion); err != nil {
		return err
	}
	note, err := format.ParseNote(inclusion.Log.Checkpoint)
	if err != nil {
		return err
	}
	joined, err := l.ProveConsistency(ctx, p.Tenant, p.ToSeq, note.Size, []byte(note.Text))
	if err != nil {
		return err
	}
	proof, err := format.ParseProof(joined.File)
	m.Seal = &format.PackageSeal{Included: inclusion.Log.Included, Checkpoint: note.Text, Consistency: proof.Hashes}
	return err
}
