package deedlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/keyring"
	"github.com/deedlog/deedlog/internal/store"
)

func stalef(why string, args ...any) error {
	return fmt.Errorf("%w: %s. Was it restored from an old backup?\n"+
		"Writing would sign a second history, so this ledger refuses. `deedlog recover` shows the ways back", ErrStale, fmt.Sprintf(why, args...))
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
		if _, err := l.checkedMark(ctx, tenant); err != nil && !errors.Is(l.checkLive(ctx, tenant), store.ErrRetired) {
			return err
		}
	}
	l.marksHold.Store(true)
	return nil
}

// checkedMark returns a tenant's mark if the database extends it. The mark is
// read first: a checkpoint by another process in between is then no alarm.
func (l *Ledger) checkedMark(ctx context.Context, tenant string) (keyring.Mark, error) {
	mark, err := l.keys.Mark(tenant)
	size := mark.Tree.Size()
	switch {
	case mark.Retired:
		l.marksHold.Store(false)
		return mark, stalef("tenant %s was retired, and the database does not know", tenant)
	case len(mark.Claims) > 0:
		l.marksHold.Store(false)
		return mark, stalef("a checkpoint of %d events of tenant %s was signed, and the database has not been shown to have them", mark.Reached(), tenant)
	case err != nil || size == 0:
		return mark, err
	}
	head, err := l.store.Head(ctx, tenant)
	if err != nil {
		return mark, err
	}
	if head.Seq < size {
		l.marksHold.Store(false)
		return mark, stalef("tenant %s has %d events, but a checkpoint of %d was signed", tenant, head.Seq, size)
	}
	tree, err := l.store.Tree(ctx, tenant).Frontier(size)
	if err == nil && !tree.Equal(mark.Tree) {
		l.marksHold.Store(false)
		err = stalef("the first %d events of tenant %s are not those for which a checkpoint was signed", size, tenant)
	}
	return mark, err
}
