package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// Trust returns the trust file: the public keys with which an auditor verifies
// this ledger's evidence. It changes whenever a key does.
func (l *Ledger) Trust(ctx context.Context) ([]byte, error) { return l.trust(ctx, "") }

// TenantTrust is [Ledger.Trust] for the auditor of one tenant, and is not to be used
// for another. It leaves out where the other tenants changed keys, and so their names.
func (l *Ledger) TenantTrust(ctx context.Context, tenant string) ([]byte, error) {
	if err := format.CheckName("tenant", tenant); err != nil {
		return nil, err
	}
	return l.trust(ctx, tenant)
}

func (l *Ledger) trust(ctx context.Context, only string) ([]byte, error) {
	if err := l.checkKeysAreNew(ctx); err != nil {
		return nil, err
	}
	public, err := l.keys.Read()
	if err != nil {
		return nil, err
	}
	if !public.Next.IsZero() {
		return nil, errors.New("a key rotation has not finished, so the trust file would be wrong; run `deedlog keys rotate` to finish it")
	}
	for _, key := range public.Trust.EventKeys {
		maps.DeleteFunc(key.LastSeq, func(tenant string, _ uint64) bool { return only != "" && tenant != only })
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
		return nil, store.Behind("it still uses the event key %s, which has been retired", key.ID())
	default:
		return nil, fmt.Errorf("the database uses the event key %s, which %s does not have; copy that folder, but for marks/, from the host that changed the key, or from a newer backup", key.ID(), l.keys)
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
	if t.Key == public.Next && !t.Key.IsZero() {
		return new(public.Rotated(map[string]uint64{tenant: t.RotatedAt})), nil
	}
	return &public.Trust, l.checkEventKey(ctx, public, t.Key)
}

// Keys lists the ledger's keys by role, oldest first.
func (l *Ledger) Keys(_ context.Context) (keys []KeyInfo, err error) {
	public, err := l.keys.Read()
	if err != nil {
		return nil, err
	}
	for _, k := range public.Trust.EventKeys {
		keys = append(keys, KeyInfo{Role: string(keyring.Event), ID: k.Key.ID(), Retired: k.LastSeq != nil, Revoked: k.Revoked})
	}
	for _, k := range public.Trust.CheckpointKeys {
		keys = append(keys, KeyInfo{
			Role: string(keyring.Checkpoint), ID: k.Key.ID(), Retired: slices.Contains(public.Retired, k.Key), Revoked: k.Revoked,
			Required: k.Required, URI: public.URI(k.Key),
		})
	}
	for _, k := range public.Trust.SealKeys {
		keys = append(keys, KeyInfo{Role: string(keyring.Seal), ID: k.Key.ID(), Retired: slices.Contains(public.Retired, k.Key), Revoked: k.Revoked})
	}
	return keys, nil
}

// AddKey makes a further key that signs every later checkpoint or seal, and
// returns its id. role is "checkpoint" or "seal". algorithm is "ed25519",
// "ecdsa-p256", "ml-dsa-44", "ml-dsa-65" or "ml-dsa-87", of each of which a role
// has at most one key in use.
//
// For a checkpoint key, algorithm may instead be the URI of a key that exists in a KMS
// or an HSM, as docs/reference/kms.md describes. It is reached through the program deedlog-cloud,
// which must be beside this program or on the PATH.
//
// The trust file requires a checkpoint key that is ML-DSA or off the host. Under the
// new trust file, earlier evidence verifies once [Ledger.ProveConsistency] joins it to
// a later checkpoint.
func (l *Ledger) AddKey(ctx context.Context, role, algorithm string) (id string, err error) {
	return l.changeKey(ctx, role, algorithm, keyring.Change{AddNew: true})
}

// RetireKey stops using a checkpoint or seal key, deletes its private half, and
// returns its id. The trust file still lists it, and no longer requires it.
// A key off the host is named by its URI or its id, and is left as it is.
func (l *Ledger) RetireKey(ctx context.Context, role, algorithm string) (id string, err error) {
	return l.changeKey(ctx, role, algorithm, keyring.Change{RetireOld: true})
}

// ReplaceKey is [Ledger.RetireKey] and [Ledger.AddKey] in one step. It returns
// the new key's id. A URI replaces the one key off the host.
func (l *Ledger) ReplaceKey(ctx context.Context, role, algorithm string) (id string, err error) {
	change := keyring.Change{RetireOld: true, AddNew: true}
	if keyring.Role(role) == keyring.Checkpoint && !keyring.IsOffHost(algorithm) {
		change.Lost = l.lostSigners(ctx)
	}
	return l.changeKey(ctx, role, algorithm, change)
}

// RevokeKeys marks retired keys as stolen, by their ids in [Ledger.Keys]. It cannot be undone. Under
// the new trust file, what rests only on such a key is not established until a checkpoint by a
// key in use covers it. [Ledger.ProveConsistency] joins earlier evidence to such a checkpoint.
func (l *Ledger) RevokeKeys(ctx context.Context, ids ...string) error {
	_, err := l.keys.Update(ctx, func(p *keyring.Public) error {
		for _, id := range ids {
			if err := p.Revoke(id); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// RevokeAllKeys is for a key folder that was copied. It replaces every key in use that is a file, and
// revokes all earlier ones, whose ids it returns. If it is interrupted, call it again.
func (l *Ledger) RevokeAllKeys(ctx context.Context) (ids []string, err error) {
	if err := l.RotateKey(ctx); err != nil {
		return nil, err
	}
	keys, err := l.Keys(ctx)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		isNewEventKey := key.Role == string(keyring.Event) && !key.Retired
		if key.URI != "" || key.Revoked || isNewEventKey {
			continue
		}
		if !key.Retired {
			algorithm, _, _ := strings.Cut(key.ID, ":")
			if _, err := l.ReplaceKey(ctx, key.Role, algorithm); err != nil {
				return nil, err
			}
		}
		ids = append(ids, key.ID)
	}
	return ids, l.RevokeKeys(ctx, ids...)
}

func (l *Ledger) changeKey(ctx context.Context, role, algorithm string, change keyring.Change) (string, error) {
	if err := keyring.CheckChange(role, algorithm); err != nil {
		return "", err
	}
	if keyring.IsOffHost(algorithm) {
		return l.changeOffHost(ctx, algorithm, change)
	}
	unlock, err := l.keys.Lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	key, err := l.keys.Change(keyring.Role(role), algorithm, change)
	if err != nil {
		return "", err
	}
	return key.ID(), nil
}

func (l *Ledger) changeOffHost(ctx context.Context, name string, change keyring.Change) (id string, err error) {
	var key cloud.Key
	if change.AddNew {
		if key, err = cloud.Describe(ctx, name); err != nil {
			return "", err
		}
	}
	_, err = l.keys.Update(ctx, func(p *keyring.Public) (err error) {
		if change.AddNew {
			return p.AddOffHost(key, change.RetireOld)
		}
		key.Public, err = p.RetireOffHost(name)
		return err
	})
	if err != nil {
		return "", err
	}
	return key.Public.ID(), nil
}

// LogKey returns the C2SP verifier key of a tenant's log, which witnesses and other
// stock tools take. It changes only when the Ed25519 checkpoint key is replaced.
func (l *Ledger) LogKey(_ context.Context, tenant string) (string, error) {
	public, err := l.keys.Read()
	if err := cmp.Or(format.CheckName("tenant", tenant), err); err != nil {
		return "", err
	}
	return public.LogKey().VerifierKey(format.Origin(l.name, tenant))
}
