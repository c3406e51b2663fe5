package ledger

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/caller"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

func receipt(h store.Head) Receipt { return Receipt{Seq: h.Seq, Hash: h.Hash} }

// Append records events one after another, all or none, and returns once they
// are durable. Concurrent calls share a commit.
func (l *Ledger) Append(ctx context.Context, tenant string, events ...Event) ([]Receipt, error) {
	drafts, err := draftEvents(events, caller.From(ctx))
	if err != nil {
		return nil, err
	}
	return commit(ctx, l, tenant, store.Needs{}, func(tx *store.Tx) ([]Receipt, error) { return stage(tx, drafts), nil })
}

func stage(tx *store.Tx, drafts []store.Draft) []Receipt {
	receipts := make([]Receipt, len(drafts))
	for i, d := range drafts {
		receipts[i] = receipt(tx.Append(d))
	}
	return receipts
}

func draftEvents(events []Event, by caller.Request) ([]store.Draft, error) {
	drafts := make([]store.Draft, len(events))
	for i, e := range events {
		d := store.Draft{PayloadHash: e.PayloadHash, Subject: format.Subject{
			Actor: by.Actor(e.Actor), ActorKind: e.ActorKind, Action: e.Action, TargetKind: e.TargetKind, TargetID: e.TargetID,
		}}
		err := d.CheckCaller()
		if err == nil {
			d.Meta, err = format.MarshalMeta(e.Meta)
		}
		if err != nil {
			return nil, numbered("event", i, len(events), err)
		}
		drafts[i] = d
	}
	return drafts, nil
}

// numbered says which of several inputs was refused.
func numbered(what string, i, of int, err error) error {
	if of > 1 {
		err = fmt.Errorf("%s %d of %d: %w", what, i+1, of, err)
	}
	return errkind.Invalid.Mark(err)
}
