package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

func errRevoked(id string) error {
	return fmt.Errorf("%w: %s has been revoked", record.ErrBadToken, id)
}

func (l *Ledger) tokenInfo(t store.Token) record.TokenInfo {
	info := record.TokenInfo{
		ID:        t.ID,
		Tenant:    t.Tenant,
		Owner:     t.Owner,
		Scope:     t.Scope,
		Role:      t.Role,
		Origin:    t.Origin,
		CreatedAt: StoredTime(t.CreatedAt),
		UsedAt:    StoredTime(t.UsedAt),
		ExpiresAt: StoredTime(t.ExpiresAt),
		RevokedBy: t.RevokedBy,
	}
	info.LapsesAt, info.Lapsed = lapseOf(t, l.Now())
	return info
}

func (t *Tenant) tokenEvent(action, id string, meta format.TokenMeta) store.Draft {
	meta.By = t.caller.token.Owner
	if t.inPerson && t.caller.isHost {
		meta.By = t.author().Account
	}
	event := t.ownEvent(action, meta)
	event.TargetKind = "token"
	event.TargetID = id
	return event
}

// stageToken stages a new token and its event.
func (t *Tenant) stageToken(tx *store.Tx, token store.Token) store.Token {
	meta := format.TokenMeta{Owner: token.Owner, Scope: token.Scope, Role: token.Role, Origin: token.Origin}
	if token.Origin == record.OriginCreated {
		meta.Origin = ""
		meta.ExpiresAt = token.ExpiresAt
	}
	return tx.CreateToken(token, t.tokenEvent(format.ActionTokenCreate, token.ID, meta))
}

// scopeOf returns the scope of a new token. That of a role gives no more through the API than the role does in the console.
func scopeOf(opts record.TokenOptions) (string, error) {
	scopes := []string{record.ScopeWrite, record.ScopeRelay, record.ScopeRead, record.ScopeAdmin}
	scope := cmp.Or(opts.Scope, record.ScopeWrite)
	switch {
	case opts.Role != "" && opts.Scope != "":
		return "", errors.New("a token is made with a scope or with a role, and not with both")
	case opts.Role == "member":
		return record.ScopeConsole, nil
	case opts.Role == "reviewer", opts.Role == "investigator":
		return record.ScopeRead, nil
	case opts.Role != "":
		return "", fmt.Errorf("%.40q is not a token's role: use member, reviewer or investigator, or else the scope admin", opts.Role)
	case !slices.Contains(scopes, scope):
		return "", fmt.Errorf("%.40q is not a token's scope: use write, relay, read or admin", scope)
	}
	return scope, nil
}

// draftToken checks the options, and returns a token that has no id yet.
func (l *Ledger) draftToken(opts record.TokenOptions, origin string) (store.Token, error) {
	scope, err := scopeOf(opts)
	if err != nil {
		return store.Token{}, err
	}
	if strings.TrimSpace(opts.Owner) == "" {
		return store.Token{}, errors.New("the token's owner is missing")
	}
	token := store.Token{Owner: opts.Owner, Scope: scope, TokenTerms: store.TokenTerms{Origin: origin, Role: opts.Role}}
	if !opts.ExpiresAt.IsZero() {
		token.ExpiresAt = format.Timestamp(opts.ExpiresAt)
		if !StoredTime(token.ExpiresAt).After(l.Now()) {
			return store.Token{}, errors.New("the token's expiry must be in the future, and before the year 10000")
		}
	}
	return token, format.CheckField("owner", opts.Owner)
}

// CreateToken is [Tenant.IssueToken] for a token with no role and no expiry.
func (t *Tenant) CreateToken(ctx context.Context, owner, scope string) (string, record.TokenInfo, error) {
	return t.IssueToken(ctx, record.TokenOptions{Owner: owner, Scope: scope})
}

// IssueToken makes a token, and records that. A repeated request gets no text, which is not stored.
func (t *Tenant) IssueToken(ctx context.Context, opts record.TokenOptions) (string, record.TokenInfo, error) {
	return t.issueToken(ctx, opts, record.OriginCreated)
}

// IssueLoginToken makes a write token in the caller's own name. It lapses at some time, unless [Ledger.RenewToken] moves that.
func (t *Tenant) IssueLoginToken(ctx context.Context, until time.Time) (string, record.TokenInfo, error) {
	return t.issueToken(ctx, record.TokenOptions{Owner: t.caller.token.Owner, ExpiresAt: until}, record.OriginLogin)
}

