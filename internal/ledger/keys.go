package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// Trust returns the trust file of the whole ledger.
func (l *Ledger) Trust(ctx context.Context) ([]byte, error) { return l.trustFile(ctx, "") }

// Trust returns the trust file that the caller would hand to an auditor. The host's is of the
// whole ledger, and a token's does not name the other tenants.
func (t *Tenant) Trust(ctx context.Context) ([]byte, error) {
	if t.caller.isHost {
		return t.ledger.Trust(ctx)
	}
	return t.Log().Trust(ctx)
}

// Trust returns the trust file for the auditor of this tenant alone.
func (g Log) Trust(ctx context.Context) ([]byte, error) { return g.Ledger.trustFile(ctx, g.Tenant) }

func (l *Ledger) trustFile(ctx context.Context, onlyTenant string) ([]byte, error) {
	if err := l.CheckKeysAreNew(ctx); err != nil {
		return nil, err
	}
	public, err := l.Keyring.Read()
	if err != nil {
		return nil, err
	}
	if !public.Next.IsZero() {
		return nil, remedy.FinishRotation.For(errors.New("a key rotation has not finished, so the trust file would be wrong"))
	}
	if onlyTenant != "" {
		for _, key := range public.Trust.EventKeys {
			maps.DeleteFunc(key.LastSeq, func(tenant string, _ uint64) bool { return tenant != onlyTenant })
		}
	}
	text, err := json.Marshal(public.Trust, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

// EventKey returns the private half of the key that the database calls current, if the keyring agrees.
func (l *Ledger) EventKey(key format.PublicKey) (format.PrivateKey, error) {
	l.eventKeysMu.Lock()
	defer l.eventKeysMu.Unlock()
	if private, ok := l.eventKeys[key]; ok {
		return private, nil
	}
	public, err := l.Keyring.Read()
	if err != nil {
		return nil, err
	}
	if !knows(public, key) {
		return nil, fmt.Errorf("the database uses the event key %s, which %s does not have; "+
			"copy that folder, but for marks/, from the host that changed the key, or from a newer backup", key.ID(), l.Keyring)
	}
	if key != public.Current() && key != public.Next {
		return nil, store.Behind("it still uses the event key %s, which has been retired", key.ID())
	}
	private, err := l.Keyring.EventKey(key)
	if err != nil {
		return nil, err
	}
	// Only during a rotation are two keys in use.
	if l.eventKeys == nil || public.Next.IsZero() {
		l.eventKeys = map[format.PublicKey]format.PrivateKey{}
	}
	l.eventKeys[key] = private
	return private, nil
}

// Pinned returns the keys against which to verify the events up to a head that was read before
// this call, even in the middle of a rotation. It also returns them with [ErrOldKeys].
func (g Log) Pinned(ctx context.Context) (*format.Trust, error) {
	t, err := g.Ledger.Store.Tenant(ctx, g.Tenant)
	if err != nil {
		return nil, err
	}
	public, err := g.Ledger.Keyring.Read()
	if err != nil {
		return nil, err
	}
	if t.Key == public.Next && !t.Key.IsZero() {
		return new(public.Rotated(map[string]uint64{g.Tenant: t.RotatedAt})), nil
	}
	return &public.Trust, g.Ledger.checkEventKey(ctx, public, t.Key)
}

// Keys lists the ledger's keys by role, oldest first.
func (l *Ledger) Keys() (keys []record.KeyInfo, err error) {
	public, err := l.Keyring.Read()
	if err != nil {
		return nil, err
	}
	for _, k := range public.Trust.EventKeys {
		keys = append(keys, record.KeyInfo{Role: string(keyring.Event), ID: k.Key.ID(), Retired: k.LastSeq != nil, Revoked: k.Revoked})
	}
	for _, k := range public.Trust.CheckpointKeys {
		keys = append(keys, record.KeyInfo{
			Role:     string(keyring.Checkpoint),
			ID:       k.Key.ID(),
			Retired:  slices.Contains(public.Retired, k.Key),
			Revoked:  k.Revoked,
			Required: k.Required,
			URI:      public.URI(k.Key),
		})
	}
	for _, k := range public.Trust.SealKeys {
		isRetired := slices.Contains(public.Retired, k.Key)
		keys = append(keys, record.KeyInfo{Role: string(keyring.Seal), ID: k.Key.ID(), Retired: isRetired, Revoked: k.Revoked})
	}
	return keys, nil
}

// VerifierKey returns the log's C2SP verifier key.
func (g Log) VerifierKey() (string, error) {
	public, err := g.Ledger.Keyring.Read()
	if err != nil {
		return "", err
	}
	return public.LogKey().VerifierKey(g.Origin())
}
