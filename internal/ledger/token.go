package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/caller"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

func errRevoked(id string) error { return fmt.Errorf("%w: %s has been revoked", ErrBadToken, id) }

func tokenInfo(t store.Token) TokenInfo {
	return TokenInfo{
		ID:        t.ID,
		Tenant:    t.Tenant,
		Owner:     t.Owner,
		Scope:     t.Scope,
		CreatedAt: storedTime(t.CreatedAt),
		UsedAt:    storedTime(t.UsedAt),
		RevokedBy: t.RevokedBy,
	}
}

// tokenMeta is the meta of a token's events. Only the one that creates it has any.
type tokenMeta struct {
	Owner string `json:"owner,omitzero"`
	Scope string `json:"scope,omitzero"`
}

func tokenEvent(ctx context.Context, action, id string, meta tokenMeta) store.Draft {
	subject := format.Upkeep(action)
	subject.Actor, subject.TargetKind, subject.TargetID = caller.From(ctx).Actor(subject.Actor), "token", id
	return store.Draft{Subject: subject, Meta: format.Encode(meta)}
}

// CreateToken makes a token for a person or a machine, and records that as an event.
// The scope is by default [ScopeWrite]. The ledger keeps only a hash of the token.
func (l *Ledger) CreateToken(ctx context.Context, tenant, owner, scope string) (token string, info TokenInfo, err error) {
	switch scope = cmp.Or(scope, ScopeWrite); {
	case scope != ScopeWrite && scope != ScopeRelay && scope != ScopeRead && scope != ScopeAdmin:
		err = fmt.Errorf("%.40q is not a token's scope: use write, relay, read or admin", scope)
	case strings.TrimSpace(owner) == "":
		err = errors.New("the token's owner is missing")
	}
	if err := cmp.Or(err, format.CheckField("owner", owner)); err != nil {
		return "", TokenInfo{}, errkind.Invalid.Mark(err)
	}
	token = format.NewToken()
	made := store.Token{ID: format.TokenID(token), Owner: owner, Scope: scope, Hash: sha256.Sum256([]byte(token))}
	id, err := commit(ctx, l, tenant, store.Needs{}, func(tx *store.Tx) (string, error) {
		made = tx.CreateToken(made, tokenEvent(ctx, store.ActionTokenCreate, made.ID, tokenMeta{owner, scope}))
		return made.ID, nil
	})
	if err == nil && id != made.ID {
		// The request is a repeat, and the token that it made cannot be had again.
		token = ""
		made, err = l.store.Token(ctx, id)
	}
	if err != nil {
		return "", TokenInfo{}, err
	}
	return token, tokenInfo(made), nil
}

// RevokeToken ends the token with this id, and records that as an event, which no
// event of the token's follows. A token that is revoked already stays as it is.
func (l *Ledger) RevokeToken(ctx context.Context, tenant, id string) (TokenInfo, error) {
	t, err := l.findToken(ctx, tenant, id)
	if err != nil {
		return TokenInfo{}, err
	}
	id = t.ID
	_, err = commit(ctx, l, tenant, store.Needs{}, func(tx *store.Tx) (struct{}, error) {
		tx.Rely()
		revoked, err := tx.Revoked(id)
		if err == nil && !revoked {
			tx.RevokeToken(tokenEvent(ctx, store.ActionTokenRevoke, id, tokenMeta{}))
		}
		return struct{}{}, err
	})
	if err == nil {
		t, err = l.store.Token(ctx, id)
	}
	return tokenInfo(t), err
}

// findToken returns the tenant's token with this id.
func (l *Ledger) findToken(ctx context.Context, tenant, id string) (store.Token, error) {
	id = format.TokenID(id) // a leaked token is revoked by its own text
	if err := format.CheckField("id", id); err != nil {
		return store.Token{}, errkind.Invalid.Mark(err)
	}
	t, err := l.store.Token(ctx, id)
	if err == nil && (t.ID == "" || t.Tenant != tenant) {
		err = errkind.NotFound.Mark(fmt.Errorf("tenant %s has no token %.16q; `deedlog token list` lists them", tenant, id))
	}
	return t, err
}

