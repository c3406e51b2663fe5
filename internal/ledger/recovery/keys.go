package recovery

import (
	"context"
	"errors"
	"maps"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// This file brings a key folder from an old backup up to date. It learns public keys only. Their
// private halves are lost, and lostkeys.go replaces them.

// adoptTrust takes the keys that only the caller's trust file has.
func (r *recovery) adoptTrust(ctx context.Context) error {
	later, _, err := format.ParseTrust(usertext.Decode(r.opts.Trust))
	if err != nil {
		return errkind.Invalid.Errorf("the trust file cannot be used: %w", err)
	}
	isNewer, err := r.public.NewerEventKeys(later)
	if err != nil {
		return errkind.Invalid.Mark(err)
	}
	if isNewer {
		keys := later.EventKeys[len(r.public.Trust.EventKeys)-1:]
		if err := r.checkNamesAllTenants(ctx, keys[0]); err != nil {
			return err
		}
		if err := r.adoptEventKeys(ctx, keys); err != nil {
			return err
		}
	}
	var required []string
	err = r.changeKeys(ctx, func(p *keyring.Public) {
		required = p.AdoptOtherKeys(later)
		if r.ledger.Keyring.FromBackup() {
			p.AdoptAnchors(later)
		}
	})
	for _, id := range required {
		r.warn("The trust file requires the checkpoint key %s, which these keys do not have. "+
			"Add it, or another, with `deedlog keys add`.", id)
	}
	for _, w := range later.Witnesses {
		if r.public.WitnessURLs[w.Key.String()] == "" {
			r.warn("These keys do not know where the witness %s is. Give its URL again with `deedlog anchor --witness`.", w.Key.Name())
		}
	}
	return err
}

// checkNamesAllTenants refuses one tenant's trust file, which does not say where a key ended in the others. Only
// a tenant that was started after a restore is rightly missing, and a backup has none.
func (r *recovery) checkNamesAllTenants(ctx context.Context, ended format.EventKey) error {
	tenants, err := r.ledger.Tenants(ctx)
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		t, err := r.ledger.Store.Tenant(ctx, tenant)
		if err != nil {
			return err
		}
		first, err := r.ledger.Log(tenant).Event(ctx, 1)
		if err != nil && !errors.Is(err, record.ErrPruned) {
			return err
		}
		isSuccessor := err == nil && first.Action == format.ActionSuccession // which is never pruned
		mayBeNewer := !t.FromBackup && (isSuccessor || len(ended.LastSeq) > 1)
		if t.Key == ended.Key && ended.LastSeq[tenant] == 0 && !mayBeNewer {
			const text = "the trust file does not name tenant %s, so it is for one tenant only; give that of the whole ledger"
			return errkind.Invalid.Errorf(text, tenant)
		}
	}
	return nil
}

// adoptRotations takes the event keys to which the database's own events hand over.
func (r *recovery) adoptRotations(ctx context.Context) error {
	tenants, err := r.ledger.Tenants(ctx)
	if err != nil {
		return err
	}
	for {
		ended := format.EventKey{Key: r.public.Current(), LastSeq: map[string]uint64{}}
		var next format.EventKey
		for _, tenant := range tenants {
			key, seq, err := r.ledger.Log(tenant).MissedRotation(ctx, r.public)
			if err != nil {
				return err
			}
			if !key.IsZero() {
				next.Key = key
				ended.LastSeq[tenant] = seq
			}
		}
		if next.Key.IsZero() {
			return nil
		}
		if err := r.adoptEventKeys(ctx, []format.EventKey{ended, next}); err != nil {
			return err
		}
	}
}

// adoptEventKeys takes keys, of which the first is the current one with its end. Where that end
// leaves out a tenant that the key has signed, the key ends with the tenant's events.
func (r *recovery) adoptEventKeys(ctx context.Context, keys []format.EventKey) error {
	if err := r.halt(ctx); err != nil { // so that no tenant moves on from here
		return err
	}
	tenants, err := r.ledger.Tenants(ctx)
	if err != nil {
		return err
	}
	ended := &keys[0]
	lastSeq := map[string]uint64{}
	maps.Copy(lastSeq, ended.LastSeq)
	for _, tenant := range tenants {
		t, err := r.ledger.Store.Tenant(ctx, tenant)
		if err != nil {
			return err
		}
		if t.Key != ended.Key || lastSeq[tenant] > 0 {
			continue
		}
		lastSeq[tenant], err = endOf(ctx, r.ledger.Log(tenant))
		if err != nil {
			return err
		}
	}
	ended.LastSeq = lastSeq
	return r.changeKeys(ctx, func(p *keyring.Public) { p.AdoptEventKeys(keys) })
}

// endOf returns the last seq that an event key may have signed in a log.
func endOf(ctx context.Context, log ledger.Log) (uint64, error) {
	retired, err := log.Retirement(ctx)
	if err != nil {
		return 0, err
	}
	if retired != nil {
		return retired.KeyEnd(), nil
	}
	head, err := log.Head(ctx)
	return head.Seq, err
}

func (r *recovery) changeKeys(ctx context.Context, change func(*keyring.Public)) error {
	changed, err := r.ledger.Keyring.Update(ctx, func(p *keyring.Public) error {
		change(p)
		return nil
	})
	if err != nil || !changed {
		return err
	}
	r.result.TrustChanged = true
	r.public, err = r.ledger.Keyring.Read()
	if err != nil {
		return err
	}
	return r.ledger.Keyring.RemoveRetired(r.public)
}
