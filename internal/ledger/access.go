package ledger

import (
	"context"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/here"
)

// RecordAccess records that the caller takes something out of the ledger. It comes before anything is
// handed over, so a crash in between leaves an event for an export that nobody got.
func (t *Tenant) RecordAccess(ctx context.Context, kind string, of map[string]string) error {
	_, err := commit(ctx, t, store.Needs{}, func(tx *store.Tx) (struct{}, error) {
		tx.Append(t.accessEvent(kind, of))
		return struct{}{}, nil
	})
	return err
}

func (t *Tenant) accessEvent(kind string, of map[string]string) store.Draft {
	meta := format.Access{Kind: kind, Owner: t.caller.token.Owner, Of: of}
	if t.caller.isHost {
		meta.Account, meta.Host = here.Names()
	}
	subject := format.Upkeep(format.ActionAccess)
	subject.Actor = t.caller.actor(subject.Actor)
	return store.Draft{Subject: subject, Meta: format.Encode(meta)}
}
