package ledger

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// Authenticate returns what a token may do, or [record.ErrBadToken], and notes its use.
// For a token that has lapsed the error is a [LapsedError].
func (l *Ledger) Authenticate(ctx context.Context, text string) (record.TokenInfo, error) {
	id := format.TokenID(text)
	if id == text || format.CheckField("token", id) != nil {
		return record.TokenInfo{}, remedy.TokenIsPrinted.For(fmt.Errorf("%w: one starts with deedlog_", record.ErrBadToken))
	}
	token, err := l.Store.Token(ctx, id)
	if err != nil {
		return record.TokenInfo{}, err
	}
	if err := l.CheckNotMoved(); err != nil {
		return record.TokenInfo{}, err
	}
	expiresAt, isGenuine := l.matchText(token, text)
	if !isGenuine {
		return record.TokenInfo{}, errUnknownToken
	}
	if err := l.checkToken(token); err != nil {
		return record.TokenInfo{}, err
	}
	token.ExpiresAt = expiresAt
	return l.use(ctx, token)
}

var errUnknownToken = fmt.Errorf("%w: this ledger does not know it", record.ErrBadToken)

// matchText reports whether a text is a token's, and when that text expires.
func (l *Ledger) matchText(stored store.Token, text string) (expiresAt string, isGenuine bool) {
	if stored.Origin == record.OriginCI {
		return l.jobExpiry(stored.ID, text)
	}
	hash := sha256.Sum256([]byte(text))
	return stored.ExpiresAt, subtle.ConstantTimeCompare(hash[:], stored.Hash[:]) == 1
}

// UseToken is [Ledger.Authenticate] for someone who has shown the token's text before.
func (l *Ledger) UseToken(ctx context.Context, id string) (record.TokenInfo, error) {
	token, err := l.checkedToken(ctx, id)
	if err != nil {
		return record.TokenInfo{}, err
	}
	return l.use(ctx, token)
}

// Token describes a token that may have lapsed. For one that is unknown or revoked it returns [record.ErrBadToken].
func (l *Ledger) Token(ctx context.Context, id string) (record.TokenInfo, error) {
	token, err := l.checkedToken(ctx, id)
	return l.tokenInfo(token), err
}

func (l *Ledger) checkedToken(ctx context.Context, id string) (store.Token, error) {
	token, err := l.Store.Token(ctx, id)
	if err != nil {
		return store.Token{}, err
	}
	if token.ID == "" {
		return store.Token{}, errUnknownToken
	}
	return token, l.checkToken(token)
}

func (l *Ledger) use(ctx context.Context, token store.Token) (record.TokenInfo, error) {
	if err := checkNotLapsed(l.tokenInfo(token)); err != nil {
		return record.TokenInfo{}, err
	}
	return l.tokenInfo(l.noteUse(ctx, token)), nil
}

func (l *Ledger) checkToken(stored store.Token) error {
	if stored.RevokedBy != 0 {
		return errRevoked(stored.ID)
	}
	if err := l.Store.CheckToken(stored); err != nil {
		return fmt.Errorf("%w: %w", record.ErrBadToken, err)
	}
	if stored.Successor != "" {
		// Its revocation may be among the lost events, and none can be recorded.
		return fmt.Errorf("%w: its tenant %s is retired; get a token for tenant %s", record.ErrBadToken, stored.Tenant, stored.Successor)
	}
	return nil
}

// noteUse stores the time of a token's use, at most once a minute.
func (l *Ledger) noteUse(ctx context.Context, token store.Token) store.Token {
	now := l.Now()
	if token.UsedAt >= format.Timestamp(now.Add(-time.Minute)) {
		return token
	}
	// A reader must not wait long for a writer, nor fail with it.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if l.Store.TokenUsed(ctx, token, format.Timestamp(now)) == nil {
		token.UsedAt = format.Timestamp(now)
	}
	return token
}
