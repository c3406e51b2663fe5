package store

import (
	"context"
	"crypto/hmac"
	"errors"

	"github.com/deedlog/deedlog/internal/format"
)

// ErrKeyReused means that an idempotency key came with another request before.
var ErrKeyReused = errors.New("the idempotency key was used for a different request; give each request its own")

// A Once names a write that may be sent more than once.
type Once struct {
	Token, Key string
	Request    format.Hash // a digest of what was asked
}

// A reply is what a write returned. Its seal ties it to the request.
type reply struct {
	text []byte
	seal format.Hash
}

// WriteOnce is [Store.WriteNeeding] for an op whose reply commits with its events. If the
// write has been made before, op does not run, and its reply from then is returned.
func (s *Store) WriteOnce(
	ctx context.Context, tenant string, once Once, needs Needs, op func(*Tx) ([]byte, error),
) (text []byte, err error) {
	key := s.mac("reply", tenant, once.Token, once.Key)
	sealOf := func(text []byte) format.Hash {
		return s.mac("reply seal", string(key[:]), string(once.Request[:]), string(text))
	}
	writeOrRepeat := func(tx *Tx) (err error) {
		earlier, found := tx.replies[key]
		if !found {
			earlier, found = tx.storedReplies[key]
		}
		if found {
			want := sealOf(earlier.text)
			if !hmac.Equal(want[:], earlier.seal[:]) {
				return ErrKeyReused
			}
			text = earlier.text
			tx.RequireDurable()
			return nil
		}
		text, err = op(tx)
		if err != nil {
			return err
		}
		put(tx, tx.replies, key, reply{text, sealOf(text)})
		return nil
	}
	err = s.submit(ctx, tenant, &request{once: key, needs: needs, op: writeOrRepeat})
	return text, err
}

// readReplies looks up the keys of a whole group at once.
func (tx *Tx) readReplies(group []*request) error {
	var macs [][]byte
	for _, r := range group {
		if r.once != (format.Hash{}) {
			macs = append(macs, r.once[:])
		}
	}
	return tx.sql.byMAC(func(source row) error {
		var key format.Hash
		var r reply
		err := source.Scan(into{&key}, &r.text, into{&r.seal})
		tx.storedReplies[key] = r
		return err
	}, `SELECT mac, reply, seal FROM deedlog_replies`, macs)
}

func (tx *Tx) saveReplies() error {
	if len(tx.replies) == 0 {
		return nil
	}
	return tx.sql.insert("deedlog_replies", []string{"mac", "reply", "seal"}, func(yield func([]any) bool) {
		for key, r := range tx.replies {
			if !yield([]any{key[:], r.text, r.seal[:]}) {
				return
			}
		}
	})
}
