package ledger

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base32"
	"encoding/binary"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// All the CI jobs of one owner share one token, so the tokens do not grow with the jobs. Each job gets a text
// of its own for it, which is stored nowhere: its secret is an expiry, a salt, and a MAC of those and the token's id.
const (
	jobExpirySize = 8
	jobTermsSize  = jobExpirySize + 7
	jobMACSize    = 20 // which makes the whole a multiple of 5 bytes, so that base32 needs no padding
)

// IssueJobToken returns a text of the caller's token for CI jobs, which is valid until some time. It records the job as a sign-in.
func (t *Tenant) IssueJobToken(ctx context.Context, until time.Time, job map[string]string) (string, record.TokenInfo, error) {
	shared, err := t.ledger.draftToken(record.TokenOptions{Owner: t.caller.token.Owner}, record.OriginCI)
	if err != nil {
		return "", record.TokenInfo{}, errkind.Invalid.Mark(err)
	}
	if err := t.ledger.MayWrite(ctx); err != nil {
		return "", record.TokenInfo{}, err
	}
	// A crash after the commit leaves a sign-in for which no job got a text.
	err = t.ledger.Store.WriteAlone(ctx, t.name, func(tx *store.Tx) (err error) {
		shared, err = t.sharedToken(tx, shared)
		tx.Append(t.accessEvent(format.AccessSignIn, job))
		return err
	})
	if err != nil {
		return "", record.TokenInfo{}, err
	}
	terms := make([]byte, jobTermsSize)
	binary.BigEndian.PutUint64(terms, uint64(until.Unix()))
	rand.Read(terms[jobExpirySize:])
	shared.ExpiresAt = expiryIn(terms)
	return t.ledger.jobText(shared.ID, terms), t.ledger.tokenInfo(shared), nil
}

// sharedToken returns the token of an owner's jobs. It stages the draft if they have none, or only revoked ones.
func (t *Tenant) sharedToken(tx *store.Tx, draft store.Token) (store.Token, error) {
	for generation := 0; ; generation++ {
		name := t.ledger.Store.JobMAC("id", t.name, draft.Owner, generation)
		draft.ID = format.TokenIDFrom(base32.StdEncoding.EncodeToString(name[:]))
		revoked, err := tx.Revoked(draft.ID)
		if err != nil {
			return store.Token{}, err
		}
		if revoked {
			continue
		}
		stored, err := tx.Token(draft.ID)
		if err != nil {
			return store.Token{}, err
		}
		if stored.ID == "" {
			return t.stageToken(tx, draft), nil
		}
		return stored, t.ledger.Store.CheckToken(stored)
	}
}

func (l *Ledger) jobText(id string, terms []byte) string {
	mac := l.Store.JobMAC("text", id, string(terms))
	return format.TokenText(id, base32.StdEncoding.EncodeToString(terms)+base32.StdEncoding.EncodeToString(mac[:jobMACSize]))
}

func expiryIn(terms []byte) string {
	return format.Timestamp(time.Unix(int64(binary.BigEndian.Uint64(terms)), 0))
}

// jobExpiry returns the expiry of a job's text, if that is genuine.
func (l *Ledger) jobExpiry(id, text string) (expiresAt string, isGenuine bool) {
	secret, err := base32.StdEncoding.DecodeString(strings.TrimPrefix(text, format.TokenText(id, "")))
	if err != nil || len(secret) != jobTermsSize+jobMACSize {
		return "", false
	}
	terms := secret[:jobTermsSize]
	return expiryIn(terms), subtle.ConstantTimeCompare([]byte(text), []byte(l.jobText(id, terms))) == 1
}
