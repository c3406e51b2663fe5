package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// This file brings a key folder from an old backup up to date. It learns public keys only. Their
// private halves are lost, and recoverlost.go replaces them.

// adoptTrust takes the keys that only the caller's trust file has.
func (r *recovery) adoptTrust(ctx context.Context) error {
	if r.RecoverOptions.Trust == nil {
		return nil
	}
	later, _, err := format.ParseTrust(usertext.Decode(r.RecoverOptions.Trust))
	if err != nil {
		return errkind.Invalid.Mark(fmt.Errorf("the trust file cannot be used: %w", err))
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
		if r.keys.FromBackup() {
			p.AdoptAnchors(later)
		}
	})
	for _, id := range required {
		r.warn("The trust file requires the checkpoint key %s, which these keys do not have. Add it, or another, with `deedlog keys add`.", id)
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
	tenants, err := r.store.Tenants(ctx)
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		t, err := r.store.Tenant(ctx, tenant)
		if err != nil {
			return err
		}
		first, err := r.store.Event(ctx, tenant, 1)
		if err != nil {
			return err
		}
		mayBeNewer := !t.FromBackup && (first.Action == format.ActionSuccession || len(ended.LastSeq) > 1)
		if t.Key == ended.Key && ended.LastSeq[tenant] == 0 && !mayBeNewer {
			return errkind.Invalid.Mark(fmt.Errorf("the trust file does not name tenant %s, so it is for one tenant only; give that of the whole ledger", tenant))
		}
	}
	return nil
}

// RebuildKeys makes a key folder in dir for a ledger that has lost all of its own, from the newest
// trust file of the whole ledger. It has only public keys, so [Ledger.Recover] must follow, with
// [RecoverOptions.LostKey]. Tokens stop working, and steps that are imported again are recorded twice.
func RebuildKeys(ctx context.Context, dir string, trust []byte, opts Options) error {
	dir, err := ospath.Clean(dir)
	if err != nil {
		return err
	}
	parsed, _, err := format.ParseTrust(usertext.Decode(trust))
	if err != nil {
		return fmt.Errorf("the trust file cannot be used: %w", err)
	}
	keys := keyringIn(dir)
	if err := keys.Rebuild(parsed, opts.Postgres != ""); err != nil {
		return err
	}
	l, err := Open(ctx, dir, Options{Postgres: opts.Postgres})
	if err != nil {
		// Such as another ledger's trust file. The new folder would be in the way of the right one.
		err = fmt.Errorf("no key folder is made from this trust file: %w", err)
		return errors.Join(err, os.RemoveAll(string(keys)))
	}
	return l.Close()
}

// adoptRotations takes the event keys to which the database's own events hand over.
func (r *recovery) adoptRotations(ctx context.Context) error {
	tenants, err := r.store.Tenants(ctx)
	if err != nil {
		return err
	}
	for {
		ended := format.EventKey{Key: r.public.Current(), LastSeq: map[string]uint64{}}
		var next format.EventKey
		for _, tenant := range tenants {
			key, seq, err := r.missedRotation(ctx, r.public, tenant)
			if err != nil {
				return err
			}
			if !key.IsZero() {
				next.Key, ended.LastSeq[tenant] = key, seq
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
	tenants, err := r.store.Tenants(ctx)
	if err != nil {
		return err
	}
	ended := &keys[0]
	lastSeq := map[string]uint64{}
	maps.Copy(lastSeq, ended.LastSeq)
	for _, tenant := range tenants {
		t, err := r.store.Tenant(ctx, tenant)
		if err != nil {
			return err
		}
		if t.Key != ended.Key || lastSeq[tenant] > 0 {
			continue
		}
		if lastSeq[tenant], err = r.endOfTenant(ctx, tenant); err != nil {
			return err
		}
	}
	ended.LastSeq = lastSeq
	return r.changeKeys(ctx, func(p *keyring.Public) { p.AdoptEventKeys(keys) })
}

func (r *recovery) endOfTenant(ctx context.Context, tenant string) (uint64, error) {
	retired, err := r.retirement(ctx, tenant)
	if err != nil {
		return 0, err
	}
	if retired != nil {
		return retired.keyEnd(), nil
	}
	head, err := r.store.Head(ctx, tenant)
	return head.Seq, err
}

func (r *recovery) changeKeys(ctx context.Context, change func(*keyring.Public)) error {
	changed, err := r.keys.Update(ctx, func(p *keyring.Public) error {
		change(p)
		return nil
	})
	if err != nil || !changed {
		return err
	}
	r.result.TrustChanged = true
	if r.public, err = r.keys.Read(); err != nil {
		return err
	}
	return r.keys.RemoveRetired(r.public)
}
