package access

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/record"
)

type local struct {
	*deedlog.Ledger
	tenant string
}

// Local returns a tenant of an open ledger.
func Local(ledger *deedlog.Ledger, tenant string) Tenant { return local{ledger, tenant} }

func (l local) Run(id uint64) Run { return l.Ledger.Run(l.tenant, id) }

func (l local) Append(ctx context.Context, events ...record.Event) ([]record.Receipt, error) {
	return l.Ledger.Append(ctx, l.tenant, events...)
}

func (l local) Record(ctx context.Context, opts record.RunOptions, steps ...record.Step) (uint64, []record.Receipt, error) {
	run, receipts, err := l.Ledger.Record(ctx, l.tenant, opts, steps...)
	if run == nil {
		return 0, receipts, err
	}
	return run.ID(), receipts, err
}

func (l local) Observe(ctx context.Context, opts record.RunOptions, o record.Observation) error {
	if err := l.Ledger.Observe(ctx, l.tenant, opts, o); err != nil || o.End == "" {
		return err
	}
	return CheckpointEnd(ctx, l)
}

// CheckpointEnd signs a checkpoint once a session's end is recorded. Whoever ended it is
// waiting, so a KMS gets little time.
func CheckpointEnd(ctx context.Context, to Prover) error {
	_, err := to.Checkpoint(ctx, record.CheckpointOptions{KeyTimeout: 5 * time.Second})
	if errors.Is(err, context.DeadlineExceeded) { // which would read as if nothing were recorded
		err = errors.New("there was no time left")
	}
	if err != nil {
		return fmt.Errorf("the session's end is recorded and sealed, but it has no checkpoint until `deedlog checkpoint` or the next one signs it: %w", err)
	}
	return nil
}

func (l local) Transition(ctx context.Context, c record.Change) (record.Transition, error) {
	return l.Ledger.Transition(ctx, l.tenant, c)
}

func (l local) Events(ctx context.Context, f record.EventFilter) iter.Seq2[record.Entry, error] {
	return l.Ledger.Events(ctx, l.tenant, f)
}

func (l local) Runs(ctx context.Context, f record.RunFilter) iter.Seq2[record.RunInfo, error] {
	return l.Ledger.Runs(ctx, l.tenant, f)
}

func (l local) Sessions(ctx context.Context, f record.SessionFilter) iter.Seq2[record.SessionInfo, error] {
	return l.Ledger.Sessions(ctx, l.tenant, f)
}

func (l local) Session(ctx context.Context, id string) (record.SessionInfo, error) {
	return l.Ledger.Session(ctx, l.tenant, id)
}

func (l local) History(ctx context.Context, f record.HistoryFilter) iter.Seq2[record.Transition, error] {
	return l.Ledger.History(ctx, l.tenant, f)
}

func (l local) Checkpoint(ctx context.Context, opts record.CheckpointOptions) ([]byte, error) {
	return l.Ledger.Checkpoint(ctx, l.tenant, opts)
}

func (l local) ProveEvent(ctx context.Context, seq uint64, opts record.ProveOptions) (record.Evidence, error) {
	return l.Ledger.ProveEvent(ctx, l.tenant, seq, opts)
}

func (l local) ProveConsistency(ctx context.Context, from, to uint64, checkpoints ...[]byte) (record.Evidence, error) {
	return l.Ledger.ProveConsistency(ctx, l.tenant, from, to, checkpoints...)
}

func (l local) CreateToken(ctx context.Context, owner, scope string) (string, record.TokenInfo, error) {
	return l.Ledger.CreateToken(ctx, l.tenant, owner, scope)
}

func (l local) RevokeToken(ctx context.Context, id string) (record.TokenInfo, error) {
	return l.Ledger.RevokeToken(ctx, l.tenant, id)
}

func (l local) Tokens(ctx context.Context) ([]record.TokenInfo, error) {
	return l.Ledger.Tokens(ctx, l.tenant)
}
