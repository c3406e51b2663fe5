package ledger

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
)

// This file replaces private keys that are lost.
//
// A lost event key cannot sign the rotation that would end it. So the new key signs an event
// that says so, and only the new trust file vouches for that key. The database is halted
// meanwhile. After a crash at any step, the same call goes on from there.

// findLostKeys replaces those that sign checkpoints and seals, if the caller has asked for it.
func (r *recovery) findLostKeys(ctx context.Context) error {
	lost, err := r.lostKeys(ctx, r.public)
	if r.LostKey { // then also one that no tenant needs any more, so that a call which was cut short is finished
		lost, err = r.keys.Lost(r.public)
	}
	if err != nil {
		return err
	}
	for _, key := range lost {
		switch {
		case !r.LostKey:
			r.result.LostKeys = append(r.result.LostKeys, string(key.Role)+" "+key.Public.ID())
		case key.Role != keyring.Event:
			if _, err := r.ReplaceKey(ctx, string(key.Role), key.Public.Algorithm()); err != nil {
				return err
			}
			r.result.TrustChanged = true
		}
		if key.Role == keyring.Event {
			r.lostEventKeys = append(r.lostEventKeys, key.Public)
		}
	}
	r.public, err = r.keys.Read()
	return err
}

// lostKeys leaves out an event key that a rotation has deleted just before it was cut short.
func (l *Ledger) lostKeys(ctx context.Context, public *keyring.Public) ([]keyring.Key, error) {
	lost, err := l.keys.Lost(public)
	if err != nil || public.Next.IsZero() {
		return lost, err
	}
	tenants, err := l.liveTenants(ctx)
	if err != nil {
		return nil, err
	}
	for _, tenant := range append(tenants, "") {
		if t, err := l.store.Tenant(ctx, tenant); err != nil || t.Key != public.Next {
			return lost, err
		}
	}
	return slices.DeleteFunc(lost, func(k keyring.Key) bool { return k.Public == public.Current() }), nil
}

// beginLostKey makes the new event key, with which successors then start.
func (r *recovery) beginLostKey(ctx context.Context) error {
	if err := r.halt(ctx); err != nil {
		return err
	}
	unlock, err := r.keys.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if slices.Contains(r.lostEventKeys, r.public.Next) {
		if err := r.abandonRotation(ctx); err != nil {
			return err
		}
	}
	r.public, err = r.keys.BeginRotation()
	return err
}

// abandonRotation ends a rotation whose new key is lost. Tenants that it had not reached end the
// old key where they stand.
func (r *recovery) abandonRotation(ctx context.Context) error {
	lastSeq, err := r.endsOfKey(ctx, func(tenant string) (uint64, error) {
		t, err := r.store.Tenant(ctx, tenant)
		if err != nil {
			return 0, err
		}
		if t.Key == r.public.Next {
			return r.handedOverAt(ctx, tenant, r.public)
		}
		head, err := r.store.Head(ctx, tenant)
		return head.Seq, err
	})
	if err != nil {
		return err
	}
	return r.keys.FinishRotation(r.public, lastSeq)
}

// finishLostKey moves every tenant that is not retired to the new key. Each has just been verified.
func (r *recovery) finishLostKey(ctx context.Context) error {
	unlock, err := r.keys.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	next, err := r.signer(r.public.Next)
	if err != nil {
		return err
	}
	lastSeq, err := r.endsOfKey(ctx, func(tenant string) (uint64, error) {
		meta := format.KeyLossMeta{Key: r.public.Next, Lost: r.public.Current()}
		if err := r.store.TakeOver(ctx, tenant, next, meta); err != nil {
			return 0, err
		}
		return r.handedOverAt(ctx, tenant, r.public)
	})
	if err != nil {
		return err
	}
	r.result.TrustChanged = true
	return r.keys.FinishRotation(r.public, lastSeq)
}
