package ledger

import (
	"context"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// This file tells events that are pruned from events that are lost. Only a signed event makes
// the difference, so that nobody with the database can have a loss excused.

// A Pruning is what a log's newest audit.prune event says. It is zero for a log that was never pruned.
type Pruning struct {
	store.Cut
	format.PruneMeta
	Seq    uint64 // of that event
	tenant string
}

// Pruning is zero too if those events are not as the ledger signed them. A check then finds what is missing.
func (g Log) Pruning(ctx context.Context) (Pruning, error) {
	row, err := g.Ledger.Store.NewestPruning(ctx, g.Tenant)
	if err != nil || row == nil {
		return Pruning{}, err
	}
	public, err := g.Ledger.Keyring.Read()
	if err != nil {
		return Pruning{}, err
	}
	p := Pruning{Seq: row.Seq, tenant: g.Tenant}
	if !IsOwn(public, row) || format.DecodeMeta(row.Meta, &p.PruneMeta) != nil {
		return Pruning{}, nil
	}
	p.To = p.ToSeq
	carries := store.Query{Span: format.Span{From: row.Seq - p.Carries, To: row.Seq - 1}, Action: format.ActionCarry}
	for carry, err := range g.Events(ctx, carries) {
		if err != nil {
			return Pruning{}, err
		}
		var meta format.CarryMeta
		if IsOwn(public, carry) && format.DecodeMeta(carry.Meta, &meta) == nil {
			p.Carried = append(p.Carried, meta.Seqs...)
			p.Carries--
		}
	}
	if p.Carries != 0 {
		return Pruning{}, nil
	}
	return p, nil
}

// Refuse returns [record.ErrPruned] for the event or the run with this number.
func (p Pruning) Refuse(what string, seq uint64) error {
	return errkind.NotFound.Errorf("%s %d of tenant %s is among the events 1 to %d, which are %w into %s",
		what, seq, p.tenant, p.To, record.ErrPruned, p.Archive)
}

// unlessPruned returns the error for something that the database does not have.
func (g Log) unlessPruned(ctx context.Context, what string, seq uint64, otherwise error) error {
	pruned, err := g.Pruning(ctx)
	if err != nil {
		return err
	}
	if seq == 0 || pruned.Keeps(seq) {
		return otherwise
	}
	return pruned.Refuse(what, seq)
}

// ExcludePruning keeps all hosts from pruning until unlock is called.
func (l *Ledger) ExcludePruning(ctx context.Context) (unlock func(), err error) {
	return l.Exclude(ctx, "prune")
}

// pastPruned moves a mark on to where the pruned events end, for a host that has not signed since before those.
func (g Log) pastPruned(ctx context.Context, mark keyring.Mark) (keyring.Mark, error) {
	pruned, err := g.Pruning(ctx)
	if err != nil || pruned.To <= mark.Tree.Size() {
		return mark, err
	}
	end, err := g.Tree(ctx).Frontier(pruned.To)
	if err != nil {
		return mark, err
	}
	if end.Root() != pruned.Root {
		return mark, g.ErrBadTree()
	}
	if mark.Tree.Size() > 0 {
		start, _, err := g.Prefix(ctx, mark.Tree.Size(), g.CheckpointOf(end))
		if err != nil {
			return mark, err
		}
		if !start.Equal(mark.Tree) {
			return mark, g.ErrBadTree()
		}
	}
	return keyring.Mark{Tree: end, Last: pruned.LastHash}, nil
}
