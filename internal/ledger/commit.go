package ledger

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/ledger/store"
)

// usualEventBytes is what counts as one event towards the size of a group commit.
const usualEventBytes = 4 << 10

func sizeOfEvents(events []store.Draft) (size int) {
	for _, e := range events {
		size += 1 + len(e.Meta)/usualEventBytes
	}
	return size
}

func sizeOfSteps(steps []draftStep) (size int) {
	for _, s := range steps {
		size += 1 + len(s.covers) + (len(s.Attrs)+len(s.vaultEntry))/usualEventBytes
	}
	return size
}

// commit runs op in the group commit, for the tenant's caller. With an idempotency key the
// result is stored as JSON, so T keeps its form across releases.
func commit[T any](ctx context.Context, t *Tenant, needs store.Needs, op func(*store.Tx) (T, error)) (T, error) {
	var none, result T
	if err := t.ledger.MayWrite(ctx); err != nil {
		return none, err
	}
	run := func(tx *store.Tx) (err error) {
		if err := t.admit(tx); err != nil {
			return err
		}
		result, err = op(tx)
		return err
	}
	if t.request.Key == "" {
		if err := t.ledger.Store.WriteNeeding(ctx, t.name, needs, run); err != nil {
			return none, err
		}
		return result, nil
	}

	isRepeat := true
	once := store.Once{Token: t.caller.token.ID, Key: t.request.Key, Request: t.request.Digest}
	reply, err := t.ledger.Store.WriteOnce(ctx, t.name, once, needs, func(tx *store.Tx) ([]byte, error) {
		isRepeat = false
		if err := run(tx); err != nil {
			return nil, err
		}
		return json.Marshal(result)
	})
	if err != nil {
		return none, err
	}
	if isRepeat {
		if err := json.Unmarshal(reply, &result); err != nil {
			return none, err
		}
	}
	return result, nil
}

// admit checks the token under the lock, so that none of its events follows its revocation.
func (t *Tenant) admit(tx *store.Tx) error {
	if t.caller.token.ID != "" {
		revoked, err := tx.Revoked(t.caller.token.ID)
		if err != nil {
			return err
		}
		if revoked {
			return errRevoked(t.caller.token.ID)
		}
	}
	return t.request.Refusal
}
