package deedlog

import (
	"context"

	"github.com/deedlog/deedlog/internal/ledger/rekey"
)

// Keys lists the ledger's keys by role, oldest first.
func (l *Ledger) Keys(_ context.Context) (keys []KeyInfo, err error) { return l.engine.Keys() }

// RotateKey replaces the event key in every tenant, and deletes the old one.
// Recording goes on meanwhile, in other processes too, and runs stay open. If a
// rotation was interrupted, RotateKey finishes that one.
//
// Auditors need a new trust file afterwards. It also verifies older evidence.
func (l *Ledger) RotateKey(ctx context.Context) error { return rekey.Rotate(ctx, l.engine) }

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
	return rekey.Add(ctx, l.engine, role, algorithm)
}

// RetireKey stops using a checkpoint or seal key, deletes its private half, and
// returns its id. The trust file still lists it, and no longer requires it.
// A key off the host is named by its URI or its id, and is left as it is.
func (l *Ledger) RetireKey(ctx context.Context, role, algorithm string) (id string, err error) {
	return rekey.Retire(ctx, l.engine, role, algorithm)
}

// ReplaceKey is [Ledger.RetireKey] and [Ledger.AddKey] in one step. It returns
// the new key's id. A URI replaces the one key off the host.
func (l *Ledger) ReplaceKey(ctx context.Context, role, algorithm string) (id string, err error) {
	return rekey.Replace(ctx, l.engine, role, algorithm)
}

// RevokeKeys marks retired keys as stolen, by their ids in [Ledger.Keys]. It cannot be undone. Under
// the new trust file, what rests only on such a key is not established until a checkpoint by a
// key in use covers it. [Ledger.ProveConsistency] joins earlier evidence to such a checkpoint.
func (l *Ledger) RevokeKeys(ctx context.Context, ids ...string) error {
	return rekey.Revoke(ctx, l.engine, ids...)
}

// RevokeAllKeys is for a key folder that was copied. It replaces every key in use that is a file, and
// revokes all earlier ones, whose ids it returns. If it is interrupted, call it again.
func (l *Ledger) RevokeAllKeys(ctx context.Context) (ids []string, err error) {
	return rekey.RevokeAll(ctx, l.engine)
}

// CreateToken makes a token for a person or a machine, and records that as an event.
// The scope is by default [ScopeWrite]. The ledger keeps only a hash of the token.
func (l *Ledger) CreateToken(ctx context.Context, tenant, owner, scope string) (token string, info TokenInfo, err error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return "", TokenInfo{}, err
	}
	return t.CreateToken(ctx, owner, scope)
}

// RevokeToken ends the token with this id, and records that as an event, which no
// event of the token's follows. A token that is revoked already stays as it is.
func (l *Ledger) RevokeToken(ctx context.Context, tenant, id string) (TokenInfo, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return TokenInfo{}, err
	}
	return t.RevokeToken(ctx, id)
}

// MarkRelay gives [ScopeRelay] to a write token, or to any that is revoked, and records
// that as an event. From then on an erasure of its owner leaves all that the token
// has sent for others, also earlier. It cannot be undone.
func (l *Ledger) MarkRelay(ctx context.Context, tenant, id string) (TokenInfo, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return TokenInfo{}, err
	}
	return t.MarkRelay(ctx, id)
}

// Tokens lists a tenant's tokens, revoked ones too, oldest first.
func (l *Ledger) Tokens(ctx context.Context, tenant string) (tokens []TokenInfo, err error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return nil, err
	}
	return t.Tokens(ctx)
}
