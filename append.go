package deedlog

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/caller"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// An Event is something to record that is not a step of a run.
//
// The text fields are permanent and in clear, at most 1 KiB each. Put what may
// have to be withheld or erased, such as a person's name, in Meta.
type Event struct {
	Actor     string
	ActorKind string // "agent", "user" or "system"
	// Action may not start with "audit.", "run.", "session.", "workspace." or
	// "deedlog.", which are the ledger's own.
	Action     string
	TargetKind string // optional
	TargetID   string // optional

	// Meta is nil, or a value that marshals to a JSON object by the rules of
	// encoding/json/v2; pass JSON text as a json.RawMessage. It is refused, never
	// altered, if it is over 64 KiB or 32 levels, or holds invalid UTF-8, a
	// duplicate key or an integer beyond 2^53.
	Meta any
	// PayloadHash is the optional hash of something that is kept elsewhere.
	PayloadHash [32]byte
}

// A Receipt names a recorded event.
type Receipt struct {
	Seq  uint64
	Hash [32]byte
}

func receipt(h store.Head) Receipt { return Receipt{h.Seq, h.Hash} }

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
