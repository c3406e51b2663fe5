package ledger

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/record"
)

// A Log is one tenant's history, as the ledger itself reads, verifies and signs it. It has no caller:
// what it appends is in the ledger's own name.
type Log struct {
	Ledger *Ledger
	Tenant string
}

// Log returns the history of a tenant whose name is known to be valid.
func (l *Ledger) Log(tenant string) Log { return Log{Ledger: l, Tenant: tenant} }

// Origin returns the first line of the log's checkpoints.
func (g Log) Origin() string { return format.Origin(g.Ledger.name, g.Tenant) }

// Write runs op in the group commit.
func (g Log) Write(ctx context.Context, op func(*store.Tx) error) error {
	if err := g.Ledger.MayWrite(ctx); err != nil {
		return err
	}
	return g.Ledger.Store.Write(ctx, g.Tenant, op)
}

// Head returns the newest event. Its seq is 0 if there is none.
func (g Log) Head(ctx context.Context) (store.Head, error) { return g.Ledger.Store.Head(ctx, g.Tenant) }

// LastSeq returns the newest seq, or [Log.ErrNoEvents].
func (g Log) LastSeq(ctx context.Context) (uint64, error) {
	head, err := g.Head(ctx)
	if err != nil {
		return 0, err
	}
	if head.Seq == 0 {
		return 0, g.ErrNoEvents()
	}
	return head.Seq, nil
}

// Event returns a stored event, unverified.
func (g Log) Event(ctx context.Context, seq uint64) (*store.Row, error) {
	row, err := g.Ledger.Store.Event(ctx, g.Tenant, seq)
	if errors.Is(err, record.ErrDamaged) {
		return row, g.unlessPruned(ctx, "event", seq, err)
	}
	return row, err
}

// Events yields stored events, unverified.
func (g Log) Events(ctx context.Context, q store.Query) iter.Seq2[*store.Row, error] {
	return g.Ledger.Store.Events(ctx, g.Tenant, q)
}

// Step returns a stored step, unverified, or nil if there is no step at that seq.
func (g Log) Step(ctx context.Context, seq uint64) (*store.Row, error) {
	if seq == 0 || seq > format.MaxSeq {
		return nil, nil
	}
	for row, err := range g.Events(ctx, store.Query{Span: format.Span{From: seq, To: seq}, StepsOnly: true}) {
		return row, err
	}
	return nil, nil
}

// Run returns the committed state of a run.
func (g Log) Run(ctx context.Context, id uint64) (store.Run, error) {
	run, err := g.Ledger.Store.Run(ctx, g.Tenant, id)
	if err != nil {
		return store.Run{}, err
	}
	if run.ID == 0 {
		return store.Run{}, g.unlessPruned(ctx, "run", id, errNoRun(g.Tenant, id))
	}
	return run, nil
}

// Tree returns the stored log tree, unverified.
func (g Log) Tree(ctx context.Context) merkle.Tree { return g.Ledger.Store.Tree(ctx, g.Tenant) }

// Prefix returns the stored tree at size, and the proof that it is the start of later.
func (g Log) Prefix(ctx context.Context, size uint64, later format.Checkpoint) (merkle.Frontier, []format.Hash, error) {
	tree := g.Tree(ctx)
	earlier, err := tree.Frontier(size)
	if err != nil {
		return merkle.Frontier{}, nil, err
	}
	proof, err := tree.Consistency(size, later.Size)
	if err != nil {
		return merkle.Frontier{}, nil, err
	}
	if merkle.SHA256.VerifyConsistency(size, later.Size, proof, earlier.Root(), later.Root) != nil {
		return merkle.Frontier{}, nil, g.ErrBadTree()
	}
	return earlier, proof, nil
}

// CheckpointOf returns the checkpoint of a state of the log.
func (g Log) CheckpointOf(tree merkle.Frontier) format.Checkpoint {
	return format.Checkpoint{Origin: g.Origin(), Size: tree.Size(), Root: tree.Root()}
}

// Exclude keeps other goroutines, processes and hosts from the work of this name, and refuses
// a log that takes no event. No writer waits for it, and it must not be nested.
func (g Log) Exclude(ctx context.Context, work string) (unlock func(), err error) {
	if err := g.Ledger.MayWrite(ctx); err != nil {
		return nil, err
	}
	if err := g.checkLive(ctx); err != nil {
		return nil, err
	}
	return g.Ledger.Exclude(ctx, work)
}

// Exclude keeps other goroutines, processes and hosts from the work of this name.
func (l *Ledger) Exclude(ctx context.Context, work string) (unlock func(), err error) {
	unlockHost, err := l.Keyring.LockWork(ctx, work)
	if err != nil {
		return nil, err
	}
	unlockDatabase, err := l.Store.ExcludeAround(ctx, work)
	if err != nil {
		unlockHost()
		return nil, err
	}
	return func() {
		unlockDatabase()
		unlockHost()
	}, nil
}

// StoredTime parses a time in the database. It gives the zero time for a damaged one, which a check reports.
func StoredTime(text string) time.Time {
	t, _ := format.ParseTimestamp(text)
	return t
}
