package deedlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/keyring"
	"github.com/deedlog/deedlog/internal/store"
)

// Trust returns the trust file: the public keys with which an auditor verifies
// this ledger's evidence. It changes with every [Ledger.RotateKey].
func (l *Ledger) Trust(_ context.Context) ([]byte, error) {
	public, err := l.keys.Read()
	if err != nil {
		return nil, err
	}
	if !public.Next.IsZero() {
		return nil, errors.New("a key rotation has not finished, so the trust file would be wrong; run `deedlog keys rotate` to finish it")
	}
	text, err := json.Marshal(public.Trust, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

// signer returns the private half of the key that the database calls current,
// if the keyring agrees.
func (l *Ledger) signer(key format.PublicKey) (format.PrivateKey, error) {
	l.signersMu.Lock()
	defer l.signersMu.Unlock()
	if private, ok := l.signers[key]; ok {
		return private, nil
	}
	public, err := l.keys.Read()
	if err != nil {
		return nil, err
	}
	switch {
	case key == public.Current(), key == public.Next:
	case slices.ContainsFunc(public.Trust.EventKeys, func(k format.EventKey) bool { return k.Key == key }):
		return nil, stalef("it still uses the event key %s, which has been retired", key.ID())
	default:
		return nil, fmt.Errorf("the database uses the event key %s, which %s does not have; restore that folder from a newer backup", key.ID(), l.keys)
	}
	private, err := l.keys.EventKey(key)
	if err != nil {
		return nil, err
	}
	if l.signers == nil || public.Next.IsZero() {
		l.signers = map[format.PublicKey]format.PrivateKey{}
	}
	l.signers[key] = private
	return private, nil
}

// pinned returns the keys against which to verify a tenant's events up to a head
// that was read before this call, even in the middle of a rotation.
func (l *Ledger) pinned(ctx context.Context, tenant string) (*format.Trust, error) {
	t, err := l.store.Tenant(ctx, tenant)
	if err != nil {
		return nil, err
	}
	public, err := l.keys.Read()
	if err != nil {
		return nil, err
	}
	if t.Key == public.Next {
		return new(public.Rotated(map[string]uint64{tenant: t.RotatedAt})), nil
	}
	return &public.Trust, nil
}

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
	if err := l.checkKeysInUse(ctx); err != nil {
		return err
	}
	// The new key is durable before anything names it. From here on a crash
	// leaves some tenants on each key, both of which writers accept.
	public, err := l.keys.BeginRotation()
	if err != nil {
		return err
	}
	if err := l.store.StartTenantsWith(ctx, public.Next); err != nil {
		return err
	}
	tenants, err := l.store.Tenants(ctx)
	if err != nil {
		return err
	}
	lastSeq := map[string]uint64{}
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
	tenants, err := l.store.Tenants(ctx)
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
