package ledger

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/caller"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// write is the way into the group commit.
func (l *Ledger) write(ctx context.Context, tenant string, op func(*store.Tx) error) error {
	if err := errors.Join(format.CheckName("tenant", tenant), l.mayWrite(ctx)); err != nil {
		return err
	}
	return l.store.Write(ctx, tenant, op)
}

// commit is write for a call that the server may make for a token. The token is
// checked under the lock, so that none of its events follows its revocation. With an
// idempotency key the result is stored as JSON, so T keeps its form across releases.
func commit[T any](ctx context.Context, l *Ledger, tenant string, needs store.Needs, op func(*store.Tx) (T, error)) (result T, err error) {
	by := caller.From(ctx)
	allowed := func(tx *store.Tx) (err error) {
		if by.Token != "" {
			if revoked, err := tx.Revoked(by.Token); err != nil {
				return err
			} else if revoked {
				return errRevoked(by.Token)
			}
		}
		if by.Refusal != nil {
			return by.Refusal
		}
		result, err = op(tx)
		return err
	}
	if err := errors.Join(format.CheckName("tenant", tenant), l.mayWrite(ctx)); err != nil {
		return result, err
	}
	if by.Key == "" {
		err = l.store.WriteNeeding(ctx, tenant, needs, allowed)
	} else {
		var reply []byte
		ran := false
		reply, err = l.store.WriteOnce(ctx, tenant, store.Once{Token: by.Token, Key: by.Key, Request: by.Digest}, needs, func(tx *store.Tx) ([]byte, error) {
			ran = true
			if err := allowed(tx); err != nil {
				return nil, err
			}
			return json.Marshal(result)
		})
		if err == nil && !ran {
			err = json.Unmarshal(reply, &result)
		}
	}
	if err != nil {
		return *new(T), err
	}
	return result, nil
}
