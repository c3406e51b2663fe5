package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/format"
)

// ErrSignInChanged is returned if a row was added, changed or deleted since it was read.
var ErrSignInChanged = errors.New("another request has changed the sign-in meanwhile")

// A SignIn is something that servers share about a visitor, such as a session of the console. The database
// has only an HMAC of its name, and its body encrypted, so without the key folder it can be neither read nor made.
type SignIn struct {
	// Body is nil if there is no such row, or if that has ended.
	Body []byte

	id        format.Hash
	kind      string
	encrypted []byte // as last read or written
}

const selectSignIns = `SELECT id, kind, ends_at, body FROM deedlog_sign_ins WHERE `

// SignIn returns the row of a kind that has a name.
func (s *Store) SignIn(ctx context.Context, kind, name string) (SignIn, error) {
	id := s.mac("sign-in", kind, name)
	found, err := s.scanSignIn(s.lookups(ctx)(selectSignIns+`id = ?`, id[:]))
	if errors.Is(err, sql.ErrNoRows) {
		return SignIn{id: id, kind: kind}, nil
	}
	return found, err
}

// SignIns returns the rows of a kind that have not ended.
func (s *Store) SignIns(ctx context.Context, kind string) ([]SignIn, error) {
	all, err := collect(ctx, s, s.scanSignIn, selectSignIns+`kind = ?`, kind)
	return slices.DeleteFunc(all, func(in SignIn) bool { return in.Body == nil }), err
}

func (s *Store) scanSignIn(source row) (in SignIn, err error) {
	var endsAt string
	if err := source.Scan(into{&in.id}, &in.kind, &endsAt, &in.encrypted); err != nil {
		return in, err
	}
	if endsAt > format.Timestamp(s.config.Now()) {
		in.Body, _ = s.cipherOf(in).Open(nil, nil, in.encrypted, []byte(endsAt)) // a row that was edited counts as none
	}
	return in, nil
}

// cipherOf has a key for each row, so that no body can be moved to another.
func (s *Store) cipherOf(in SignIn) cipher.AEAD {
	key := s.mac("sign-in key", in.kind, in.id)
	block, _ := aes.NewCipher(key[:])              // the key has a valid size
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and the block is AES's
	return aead
}

// SaveSignIn stores a row's body until some time. A crash leaves the old row or the new one.
func (s *Store) SaveSignIn(ctx context.Context, in *SignIn, until time.Time) (err error) {
	endsAt := format.Timestamp(until)
	encrypted := s.cipherOf(*in).Seal(nil, nil, in.Body, []byte(endsAt))
	if in.encrypted == nil {
		err = s.changeSignIns(ctx, `INSERT INTO deedlog_sign_ins (id, kind, ends_at, body) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
			in.id[:], in.kind, endsAt, encrypted)
	} else {
		err = s.changeSignIns(ctx, `UPDATE deedlog_sign_ins SET ends_at = ?, body = ? WHERE id = ? AND body = ?`,
			endsAt, encrypted, in.id[:], in.encrypted)
	}
	if err == nil {
		in.encrypted = encrypted
	}
	return err
}

// DeleteSignIn deletes a row that was read. Of several who try at once, one succeeds.
func (s *Store) DeleteSignIn(ctx context.Context, in SignIn) error {
	return s.changeSignIns(ctx, `DELETE FROM deedlog_sign_ins WHERE id = ? AND body = ?`, in.id[:], in.encrypted)
}

// DeleteEndedSignIns takes no lock unless there is a row to delete.
func (s *Store) DeleteEndedSignIns(ctx context.Context) error {
	const ended = ` FROM deedlog_sign_ins WHERE ends_at <= ?`
	now := format.Timestamp(s.config.Now())
	count, err := scanOne[int](s.rows(ctx)(`SELECT count(*)`+ended, now))
	if err != nil || count == 0 {
		return err
	}
	if err := s.changeSignIns(ctx, `DELETE`+ended, now); !errors.Is(err, ErrSignInChanged) {
		return err
	}
	return nil
}

// changeSignIns returns [ErrSignInChanged] if the statement finds no row. In PostgreSQL no writer of events waits for it.
func (s *Store) changeSignIns(ctx context.Context, statement string, args ...any) error {
	return s.transactAside(ctx, "/sign-ins", func(w session) error {
		_, err := scanOne[int](w.row(statement+` RETURNING 1`, args...))
		if errors.Is(err, sql.ErrNoRows) {
			return ErrSignInChanged
		}
		return err
	}, func() {})
}
