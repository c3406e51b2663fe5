package deedlog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/keyring"
)

// finish retires tenants, and lets the ledger record if none is left in doubt.
func (r *recovery) finish(ctx context.Context) error {
	tenants := r.result.Tenants
	// Tenants that start from now on do so with a key that the keyring still has.
	starting, err := r.store.Tenant(ctx, "")
	if err == nil && starting.Key != r.public.Current() && starting.Key != r.public.Next {
		err = r.store.StartTenantsWith(ctx, starting.Key, r.public.Current())
	}
	for i := 0; err == nil && i < len(tenants); i++ {
		err = r.conclude(ctx, &tenants[i])
	}
	if err != nil {
		return err
	}
	only := func(states ...string) bool {
		return !slices.ContainsFunc(tenants, func(t RecoveredTenant) bool { return !slices.Contains(states, t.State) })
	}
	if r.marksHold.Store(false); !only(stateWhole, stateRetired, stateDamaged) {
		return r.halt(ctx)
	} else if !only(stateWhole, stateRetired) {
		// Damage is no sign of a restore, so it stops no ledger that was recording.
		r.result.Recording = r.maySign(ctx) == nil
		return nil
	}
	// A crash between these two leaves the database refusing, and the next call finds all whole.
	if err := r.keys.Recovered(); err != nil {
		return err
	}
	if err := r.store.SetRecovering(ctx, false); err != nil {
		return err
	}
	r.result.Recording = true
	retired, err := r.retirements(ctx)
	for _, tenant := range slices.Sorted(maps.Keys(retired)) {
		// From here on a restore cannot undo the retirement unseen.
		if _, err := r.coverUpTo(ctx, retired[tenant].successor, 1, nil); err != nil {
			r.warn("No checkpoint covers the retirement of tenant %s yet: %v", tenant, err)
		}
	}
	if err == nil {
		_, err = r.Scrub(ctx)
	}
	return err
}

func (r *recovery) conclude(ctx context.Context, t *RecoveredTenant) error {
	if t.State == stateWhole {
		// The database extends every claim, so a mark of all its events says as much as they do.
		_, err := r.keys.ChangeMark(ctx, t.Tenant, func(mark *keyring.Mark) {
			if len(mark.Claims) > 0 {
				*mark = t.mark
			}
		})
		if err != nil {
			return err
		}
	}
	if successor := r.Retire[t.Tenant]; successor != "" && t.State != "" {
		if err := r.retire(ctx, t, successor); err != nil {
			return err
		}
	}
	head, headErr := r.store.Head(ctx, t.Tenant)
	retired, err := r.retirements(ctx)
	if end := retired[t.Tenant]; end != nil {
		t.State, t.Successor, t.Reached = stateRetired, end.successor, end.LastSeq
	}
	t.Events, t.Reached = head.Seq, max(t.Reached, head.Seq)
	return cmp.Or(headErr, err)
}

func (r *recovery) retire(ctx context.Context, t *RecoveredTenant, successor string) error {
	// A tenant that is retired by choice, in a ledger that records, keeps all its evidence.
	if t.State == stateWhole && r.maySign(ctx) == nil {
		text, err := r.Checkpoint(ctx, t.Tenant, CheckpointOptions{Witnessed: true})
		if err != nil {
			return err
		}
		note, err := format.ParseNote(string(text))
		if err != nil {
			return err
		}
		t.largest = keyring.Claim{Size: note.Size, Root: note.Root}
	}
	return r.store.Succeed(ctx, t.Tenant, successor, format.Succession{Size: t.largest.Size, Root: t.largest.Root, LastSeq: t.Reached})
}
