// Package rekey changes a ledger's keys: it rotates the event key, and adds, replaces, retires and
// revokes those that sign checkpoints and seals.
package rekey

import (
	"context"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// Rotate replaces the event key in every tenant, and deletes the old one. If a rotation was
// interrupted, it finishes that one.
func Rotate(ctx context.Context, l *ledger.Ledger) error {
	if err := l.MayWrite(ctx); err != nil {
		return err
	}
	unlock, err := l.Keyring.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// Another host that is rotating goes first, and this one then finds its keys old.
	release, err := l.Store.Exclude(ctx, "rotate")
	if err != nil {
		return err
	}
	defer release()
	if err := checkKeysInUse(ctx, l); err != nil {
		return err
	}
	// The new key is durable before anything names it. From here on a crash
	// leaves some tenants on each key, both of which writers accept.
	public, err := l.Keyring.BeginRotation()
	if err != nil {
		return err
	}
	if err := l.Store.StartTenantsWith(ctx, public.Current(), public.Next); err != nil {
		return err
	}
	return FinishRotation(ctx, l, public, func(log ledger.Log) (uint64, error) { return RotateLog(ctx, log, public) })
}

// FinishRotation ends the current event key in the trust file, and deletes it. It calls move for each
// tenant that is not retired, which takes the tenant off that key and returns the key's last seq there.
func FinishRotation(ctx context.Context, l *ledger.Ledger, public *keyring.Public, move func(ledger.Log) (uint64, error)) error {
	tenants, err := l.LiveTenants(ctx)
	if err != nil {
		return err
	}
	retired, err := l.Retirements(ctx)
	if err != nil {
		return err
	}
	lastSeq := map[string]uint64{}
	for tenant, r := range retired {
		lastSeq[tenant] = r.KeyEnd()
	}
	for _, tenant := range tenants {
		seq, err := move(l.Log(tenant))
		if err != nil {
			return fmt.Errorf("the rotation stopped at tenant %s, and resumes when it is run again: %w", tenant, err)
		}
		if seq > 0 {
			lastSeq[tenant] = seq
		}
	}
	return l.Keyring.FinishRotation(public, lastSeq)
}

// checkKeysInUse keeps a rotation that cannot finish from starting.
func checkKeysInUse(ctx context.Context, l *ledger.Ledger) error {
	tenants, err := l.LiveTenants(ctx)
	if err != nil {
		return err
	}
	// No tenant has the empty name, so it gives the key that new ones start with.
	for _, tenant := range append(tenants, "") {
		t, err := l.Store.Tenant(ctx, tenant)
		if err != nil {
			return err
		}
		if err := t.Check(tenant); err != nil {
			return err
		}
		if _, err := l.EventKey(t.Key); err != nil {
			return err
		}
	}
	return nil
}

// RotateLog moves one log to the next key, and returns the last seq that the old key signed in it.
func RotateLog(ctx context.Context, log ledger.Log, public *keyring.Public) (uint64, error) {
	next, err := log.Ledger.EventKey(public.Next)
	if err != nil {
		return 0, err
	}
	err = log.Write(ctx, func(tx *store.Tx) error {
		if tx.Key().Public() != public.Next {
			tx.Rotate(next)
		}
		tx.RequireDurable() // the old key is deleted on the strength of this
		return nil
	})
	if err != nil {
		return 0, err
	}
	return HandedOverAt(ctx, log, public)
}

// HandedOverAt returns the last seq before the next key's in a log that has that key. The seq
// goes into the trust file, so the database's word is not enough: a signed event must show it.
func HandedOverAt(ctx context.Context, log ledger.Log, public *keyring.Public) (uint64, error) {
	t, err := log.Ledger.Store.Tenant(ctx, log.Tenant)
	if err != nil {
		return 0, err
	}
	if t.RotatedAt > 0 {
		last, err := log.Event(ctx, t.RotatedAt)
		if err != nil {
			return 0, err
		}
		namesNext := slices.Equal(last.Meta, format.Encode(format.RotationMeta{Key: public.Next}))
		if last.Action == format.ActionKeyRotation && namesNext && ledger.SignedBy(public.Current(), last) {
			return t.RotatedAt, nil
		}
	}
	first, err := log.Event(ctx, t.RotatedAt+1)
	if err != nil {
		return 0, err
	}
	needsNoRotation := first.Seq == 1 || first.Action == format.ActionKeyLoss
	if !needsNoRotation || !ledger.SignedBy(public.Next, first) {
		return 0, store.Damaged("event %d does not start the new key", max(t.RotatedAt, 1))
	}
	return t.RotatedAt, nil
}
