package recovery

import (
	"cmp"
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
)

// finish retires tenants, and lets the ledger record if none is left in doubt.
func (r *recovery) finish(ctx context.Context) error {
	// Without an event key nothing can be recorded, and a new one is made only if the ledger can go on.
	needsKey := len(r.lostEventKeys) > 0
	getsKey := needsKey && r.opts.LostKey && !r.leavesDoubt(stateWhole)
	canSign := !needsKey || getsKey
	switch {
	case getsKey:
		if err := r.beginLostKey(ctx); err != nil {
			return err
		}
	case needsKey:
		if r.opts.LostKey || len(r.opts.Retire) > 0 {
			r.warn("No tenant is retired, and the event key is not replaced, " +
				"until one call has --lost-key and leaves every tenant whole or retired.")
		}
		r.opts.Retire = nil
	case len(r.opts.Retire) > 0 && r.ledger.Keyring.FromBackup() && r.opts.Trust == nil:
		r.warn("These keys are a backup's, and their event key is %s. If the auditor's trust file has a later one, "+
			"the successor fails under it; then run `deedlog recover --lost-key --trust FILE` with that file.", r.public.Current())
	}
	if err := r.startTenantsWithNewestKey(ctx); err != nil {
		return err
	}
	for _, t := range r.tenants {
		if err := r.conclude(ctx, t); err != nil {
			return err
		}
	}
	if err := r.recordShortfalls(ctx); err != nil {
		return err
	}
	r.ledger.DoubtMarks()
	switch {
	case r.leavesDoubt(stateWhole, stateDamaged):
		return r.halt(ctx)
	case !canSign:
		return nil
	case r.leavesDoubt(stateWhole):
		// Damage is no sign of a restore, so it stops no ledger that was recording.
		r.result.Recording = r.ledger.MaySign(ctx) == nil
		return nil
	case needsKey:
		if err := r.finishLostKey(ctx); err != nil {
			return err
		}
	}
	return r.resume(ctx)
}

// leavesDoubt reports whether a tenant has another state than these, and is neither retired nor about to be.
func (r *recovery) leavesDoubt(states ...string) bool {
	for _, t := range r.tenants {
		ends := t.State == stateRetired || r.opts.Retire[t.Tenant] != ""
		if !ends && !slices.Contains(states, t.State) {
			return true
		}
	}
	mayHaveUnknownTenant := r.unsure && !r.opts.NoOtherTenant
	return mayHaveUnknownTenant
}

// startTenantsWithNewestKey keeps a tenant from starting with a key that a restore has brought back.
func (r *recovery) startTenantsWithNewestKey(ctx context.Context) error {
	newest := cmp.Or(r.public.Next, r.public.Current())
	state, err := r.ledger.Store.State(ctx)
	if err != nil || state.Key == newest {
		return err
	}
	return r.ledger.Store.StartTenantsWith(ctx, state.Key, newest)
}

// conclude retires a tenant if that is asked, and brings its mark up to date.
func (r *recovery) conclude(ctx context.Context, t *tenantState) error {
	if t.State == stateWhole {
		// The database extends every claim, so a mark of all its events says as much as they do.
		err := r.ledger.Keyring.ChangeMark(ctx, t.Tenant, func(mark *keyring.Mark) {
			if len(mark.Claims) > 0 {
				*mark = t.mark
			}
		})
		if err != nil {
			return err
		}
	}
	if successor := r.opts.Retire[t.Tenant]; successor != "" && t.State != stateRetired {
		if err := r.retire(ctx, t, successor); err != nil {
			return err
		}
	}
	head, err := t.log.Head(ctx)
	if err != nil {
		return err
	}
	t.Events = head.Seq
	t.Reached = max(t.Reached, head.Seq)
	retired, err := t.log.Retirement(ctx)
	if err != nil {
		return err
	}
	if retired == nil {
		if t.unmet.Retired {
			r.warn("Tenant %s was retired, and the event that says so is lost. "+
				"Name an archive of its successor, or retire it again.", t.Tenant)
		}
		return nil
	}
	t.State = stateRetired
	t.Successor = retired.Successor
	t.Reached = max(retired.LastSeq, t.largest.Size, head.Seq)
	// From here on a restore cannot bring the tenant back to life.
	return r.ledger.Keyring.ChangeMark(ctx, t.Tenant, func(mark *keyring.Mark) {
		mark.End = keyring.End{Retired: true, Endless: mark.Endless || retired.Unsure}
	})
}

// recordShortfalls stores which events are missing. Without that, a host with older marks would think the database complete.
func (r *recovery) recordShortfalls(ctx context.Context) error {
	shortfalls := map[string]ledger.Shortfall{}
	for _, t := range r.tenants {
		if t.State != stateWhole && t.State != stateRetired {
			shortfalls[t.Tenant] = t.unmet
		}
	}
	if len(shortfalls) == 0 && len(r.stored) == 0 {
		return nil
	}
	return r.ledger.Store.SetLacking(ctx, format.Encode(shortfalls))
}

// resume lets every host record again.
func (r *recovery) resume(ctx context.Context) error {
	// A crash between these two leaves the database refusing, and the next call finds all whole.
	if err := r.ledger.Keyring.Recovered(); err != nil {
		return err
	}
	if err := r.ledger.Store.SetRecovering(ctx, false); err != nil {
		return err
	}
	r.result.Recording = true
	retired, err := r.ledger.Retirements(ctx)
	if err != nil {
		return err
	}
	for _, tenant := range namesOf(retired) {
		successor := r.ledger.Log(retired[tenant].Successor)
		if _, err := successor.CoverUpTo(ctx, 1, nil); err != nil {
			r.warn("No checkpoint covers the retirement of tenant %s yet: %v", tenant, err)
		}
	}
	_, err = erase.Scrub(ctx, r.ledger)
	return err
}
