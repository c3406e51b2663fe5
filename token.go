package deedlog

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
	"github.com/deedlog/deedlog/internal/fault"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/store"
)

// ErrBadToken is returned for a token that is unknown or revoked.
var ErrBadToken = errors.New("the token is not valid")

func errRevoked(id string) error { return fmt.Errorf("%w: %s has been revoked", ErrBadToken, id) }

// The scopes of a token, each within its one tenant.
const (
	ScopeWrite = "write" // records, and reads nothing
	ScopeRead  = "read"  // lists, and gets evidence
	ScopeAdmin = "admin" // does both, manages tokens, and gets salts and encrypted content
)

// TokenInfo describes a token for the server.
type TokenInfo struct {
	// ID starts the actor of each event that the token sends.
	ID        string    `json:"id"`
	Tenant    string    `json:"tenant"`
	Owner     string    `json:"owner"`
	Scope     string    `json:"scope"`
	CreatedAt time.Time `json:"created_at"`
	UsedAt    time.Time `json:"used_at,omitzero"`    // at most a minute before its last use
	RevokedBy uint64    `json:"revoked_by,omitzero"` // the seq of that event
}

func tokenInfo(t store.Token) TokenInfo {
	return TokenInfo{t.ID, t.Tenant, t.Owner, t.Scope, storedTime(t.CreatedAt), storedTime(t.UsedAt), t.RevokedBy}
}

func tokenEvent(ctx context.Context, action, id string, meta map[string]string) store.Draft {
	subject := format.Upkeep(action)
	subject.Actor, subject.TargetKind, subject.TargetID = caller.From(ctx).Actor(subject.Actor), "token", id
	return store.Draft{Subject: subject, Meta: format.Encode(meta)}
}

// CreateToken makes a token for a person or a machine, and records that as an event.
// The scope is by default [ScopeWrite]. The ledger keeps only a hash of the token.
func (l *Ledger) CreateToken(ctx context.Context, tenant, owner, scope string) (token string, info TokenInfo, err error) {
	switch scope = cmp.Or(scope, ScopeWrite); {
	case scope != ScopeWrite && scope != ScopeRead && scope != ScopeAdmin:
		err = fmt.Errorf("%.40q is not a token's scope: use write, read or admin", scope)
	case strings.TrimSpace(owner) == "":
		err = errors.New("the token's owner is missing")
	}
	if err := cmp.Or(err, format.CheckField("owner", owner)); err != nil {
		return "", TokenInfo{}, fault.Invalid.Mark(err)
	}
	token = format.NewToken()
	made := store.Token{ID: format.TokenID(token), Owner: owner, Scope: scope, Hash: sha256.Sum256([]byte(token))}
	id, err := commit(ctx, l, tenant, store.Needs{}, func(tx *store.Tx) (string, error) {
		made = tx.CreateToken(made, tokenEvent(ctx, store.ActionTokenCreate, made.ID, map[string]string{"owner": owner, "scope": scope}))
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
	id = format.TokenID(id) // a leaked token is revoked by its own text
	var t store.Token
	err := fault.Invalid.Mark(format.CheckField("id", id))
	if err == nil {
		t, err = l.store.Token(ctx, id)
	}
	if err != nil {
		return TokenInfo{}, err
	}
	if t.ID == "" || t.Tenant != tenant {
		return TokenInfo{}, fault.NotFound.Mark(fmt.Errorf("tenant %s has no token %.16q; `deedlog token list` lists them", tenant, id))
	}
	_, err = commit(ctx, l, tenant, store.Needs{}, func(tx *store.Tx) (struct{}, error) {
		tx.Rely()
		revoked, err := tx.Revoked(id)
		if err == nil && !revoked {
			tx.RevokeToken(tokenEvent(ctx, store.ActionTokenRevoke, id, map[string]string{}))
		}
		return struct{}{}, err
	})
	if err == nil {
		t, err = l.store.Token(ctx, id)
	}
	return tokenInfo(t), err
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
