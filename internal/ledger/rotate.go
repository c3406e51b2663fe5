package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// RotateKey replaces the event key in every tenant, and deletes the old one.
// Recording goes on meanwhile, in other processes too, and runs stay open. If a
// rotation was interrupted, RotateKey finishes that one.
//
// Auditors need a new trust file afterwards. It also verifies older evidence.
func (l *Ledger) RotateKey(ctx context.Context) error {
	if err := l.mayWrite(ctx); err != nil {
		return err
	}
	unlock, err := l.keys.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// Another host that is rotating goes first, and this one then finds its keys old.
	release, err := l.store.Exclude(ctx, "rotate")
	if err != nil {
		return err
	}
	defer release()
	if err := l.checkKeysInUse(ctx); err != nil {
		return err
	}
	// The new key is durable before anything names it. From here on a crash
	// leaves some tenants on each key, both of which writers accept.
	public, err := l.keys.BeginRotation()
	if err != nil {
		return err
	}
	if err := l.store.StartTenantsWith(ctx, public.Current(), public.Next); err != nil {
		return err
	}
	lastSeq, err := l.endsOfKey(ctx, func(tenant string) (uint64, error) { return l.rotateTenant(ctx, tenant, public) })
	if err != nil {
		return err
	}
	return l.keys.FinishRotation(public, lastSeq)
}

// endsOfKey returns the last seq of the current event key in each tenant. It calls end, which
// moves a tenant off the key, for those that are not retired.
func (l *Ledger) endsOfKey(ctx context.Context, end func(tenant string) (uint64, error)) (map[string]uint64, error) {
	tenants, err := l.liveTenants(ctx)
	if err != nil {
		return nil, err
	}
	retired, err := l.retirements(ctx)
	if err != nil {
		return nil, err
	}
	lastSeq := map[string]uint64{}
	for tenant, r := range retired {
		lastSeq[tenant] = r.keyEnd()
	}
	for _, tenant := range tenants {
		seq, err := end(tenant)
		if err != nil {
			return nil, fmt.Errorf("the rotation stopped at tenant %s, and resumes when it is run again: %w", tenant, err)
		}
		if seq > 0 {
			lastSeq[tenant] = seq
		}
	}
	return lastSeq, nil
}

// checkKeysInUse keeps a rotation that cannot finish from starting.
func (l *Ledger) checkKeysInUse(ctx context.Context) error {
	tenants, err := l.liveTenants(ctx)
	if err != nil {
		return err
	}
	// No tenant has the empty name, so it gives the key that new ones start with.
	for _, tenant := range append(tenants, "") {
		t, err := l.store.Tenant(ctx, tenant)
		if err := cmp.Or(err, t.Check(tenant)); err != nil {
			return err
		}
		if _, err := l.signer(t.Key); err != nil {
			return err
		}
	}
	return nil
}

// rotateTenant returns the last seq that the old key signed in the tenant.
func (l *Ledger) rotateTenant(ctx context.Context, tenant string, public *keyring.Public) (uint64, error) {
	next, err := l.signer(public.Next)
	if err != nil {
		return 0, err
	}
	err = l.write(ctx, tenant, func(tx *store.Tx) error {
		if tx.Key().Public() != public.Next {
			tx.Rotate(next)
		}
		tx.Rely() // the old key is deleted on the strength of this
		return nil
	})
	if err != nil {
		return 0, err
	}
	return l.handedOverAt(ctx, tenant, public)
}

// handedOverAt returns the last seq before the next key's in a tenant that has that key. The seq
// goes into the trust file, so the database's word is not enough: a signed event must show it.
func (l *Ledger) handedOverAt(ctx context.Context, tenant string, public *keyring.Public) (uint64, error) {
	t, err := l.store.Tenant(ctx, tenant)
	if err != nil {
		return 0, err
	}
	if t.RotatedAt > 0 {
		last, err := l.store.Event(ctx, tenant, t.RotatedAt)
		if err != nil {
			return 0, err
		}
		namesNext := slices.Equal(last.Meta, format.Encode(format.RotationMeta{Key: public.Next}))
		if last.Action == format.ActionKeyRotation && namesNext && signedBy(public.Current(), last) {
			return t.RotatedAt, nil
		}
	}
	first, err := l.store.Event(ctx, tenant, t.RotatedAt+1)
	if err != nil {
		return 0, err
	}
	needsNoRotation := first.Seq == 1 || first.Action == format.ActionKeyLoss
	if !needsNoRotation || !signedBy(public.Next, first) {
		return 0, fmt.Errorf("%w: event %d does not start the new key; run `deedlog check`", ErrDamaged, max(t.RotatedAt, 1))
	}
	return t.RotatedAt, nil
}
