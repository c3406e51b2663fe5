package ledger

import (
	"context"
	"errors"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// This file notices that the database has lost events, by what the key folder remembers: a mark of
// each tenant's newest checkpoint, and the head that this host acknowledged last.

// memory lets the store check each transaction against the key folder.
func (l *Ledger) memory() store.Memory {
	return store.Memory{
		Known: l.knownEvent,
		Remember: func(tenant string, seq uint64, hash format.Hash) {
			// The event is recorded, so its writer must not be told otherwise. The next commit tries again.
			_ = l.Keyring.SetHead(tenant, keyring.Head{Seq: seq, Hash: hash})
		},
		Refused:  l.haltIfBehind,
		Replaced: l.checkMarks,
	}
}

// knownEvent returns the newest event of a tenant that this host has acknowledged or seen signed.
func (l *Ledger) knownEvent(tenant string) (uint64, format.Hash, error) {
	mark, err := l.Keyring.Mark(tenant)
	if err != nil {
		return 0, format.Hash{}, err
	}
	head, err := l.Keyring.Head(tenant)
	if head.Seq < mark.Tree.Size() {
		return mark.Tree.Size(), mark.Last, err
	}
	return head.Seq, head.Hash, err
}

// MayWrite refuses a database that does not extend the marks of all tenants. A
// restore takes every tenant back, also those whose mark cannot show it.
func (l *Ledger) MayWrite(ctx context.Context) error {
	if err := l.CheckOutsideMutate(ctx); err != nil {
		return err
	}
	if l.marksHold.Load() {
		return nil
	}
	return l.checkMarks(ctx)
}

// MaySign is [Ledger.MayWrite] for a checkpoint, which is signed before the database is asked to take it.
func (l *Ledger) MaySign(ctx context.Context) error {
	state, err := l.Store.State(ctx)
	if err != nil {
		return err
	}
	if state.Recovering {
		return store.ErrRecovering
	}
	return l.MayWrite(ctx)
}

// DoubtMarks makes the next write compare the database with the marks again.
func (l *Ledger) DoubtMarks() { l.marksHold.Store(false) }

func (l *Ledger) checkMarks(ctx context.Context) error {
	if l.Keyring.FromBackup() {
		return store.ErrRecovering
	}
	tenants, err := l.Keyring.MarkedTenants()
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		g := l.Log(tenant)
		err := g.compareMarkAndHead(ctx)
		if err == nil {
			continue
		}
		lossIsOnRecord := errors.Is(g.checkLive(ctx), store.ErrRetired)
		if !lossIsOnRecord {
			l.DoubtMarks()
			return l.haltIfBehind(ctx, err)
		}
	}
	l.marksHold.Store(true)
	return nil
}

// checkedMark returns the mark if the database extends it.
func (g Log) checkedMark(ctx context.Context) (keyring.Mark, error) {
	mark, err := g.compareMark(ctx)
	return mark, g.Ledger.haltIfBehind(ctx, err)
}

// compareMark reads the mark first: a checkpoint by another process in between is then no alarm.
func (g Log) compareMark(ctx context.Context) (keyring.Mark, error) {
	mark, err := g.Ledger.Keyring.Mark(g.Tenant)
	if err != nil {
		return mark, err
	}
	if mark.Retired {
		return mark, store.Behind("tenant %s was retired, and the database does not know", g.Tenant)
	}
	unmet, err := g.unmetClaims(ctx, mark)
	if err != nil {
		return mark, err
	}
	if len(unmet) > 0 {
		const text = "a checkpoint of %d events of tenant %s was signed, and the database does not have them"
		return mark, store.Behind(text, unmet[0].Size, g.Tenant)
	}
	size := mark.Tree.Size()
	if size == 0 {
		return mark, nil
	}
	head, err := g.Head(ctx)
	if err != nil {
		return mark, err
	}
	if head.Seq < size {
		return mark, store.Behind("tenant %s has %d events, but a checkpoint of %d was signed", g.Tenant, head.Seq, size)
	}
	tree, err := g.Tree(ctx).Frontier(size)
	if err != nil {
		return mark, err
	}
	if !tree.Equal(mark.Tree) {
		return mark, store.Behind("the first %d events of tenant %s are not those for which a checkpoint was signed", size, g.Tenant)
	}
	return mark, nil
}

// unmetClaims returns the checkpoints that a recovery on this host was given, and that the database does not extend.
func (g Log) unmetClaims(ctx context.Context, mark keyring.Mark) (unmet []keyring.Claim, err error) {
	for _, claim := range mark.Claims {
		tree, err := g.Tree(ctx).Frontier(claim.Size)
		if err != nil && !errors.Is(err, record.ErrDamaged) { // which is also the error of a missing event
			return nil, err
		}
		if err != nil || tree.Root() != claim.Root {
			unmet = append(unmet, claim)
		}
	}
	return unmet, nil
}

// compareMarkAndHead also refuses a database that has lost the newest event that this host acknowledged.
func (g Log) compareMarkAndHead(ctx context.Context) error {
	if _, err := g.compareMark(ctx); err != nil {
		return err
	}
	known, err := g.Ledger.Keyring.Head(g.Tenant)
	if err != nil {
		return err
	}
	lost, err := g.HasLost(ctx, known)
	if err != nil || !lost {
		return err
	}
	head, err := g.Head(ctx)
	if err != nil {
		return err
	}
	return store.Lacks(g.Tenant, known.Seq, head.Seq)
}

// HasLost reports whether the log ends before an event that it once had, or has another in its
// place. An event that is damaged, or missing from the middle, is no sign of a restore.
func (g Log) HasLost(ctx context.Context, known keyring.Head) (bool, error) {
	if known.Seq == 0 {
		return false, nil
	}
	head, err := g.Head(ctx)
	if err != nil {
		return false, err
	}
	if head.Seq < known.Seq {
		return true, nil
	}
	if head.Hash == known.Hash {
		return false, nil
	}
	e, err := g.Event(ctx, known.Seq)
	if errors.Is(err, record.ErrDamaged) {
		return false, nil
	}
	if errors.Is(err, record.ErrPruned) {
		hashes, err := g.Ledger.Store.Hashes(ctx, g.Tenant, format.Span{From: known.Seq, To: known.Seq})
		return len(hashes) == 1 && hashes[0] != known.Hash, err
	}
	if err != nil {
		return false, err
	}
	isIntact := e.ComputeHash() == e.Hash
	return isIntact && e.Hash != known.Hash, nil
}
