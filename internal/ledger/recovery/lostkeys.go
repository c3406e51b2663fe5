package recovery

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/rekey"
)

// This file replaces private keys that are lost.
//
// A lost event key cannot sign the rotation that would end it. So the new key signs an event
// that says so, and only the new trust file vouches for that key. The database is halted
// meanwhile. After a crash at any step, the same call goes on from there.

// findLostKeys replaces those that sign checkpoints and seals, if the caller has asked for it.
func (r *recovery) findLostKeys(ctx context.Context) (err error) {
	var lost []keyring.Key
	if r.opts.LostKey {
		// Also one that no tenant needs any more, so that a call which was cut short is finished.
		lost, err = r.ledger.Keyring.Lost(r.public)
	} else {
		lost, err = neededLostKeys(ctx, r.ledger, r.public)
	}
	if err != nil {
		return err
	}
	for _, key := range lost {
		if key.Role == keyring.Event {
			r.lostEventKeys = append(r.lostEventKeys, key.Public)
		}
		switch {
		case !r.opts.LostKey:
			r.result.LostKeys = append(r.result.LostKeys, string(key.Role)+" "+key.Public.ID())
		case key.Role != keyring.Event:
			if _, err := rekey.Replace(ctx, r.ledger, string(key.Role), key.Public.Algorithm()); err != nil {
				return err
			}
			r.result.TrustChanged = true
		}
	}
	r.public, err = r.ledger.Keyring.Read()
	return err
}

// neededLostKeys leaves out an event key that a rotation has deleted just before it was cut short.
func neededLostKeys(ctx context.Context, l *ledger.Ledger, public *keyring.Public) ([]keyring.Key, error) {
	lost, err := l.Keyring.Lost(public)
	if err != nil || public.Next.IsZero() {
		return lost, err
	}
	tenants, err := l.LiveTenants(ctx)
	if err != nil {
		return nil, err
	}
	// No tenant has the empty name, so it gives the key that new ones start with.
	for _, tenant := range append(tenants, "") {
		t, err := l.Store.Tenant(ctx, tenant)
		if err != nil {
			return nil, err
		}
		if t.Key != public.Next {
			return lost, nil
		}
	}
	return slices.DeleteFunc(lost, func(k keyring.Key) bool { return k.Public == public.Current() }), nil
}

// beginLostKey makes the new event key, with which successors then start.
func (r *recovery) beginLostKey(ctx context.Context) error {
	if err := r.halt(ctx); err != nil {
		return err
	}
	unlock, err := r.ledger.Keyring.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if slices.Contains(r.lostEventKeys, r.public.Next) {
		if err := r.abandonRotation(ctx); err != nil {
			return err
		}
	}
	r.public, err = r.ledger.Keyring.BeginRotation()
	return err
}

// abandonRotation ends a rotation whose new key is lost. Tenants that it had not reached end the
// old key where they stand.
func (r *recovery) abandonRotation(ctx context.Context) error {
	return rekey.FinishRotation(ctx, r.ledger, r.public, func(log ledger.Log) (uint64, error) {
		t, err := r.ledger.Store.Tenant(ctx, log.Tenant)
		if err != nil {
			return 0, err
		}
		if t.Key == r.public.Next {
			return rekey.HandedOverAt(ctx, log, r.public)
		}
		head, err := log.Head(ctx)
		return head.Seq, err
	})
}

// finishLostKey moves every tenant that is not retired to the new key. Each has just been verified.
func (r *recovery) finishLostKey(ctx context.Context) error {
	unlock, err := r.ledger.Keyring.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	next, err := r.ledger.EventKey(r.public.Next)
	if err != nil {
		return err
	}
	meta := format.KeyLossMeta{Key: r.public.Next, Lost: r.public.Current()}
	err = rekey.FinishRotation(ctx, r.ledger, r.public, func(log ledger.Log) (uint64, error) {
		if err := r.ledger.Store.TakeOver(ctx, log.Tenant, next, meta); err != nil {
			return 0, err
		}
		return rekey.HandedOverAt(ctx, log, r.public)
	})
	if err != nil {
		return err
	}
	r.result.TrustChanged = true
	return nil
}
