package cli

import (
	"context"
	"iter"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ingest/importer"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/ledger/upkeep"
	"github.com/deedlog/deedlog/internal/sys/here"
	"github.com/deedlog/deedlog/record"
)

// A target is the tenant that a command works on, in an open ledger or behind a server.
type target interface {
	importer.Target
	timeline.Lister
	prover

	Size(context.Context) (uint64, error)
	Append(context.Context, ...record.Event) ([]record.Receipt, error)
	// Observe also has a checkpoint signed if the session ends, now or in time.
	Observe(context.Context, record.RunOptions, record.Observation) error
	Transition(context.Context, record.Change) (record.Transition, error)
	Runs(context.Context, record.RunFilter) iter.Seq2[record.RunInfo, error]
	History(context.Context, record.HistoryFilter) iter.Seq2[record.Transition, error]
	Review(ctx context.Context, finding string, opts record.ReviewOptions) (record.Receipt, error)

	IssueToken(context.Context, record.TokenOptions) (string, record.TokenInfo, error)
	RevokeToken(ctx context.Context, id string) (record.TokenInfo, error)
	Tokens(context.Context) ([]record.TokenInfo, error)
}

// A prover makes evidence.
type prover interface {
	Trust(context.Context) ([]byte, error)
	Checkpoint(context.Context, record.CheckpointOptions) ([]byte, error)
	ProveEvent(ctx context.Context, seq uint64, opts record.ProveOptions) (record.Evidence, error)
	ProveConsistency(ctx context.Context, from, to uint64, checkpoints ...[]byte) (record.Evidence, error)
	Export(ctx context.Context, path string, opts record.ExportOptions) ([]record.Exported, error)
	Capsule(ctx context.Context, run uint64, opts record.CapsuleOptions) (record.Evidence, error)
	Disclose(ctx context.Context, run uint64, opts record.DiscloseOptions) (record.Evidence, error)
}

// localTarget is a tenant of the ledger on this host.
type localTarget struct{ *ledger.Tenant }

func (t localTarget) Observe(ctx context.Context, opts record.RunOptions, o record.Observation) error {
	if err := t.Tenant.Observe(ctx, opts, o); err != nil || o.End == "" {
		return err
	}
	return upkeep.CheckpointAtEnd(ctx, t.Tenant)
}

func (t localTarget) Checkpoint(ctx context.Context, opts record.CheckpointOptions) ([]byte, error) {
	return anchoring.Checkpoint(ctx, t.Tenant, opts)
}

func (t localTarget) ProveEvent(ctx context.Context, seq uint64, opts record.ProveOptions) (record.Evidence, error) {
	return export.ProveEvent(ctx, t.Tenant, seq, opts)
}

func (t localTarget) ProveConsistency(ctx context.Context, from, to uint64, checkpoints ...[]byte) (record.Evidence, error) {
	return export.ProveConsistency(ctx, t.Tenant, from, to, checkpoints...)
}

func (t localTarget) Export(ctx context.Context, path string, opts record.ExportOptions) ([]record.Exported, error) {
	return export.Archive(ctx, t.Log().Ledger, t.Caller(), path, opts)
}

func (t localTarget) Capsule(ctx context.Context, run uint64, opts record.CapsuleOptions) (record.Evidence, error) {
	return export.Capsule(ctx, t.Tenant, run, opts)
}

func (t localTarget) Disclose(ctx context.Context, run uint64, opts record.DiscloseOptions) (record.Evidence, error) {
	account, host := here.Names()
	return export.Disclose(ctx, t.ReadVault(format.ReadDisclosure, account, host), run, opts)
}

// remoteTarget is the tenant of a client's token.
type remoteTarget struct{ importer.Server }

func (t remoteTarget) Capsule(ctx context.Context, run uint64, opts record.CapsuleOptions) (record.Evidence, error) {
	return t.Run(run).Capsule(ctx, opts)
}

func (t remoteTarget) Disclose(ctx context.Context, run uint64, opts record.DiscloseOptions) (record.Evidence, error) {
	return t.Run(run).Disclose(ctx, opts)
}
