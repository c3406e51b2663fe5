package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// MaxUnused is how long a token lasts while nobody uses it.
const MaxUnused = 90 * 24 * time.Hour

// lapseOf returns when a token lapses, if ever, and once that time has come, why.
func lapseOf(t store.Token, now time.Time) (at time.Time, why string) {
	at, why = StoredTime(t.ExpiresAt), "it has reached its expiry"
	if t.Origin == record.OriginLogin {
		why = "the server could not confirm in time that its owner still has access"
	}
	if t.Origin == record.OriginCreated || t.Origin == record.OriginLogin {
		unusedAt := StoredTime(max(t.CreatedAt, t.UsedAt)).Add(MaxUnused)
		if at.IsZero() || unusedAt.Before(at) {
			at, why = unusedAt, "it was not used for 90 days"
		}
	}
	switch {
	case t.Refusal != "":
		return at, t.Refusal // whatever this host's clock says
	case at.IsZero(), now.Before(at):
		return at, ""
	}
	return at, why
}

// A LapsedError refuses a token that is genuine, and has lapsed. It matches [record.ErrBadToken].
type LapsedError struct{ Token record.TokenInfo }

func (e *LapsedError) Error() string {
	at := e.Token.LapsesAt.UTC().Format("2006-01-02 15:04 UTC")
	return fmt.Sprintf("%v: %s lapsed at %s, because %s", record.ErrBadToken, e.Token.ID, at, e.Token.Lapsed)
}

func (e *LapsedError) Unwrap() error { return record.ErrBadToken }

func checkNotLapsed(token record.TokenInfo) error {
	switch {
	case token.Lapsed == "":
		return nil
	case token.Origin == record.OriginCreated:
		return remedy.ReplaceToken.For(&LapsedError{token})
	}
	return remedy.LogInAgain.For(&LapsedError{token})
}

// RenewToken moves the expiry of a token that [Tenant.IssueLoginToken] made. That is no event.
func (l *Ledger) RenewToken(ctx context.Context, token record.TokenInfo, until time.Time) error {
	return l.setExpiry(ctx, token, until, "")
}

// SuspendToken makes such a token lapse now, until it is renewed. why ends the sentence "it lapsed, because".
func (l *Ledger) SuspendToken(ctx context.Context, token record.TokenInfo, why string) error {
	return l.setExpiry(ctx, token, l.Now(), why)
}

// setExpiry is lost in a crash before its commit, and then done again by the next round of renewals.
func (l *Ledger) setExpiry(ctx context.Context, token record.TokenInfo, at time.Time, refusal string) error {
	return l.Store.WriteAlone(ctx, token.Tenant, func(tx *store.Tx) error {
		return tx.ChangeToken(token.ID, func(stored *store.Token) {
			stored.ExpiresAt = format.Timestamp(at)
			stored.Refusal = refusal
		})
	})
}
