package ledger

import (
	"context"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// ReceiptOf names an event that has been staged.
func ReceiptOf(h store.Head) record.Receipt { return record.Receipt{Seq: h.Seq, Hash: h.Hash} }

// Append records events one after another, all or none.
func (t *Tenant) Append(ctx context.Context, events ...record.Event) ([]record.Receipt, error) {
	drafts, err := draftEvents(events, t.caller)
	if err != nil {
		return nil, err
	}
	return commit(ctx, t, store.Needs{Size: sizeOfEvents(drafts)}, func(tx *store.Tx) ([]record.Receipt, error) {
		return stage(tx, drafts), nil
	})
}

func stage(tx *store.Tx, drafts []store.Draft) []record.Receipt {
	receipts := make([]record.Receipt, len(drafts))
	for i, d := range drafts {
		receipts[i] = ReceiptOf(tx.Append(d))
	}
	return receipts
}

func draftEvents(events []record.Event, by Caller) ([]store.Draft, error) {
	drafts := make([]store.Draft, len(events))
	for i, e := range events {
		subject := format.Subject{
			Actor:      by.actor(e.Actor),
			ActorKind:  e.ActorKind,
			Action:     e.Action,
			TargetKind: e.TargetKind,
			TargetID:   e.TargetID,
		}
		if err := subject.CheckCaller(); err != nil {
			return nil, errInput("event", i, len(events), err)
		}
		meta, err := format.MarshalMeta(e.Meta)
		if err != nil {
			return nil, errInput("event", i, len(events), err)
		}
		drafts[i] = store.Draft{Subject: subject, Meta: meta, PayloadHash: e.PayloadHash}
	}
	return drafts, nil
}
