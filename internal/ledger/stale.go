package ledger

import (
	"cmp"
	"context"
	"errors"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// memory lets the store check each transaction against the key folder.
func (l *Ledger) memory() store.Memory {
	return store.Memory{
		Known: l.knownEvent,
		Remember: func(tenant string, seq uint64, hash format.Hash) {
			// The event is recorded, so its writer must not be told otherwise. The next commit tries again.
			_ = l.keys.SetHead(tenant, keyring.Head{Seq: seq, Hash: hash})
		},
		Refused:  l.haltIfBehind,
		Replaced: l.checkMarks,
	}
}

// knownEvent returns the newest event of a tenant that this host has acknowledged or seen signed.
func (l *Ledger) knownEvent(tenant string) (uint64, format.Hash, error) {
	mark, err := l.keys.Mark(tenant)
	if err != nil {
		return 0, format.Hash{}, err
	}
	head, err := l.keys.Head(tenant)
	if head.Seq < mark.Tree.Size() {
		return mark.Tree.Size(), mark.Last, err
	}
	return head.Seq, head.Hash, err
}

// mayWrite refuses a database that does not extend the marks of all tenants. A
// restore takes every tenant back, also those whose mark cannot show it.
func (l *Ledger) mayWrite(ctx context.Context) error {
	if l.withinMutate(ctx) {
		return errWithinMutate
	}
	if l.marksHold.Load() {
		return nil
	}
	return l.checkMarks(ctx)
}

// maySign is mayWrite for a checkpoint, which is signed before the database is asked to take it.
func (l *Ledger) maySign(ctx context.Context) error {
	t, err := l.store.Tenant(ctx, "")
	if t.Recovering {
		return store.ErrRecovering
	}
	return cmp.Or(err, l.mayWrite(ctx))
}

func (l *Ledger) checkMarks(ctx context.Context) error {
	if l.keys.FromBackup() {
		return store.ErrRecovering
	}
	tenants, err := l.keys.MarkedTenants()
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		_, err := l.compareMark(ctx, tenant)
		if err == nil {
			err = l.compareHead(ctx, tenant)
		}
		if err != nil && !errors.Is(l.checkLive(ctx, tenant), store.ErrRetired) {
			l.marksHold.Store(false)
			return l.haltIfBehind(ctx, err)
		}
	}
	l.marksHold.Store(true)
	return nil
}

// checkedMark returns a tenant's mark if the database extends it.
func (l *Ledger) checkedMark(ctx context.Context, tenant string) (keyring.Mark, error) {
	mark, err := l.compareMark(ctx, tenant)
	return mark, l.haltIfBehind(ctx, err)
}

// compareMark reads the mark first: a checkpoint by another process in between is then no alarm.
func (l *Ledger) compareMark(ctx context.Context, tenant string) (keyring.Mark, error) {
	mark, err := l.keys.Mark(tenant)
	if err != nil {
		return mark, err
	}
	if mark.Retired {
		return mark, store.Behind("tenant %s was retired, and the database does not know", tenant)
	}
	unmet, err := l.unmetClaims(ctx, tenant, mark)
	if len(unmet) > 0 {
		return mark, store.Behind("a checkpoint of %d events of tenant %s was signed, and the database does not have them", unmet[0].Size, tenant)
	}
	size := mark.Tree.Size()
	if err != nil || size == 0 {
		return mark, err
	}
	head, err := l.store.Head(ctx, tenant)
	if err != nil {
		return mark, err
	}
	if head.Seq < size {
		return mark, store.Behind("tenant %s has %d events, but a checkpoint of %d was signed", tenant, head.Seq, size)
	}
	tree, err := l.store.Tree(ctx, tenant).Frontier(size)
	if err == nil && !tree.Equal(mark.Tree) {
		err = store.Behind("the first %d events of tenant %s are not those for which a checkpoint was signed", size, tenant)
	}
	return mark, err
}

// unmetClaims returns the checkpoints that a recovery on this host was given, and that the database does not extend.
func (l *Ledger) unmetClaims(ctx context.Context, tenant string, mark keyring.Mark) (unmet []keyring.Claim, err error) {
	for _, claim := range mark.Claims {
		tree, err := l.store.Tree(ctx, tenant).Frontier(claim.Size)
		if err != nil && !errors.Is(err, ErrDamaged) { // which is also that of a missing event
			return nil, err
		}
		if err != nil || tree.Root() != claim.Root {
			unmet = append(unmet, claim)
		}
	}
	return unmet, nil
}

// compareHead refuses a database that has lost the newest event of a tenant that this host acknowledged.
func (l *Ledger) compareHead(ctx context.Context, tenant string) error {
	known, err := l.keys.Head(tenant)
	if err != nil {
		return err
	}
	lost, err := l.hasLost(ctx, tenant, known)
	if err != nil || !lost {
		return err
	}
	head, err := l.store.Head(ctx, tenant)
	if err != nil {
		return err
	}
	return store.Lacks(tenant, known.Seq, head.Seq)
}

// hasLost reports whether a tenant ends before an event that it once had, or has another in its
// place. An event that is damaged, or missing from the middle, is no sign of a restore.
func (l *Ledger) hasLost(ctx context.Context, tenant string, known keyring.Head) (bool, error) {
	if known.Seq == 0 {
		return false, nil
	}
	head, err := l.store.Head(ctx, tenant)
	if err != nil {
		return false, err
	}
	if head.Seq < known.Seq {
		return true, nil
	}
	if head.Hash == known.Hash {
		return false, nil
	}
	e, err := l.store.Event(ctx, tenant, known.Seq)
	if errors.Is(err, ErrDamaged) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return e.Hash != known.Hash && e.ComputeHash() == e.Hash, nil
}