// MarkRelay gives [ScopeRelay] to a write token, or to any that is revoked, and records
// that as an event. From then on an erasure of its owner leaves all that the token
// has sent for others, also earlier. It cannot be undone.
func (l *Ledger) MarkRelay(ctx context.Context, tenant, id string) (TokenInfo, error) {
	if err := l.mayWrite(ctx); err != nil {
		return TokenInfo{}, err
	}
	t, err := l.findToken(ctx, tenant, id)
	if err != nil {
		return TokenInfo{}, err
	}
	// The row gets a new MAC, which must not vouch for an edit.
	if err := l.store.CheckToken(t); err != nil {
		return TokenInfo{}, err
	}
	if t.Scope == ScopeRelay {
		return tokenInfo(t), nil
	}
	if t.Scope != ScopeWrite && t.RevokedBy == 0 && t.Successor == "" {
		return TokenInfo{}, fmt.Errorf("%s has the scope %s, which a relay would lose; revoke it first", t.ID, t.Scope)
	}
	heir, err := l.heir(ctx, tenant)
	if err != nil {
		return TokenInfo{}, err
	}
	// A crash leaves both the row and the event, or neither.
	err = l.store.WriteAlone(ctx, heir, func(tx *store.Tx) error {
		return tx.SetScope(t, ScopeRelay, tokenEvent(ctx, store.ActionTokenRelay, t.ID, tokenMeta{}))
	})
	if err != nil {
		return TokenInfo{}, err
	}
	t.Scope = ScopeRelay
	return tokenInfo(t), nil
}

// Tokens lists a tenant's tokens, revoked ones too, oldest first.
func (l *Ledger) Tokens(ctx context.Context, tenant string) (tokens []TokenInfo, err error) {
	stored, err := l.store.Tokens(ctx, tenant)
	for _, t := range stored {
		tokens = append(tokens, tokenInfo(t))
	}
	return tokens, cmp.Or(format.CheckName("tenant", tenant), err)
}

// authenticate returns what a token may do, or [ErrBadToken], and notes its use.
func (l *Ledger) authenticate(ctx context.Context, token string) (TokenInfo, error) {
	id := format.TokenID(token)
	if id == token || format.CheckField("token", id) != nil {
		return TokenInfo{}, fmt.Errorf("%w: one starts with deedlog_, and is what `deedlog token create` prints", ErrBadToken)
	}
	t, err := l.store.Token(ctx, id)
	if err := cmp.Or(err, l.checkNotMoved()); err != nil {
		return TokenInfo{}, err
	}
	switch hash := sha256.Sum256([]byte(token)); {
	case subtle.ConstantTimeCompare(hash[:], t.Hash[:]) != 1:
		return TokenInfo{}, fmt.Errorf("%w: this ledger does not know it", ErrBadToken)
	case t.RevokedBy != 0:
		return TokenInfo{}, errRevoked(t.ID)
	}
	if err := l.store.CheckToken(t); err != nil {
		return TokenInfo{}, fmt.Errorf("%w: %w", ErrBadToken, err)
	} else if t.Successor != "" {
		// Its revocation may be among the lost events, and none can be recorded.
		return TokenInfo{}, fmt.Errorf("%w: its tenant %s is retired; get a token for tenant %s", ErrBadToken, t.Tenant, t.Successor)
	}
	if now := l.now(); t.UsedAt < format.Timestamp(now.Add(-time.Minute)) {
		// A reader must not wait long for a writer, nor fail with it.
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if l.store.TokenUsed(ctx, t, format.Timestamp(now)) == nil {
			t.UsedAt = format.Timestamp(now)
		}
	}
	return tokenInfo(t), nil
}
