package deedlog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/keyring"
	"github.com/deedlog/deedlog/internal/store"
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
	tenants, tenantsErr := l.liveTenants(ctx)
	retired, err := l.retirements(ctx)
	if err := cmp.Or(tenantsErr, err); err != nil {
		return err
	}
	lastSeq := map[string]uint64{}
	for tenant, r := range retired {
		// The lost events stay valid. The last may have handed over to this key, which then must not have ended.
		if lastSeq[tenant] = r.LastSeq + 1; r.Unsure {
			lastSeq[tenant] = keyring.Endless
		}
	}
	for _, tenant := range tenants {
		seq, err := l.rotateTenant(ctx, tenant, public)
		if err != nil {
			return fmt.Errorf("the rotation stopped at tenant %s, and resumes when it is run again: %w", tenant, err)
		}
		if seq > 0 {
			lastSeq[tenant] = seq
		}
	}
	return l.keys.FinishRotation(public, lastSeq)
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
	t, err := l.store.Tenant(ctx, tenant)
	if err != nil {
		return 0, err
	}
	// That seq goes into the trust file, so the database's word is not enough.
	e, err := l.store.Event(ctx, tenant, max(t.RotatedAt, 1))
	if err != nil {
		return 0, err
	}
	signer, handsOver := public.Next, true
	if t.RotatedAt > 0 {
		signer = public.Current()
		handsOver = e.Action == format.ActionKeyRotation && slices.Equal(e.Meta, format.Encode(format.RotationMeta{Key: public.Next}))
	}
	if !handsOver || e.ComputeHash() != e.Hash || !signer.Verify(e.Signed(), e.Sig) {
		return 0, fmt.Errorf("%w: event %d does not start the new key; run `deedlog check`", store.ErrDamaged, e.Seq)
	}
	return t.RotatedAt, nil
}