func (t *Tenant) issueToken(ctx context.Context, opts record.TokenOptions, origin string) (string, record.TokenInfo, error) {
	made, err := t.ledger.draftToken(opts, origin)
	if err != nil {
		return "", record.TokenInfo{}, errkind.Invalid.Mark(err)
	}
	text := format.NewToken()
	made.ID = format.TokenID(text)
	made.Hash = sha256.Sum256([]byte(text))
	id, err := commit(ctx, t, store.Needs{}, func(tx *store.Tx) (string, error) {
		made = t.stageToken(tx, made)
		return made.ID, nil
	})
	if err != nil {
		return "", record.TokenInfo{}, err
	}
	if isRepeat := id != made.ID; isRepeat {
		earlier, err := t.ledger.Store.Token(ctx, id)
		return "", t.ledger.tokenInfo(earlier), err
	}
	return text, t.ledger.tokenInfo(made), nil
}

// RevokeToken ends a token, and records that. One that is revoked already stays as it is.
func (t *Tenant) RevokeToken(ctx context.Context, id string) (record.TokenInfo, error) {
	token, err := t.findToken(ctx, id)
	if err != nil {
		return record.TokenInfo{}, err
	}
	_, err = commit(ctx, t, store.Needs{}, func(tx *store.Tx) (struct{}, error) {
		tx.RequireDurable()
		revoked, err := tx.Revoked(token.ID)
		if err == nil && !revoked {
			tx.RevokeToken(t.tokenEvent(store.ActionTokenRevoke, token.ID, format.TokenMeta{}))
		}
		return struct{}{}, err
	})
	if err != nil {
		return t.ledger.tokenInfo(token), err
	}
	token, err = t.ledger.Store.Token(ctx, token.ID)
	return t.ledger.tokenInfo(token), err
}

// findToken returns the tenant's token with this id.
func (t *Tenant) findToken(ctx context.Context, id string) (store.Token, error) {
	id = format.TokenID(id) // a leaked token is revoked by its own text
	if err := format.CheckField("id", id); err != nil {
		return store.Token{}, errkind.Invalid.Mark(err)
	}
	token, err := t.ledger.Store.Token(ctx, id)
	if err != nil {
		return store.Token{}, err
	}
	if token.ID == "" || token.Tenant != t.name {
		return store.Token{}, remedy.ListTokens.For(errkind.NotFound.Errorf("tenant %s has no token %.16q", t.name, id))
	}
	return token, nil
}

// MarkRelay gives the scope relay to a write token, or to any that is revoked, and records that.
func (t *Tenant) MarkRelay(ctx context.Context, id string) (record.TokenInfo, error) {
	if err := t.CheckIsHost(); err != nil {
		return record.TokenInfo{}, err
	}
	if err := t.ledger.MayWrite(ctx); err != nil {
		return record.TokenInfo{}, err
	}
	token, err := t.findToken(ctx, id)
	if err != nil {
		return record.TokenInfo{}, err
	}
	if err := t.ledger.Store.CheckToken(token); err != nil {
		return record.TokenInfo{}, err
	}
	if token.Scope == record.ScopeRelay {
		return t.ledger.tokenInfo(token), nil
	}
	isInUse := token.RevokedBy == 0 && token.Successor == ""
	if isInUse && token.Scope != record.ScopeWrite {
		err := errkind.Conflict.Errorf("%s has the scope %s, which a relay would lose; revoke it first", token.ID, token.Scope)
		return record.TokenInfo{}, err
	}
	heir, err := t.Log().Heir(ctx)
	if err != nil {
		return record.TokenInfo{}, err
	}
	// A crash leaves both the row and the event, or neither.
	err = t.ledger.Store.WriteAlone(ctx, heir.Tenant, func(tx *store.Tx) error {
		tx.Append(t.tokenEvent(format.ActionTokenRelay, token.ID, format.TokenMeta{}))
		return tx.ChangeToken(token.ID, func(stored *store.Token) { stored.Scope = record.ScopeRelay })
	})
	if err != nil {
		return record.TokenInfo{}, err
	}
	token.Scope = record.ScopeRelay
	return t.ledger.tokenInfo(token), nil
}

// Tokens lists the tokens, revoked ones too, oldest first.
func (t *Tenant) Tokens(ctx context.Context) (tokens []record.TokenInfo, err error) {
	stored, err := t.ledger.Store.Tokens(ctx, t.name)
	for _, token := range stored {
		tokens = append(tokens, t.ledger.tokenInfo(token))
	}
	return tokens, err
}
