// Package access gives the commands one way to a tenant, whether its ledger is open in
// this process or behind a server.
package access

import (
	"context"
	"iter"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/record"
)

// A Tenant has the calls of [deedlog.Ledger] for one tenant.
type Tenant interface {
	Importer
	Lister
	Prover
	Issuer
}

// A Recorder writes.
type Recorder interface {
	Append(context.Context, ...record.Event) ([]record.Receipt, error)
	// Record returns the id of the open run, or 0.
	Record(context.Context, record.RunOptions, ...record.Step) (uint64, []record.Receipt, error)
	// Observe also has a checkpoint signed if the session ends, now or in time.
	Observe(context.Context, record.RunOptions, record.Observation) error
	Transition(context.Context, record.Change) (record.Transition, error)
	Run(id uint64) Run
}

// A Run is a [deedlog.Run] or a [client.Run].
type Run interface {
	Seal(ctx context.Context, end string) (record.Receipt, error)
	Capsule(context.Context, record.CapsuleOptions) (record.Evidence, error)
	Disclose(context.Context, record.DiscloseOptions) (record.Evidence, error)
}

// A Lister reads.
type Lister interface {
	Events(context.Context, record.EventFilter) iter.Seq2[record.Entry, error]
	Runs(context.Context, record.RunFilter) iter.Seq2[record.RunInfo, error]
	Sessions(context.Context, record.SessionFilter) iter.Seq2[record.SessionInfo, error]
	Session(ctx context.Context, id string) (record.SessionInfo, error)
	History(context.Context, record.HistoryFilter) iter.Seq2[record.Transition, error]
}

// A Prover makes evidence.
type Prover interface {
	Trust(context.Context) ([]byte, error)
	Checkpoint(context.Context, record.CheckpointOptions) ([]byte, error)
	ProveEvent(ctx context.Context, seq uint64, opts record.ProveOptions) (record.Evidence, error)
	ProveConsistency(ctx context.Context, from, to uint64, checkpoints ...[]byte) (record.Evidence, error)
	Export(ctx context.Context, path string, opts record.ExportOptions) ([]record.Exported, error)
}

// An Issuer manages tokens.
type Issuer interface {
	CreateToken(ctx context.Context, owner, scope string) (string, record.TokenInfo, error)
	RevokeToken(ctx context.Context, id string) (record.TokenInfo, error)
	Tokens(context.Context) ([]record.TokenInfo, error)
}

type remote struct{ *client.Client }

// Remote returns the tenant of a client's token.
func Remote(c *client.Client) Tenant { return remote{c} }

func (r remote) Run(id uint64) Run { return r.Client.Run(id) }

func (r remote) Record(ctx context.Context, opts record.RunOptions, steps ...record.Step) (uint64, []record.Receipt, error) {
	run, receipts, err := r.Client.Record(ctx, opts, steps...)
	if run == nil {
		return 0, receipts, err
	}
	return run.ID(), receipts, err
}
