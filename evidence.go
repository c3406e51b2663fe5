package deedlog

import (
	"context"
	"io"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/sys/here"
)

// Trust returns the trust file: the public keys with which an auditor verifies
// this ledger's evidence. It changes whenever a key does.
func (l *Ledger) Trust(ctx context.Context) ([]byte, error) { return l.engine.Trust(ctx) }

// TenantTrust is [Ledger.Trust] for the auditor of one tenant, and is not to be used
// for another. It leaves out where the other tenants changed keys, and so their names.
func (l *Ledger) TenantTrust(ctx context.Context, tenant string) ([]byte, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return nil, err
	}
	return t.Log().Trust(ctx)
}

// Checkpoint returns a signed note that commits to all of a tenant's events. An
// auditor who keeps it can later tell if any of them was removed or rewritten,
// even by someone with every key.
//
// It first verifies the events since the last checkpoint, without blocking
// writers. If there are none, it returns that checkpoint again.
func (l *Ledger) Checkpoint(ctx context.Context, tenant string, opts CheckpointOptions) ([]byte, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return nil, err
	}
	return anchoring.Checkpoint(ctx, t, opts)
}

// Export writes an archive to a folder, or to a zip file if path ends in ".zip".
// It overwrites nothing, and the archive appears whole or not at all. Writers
// go on meanwhile. Export signs a checkpoint if it has none that covers the range.
//
// To s3://BUCKET/PREFIX it adds the events that are not there yet, under Object Lock,
// through the program deedlog-cloud. What is there verifies after each segment, and a
// call that was cut short is finished by the next.
func (l *Ledger) Export(ctx context.Context, path string, opts ExportOptions) ([]Exported, error) {
	return export.Archive(ctx, l.engine, ledger.Host(), path, opts)
}

// ExportZip is [Ledger.Export] to a stream. After an error the zip file lacks its end.
func (l *Ledger) ExportZip(ctx context.Context, w io.Writer, opts ExportOptions) ([]Exported, error) {
	return export.Zip(ctx, l.engine, ledger.Host(), w, opts)
}

// Package writes one zip file with a period's archive and documents about it. It records an
// event that commits to every byte of them, and puts that event into the file, under a
// checkpoint. It overwrites nothing, and the file appears whole or not at all.
func (l *Ledger) Package(ctx context.Context, tenant, path string, opts PackageOptions) (Packaged, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return Packaged{}, err
	}
	return export.Package(ctx, t, path, opts)
}

// Capsule returns the portable proof of a sealed run: its steps, its seal, and
// the hashes that put the seal under a checkpoint. It reveals no content and no
// other event, and stays valid however the log grows.
func (r *Run) Capsule(ctx context.Context, opts CapsuleOptions) (Evidence, error) {
	t, err := r.ledger.tenant(r.tenant)
	if err != nil {
		return Evidence{}, err
	}
	return export.Capsule(ctx, t, r.id, opts)
}

// ProveEvent returns an inclusion proof: one event, and the hashes that put it
// under a checkpoint. It reveals no other event but the erasure of this one.
func (l *Ledger) ProveEvent(ctx context.Context, tenant string, seq uint64, opts ProveOptions) (Evidence, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return Evidence{}, err
	}
	return export.ProveEvent(ctx, t, seq, opts)
}

// ProveConsistency returns a proof that a tenant's log at size from is the start
// of its log at size to. It joins two checkpoints, or evidence and a checkpoint
// from before or after it, and has O(log n) hashes. It refuses if one of
// checkpoints, which are optional, is not of this log.
func (l *Ledger) ProveConsistency(ctx context.Context, tenant string, from, to uint64, checkpoints ...[]byte) (Evidence, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return Evidence{}, err
	}
	return export.ProveConsistency(ctx, t, from, to, checkpoints...)
}

// SetVault makes the ledger keep the content of every later step, in all tenants,
// encrypted to these age recipients ("age1…"). Any one of their secret keys opens
// it for [Run.Disclose]; the ledger has none of them. With no recipients, which is
// how a ledger starts, it keeps no more content.
//
// What the vault holds already stays as it is. A step that is recorded again, and
// skipped for its [Step.Key], adds its content unless that was erased.
func (l *Ledger) SetVault(ctx context.Context, recipients ...string) (err error) {
	if len(recipients) == 0 {
		return l.KeepInVault(ctx, KeepNothing)
	}
	return l.KeepInVault(ctx, KeepAll, recipients...)
}

// KeepInVault is [Ledger.SetVault] with a choice of what is kept: [KeepCommands] and
// [KeepAll] need recipients, and [KeepNothing] takes none.
func (l *Ledger) KeepInVault(ctx context.Context, keep string, recipients ...string) error {
	return l.engine.SetVault(ctx, keep, recipients...)
}

// Vault says what the vault keeps, and what it holds of a tenant.
func (l *Ledger) Vault(ctx context.Context, tenant string) (VaultInfo, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return VaultInfo{}, err
	}
	return t.Vault(ctx)
}

// Disclose returns a file with steps of the run, and the salts and exact content
// that open their commitments. An auditor checks it against an archive or a
// capsule. The file is not encrypted. If it opens the vault, that is recorded as an event.
func (r *Run) Disclose(ctx context.Context, opts DiscloseOptions) (Evidence, error) {
	t, err := r.ledger.tenant(r.tenant)
	if err != nil {
		return Evidence{}, err
	}
	account, host := here.Names()
	return export.Disclose(ctx, t.ReadVault(format.ReadDisclosure, account, host), r.id, opts)
}
