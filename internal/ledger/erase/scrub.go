package erase

import (
	"context"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// Scrub removes from the database's files what erasures have left there, and reports whether there was anything.
func Scrub(ctx context.Context, l *ledger.Ledger) (scrubbed bool, err error) {
	if err := l.CheckOutsideMutate(ctx); err != nil {
		return false, err
	}
	pending, err := NeedsScrub(ctx, l)
	if err != nil || !pending {
		return false, err
	}
	if err := scrub(ctx, l, false); err != nil {
		return false, errUnscrubbed(err)
	}
	return true, nil
}

// Rewrite is [Scrub] by writing the whole database anew, even if nothing is erased. Writers wait meanwhile.
func Rewrite(ctx context.Context, l *ledger.Ledger) error {
	if err := l.CheckOutsideMutate(ctx); err != nil {
		return err
	}
	return scrub(ctx, l, true)
}

func scrub(ctx context.Context, l *ledger.Ledger, rewrites bool) error {
	unlock, err := l.Exclude(ctx, "scrub")
	if err != nil {
		return err
	}
	defer unlock()
	if err := clearRows(ctx, l, ""); err != nil {
		return err
	}
	// The state is read first, so that it counts no erasure which the rest has missed.
	state, err := l.Store.ScrubState(ctx)
	if err != nil {
		return err
	}
	if err := clearIndexes(ctx, l); err != nil {
		return err
	}
	state.NeedsRewrite = state.NeedsRewrite || rewrites
	return l.Store.Scrub(ctx, state)
}

// ClearRows finishes a tenant's erasures that are on record. Damage to another tenant does not stop it.
func ClearRows(ctx context.Context, log ledger.Log) error {
	return clearRows(ctx, log.Ledger, log.Tenant)
}

// clearRows does so for all tenants if none is named.
func clearRows(ctx context.Context, l *ledger.Ledger, tenant string) error {
	public, err := l.Keyring.Read()
	if err != nil {
		return err
	}
	return l.Store.FinishErasures(ctx, tenant, func(row *store.Row) bool { return ledger.IsOwn(public, row) })
}

func clearIndexes(ctx context.Context, l *ledger.Ledger) error {
	tenants, err := l.Store.TenantsWithStale(ctx)
	if err != nil {
		return err
	}
	for _, name := range tenants {
		t, err := l.Tenant(name, ledger.Host())
		if err != nil {
			return err
		}
		if err := index.Of(t).Forget(ctx); err != nil {
			return err
		}
	}
	return nil
}

// NeedsScrub reports whether an erasure is waiting for [Scrub].
func NeedsScrub(ctx context.Context, l *ledger.Ledger) (bool, error) {
	state, err := l.Store.ScrubState(ctx)
	return state.IsDue(), err
}

// NeedsRewrite reports whether the next scrub rewrites the whole database, as the first after an upgrade does.
func NeedsRewrite(ctx context.Context, l *ledger.Ledger) (bool, error) {
	state, err := l.Store.ScrubState(ctx)
	return state.NeedsRewrite, err
}

// errUnscrubbed does not wrap its cause, so that an interruption does not pass for a harmless one.
func errUnscrubbed(cause error) error {
	return remedy.Scrub.For(remedy.Reword(cause, "%w: %s", record.ErrUnscrubbed, cause.Error()))
}
