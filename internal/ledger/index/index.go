// Package index answers questions about the account of a ledger's tenant, from tables that it derives from the events.
//
// No append keeps those tables. A reader first brings them up to date, by building anew each session that has
// new events, and a server also does so in the background. A reader that cannot write, as on a full disk,
// reads all steps instead and gets the same answer.
//
// The tables are no evidence. They are made from the stored events without verifying them.
package index

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// An Index is the account of one tenant. It is safe for concurrent use, and cheap to make.
type Index struct {
	// Progress, if set, is told how many of the new events have been read.
	Progress func(done, total int64)

	tenant *ledger.Tenant
	name   string
	store  *store.Store
	memory *memory
}

// Of returns a tenant's account.
func Of(t *ledger.Tenant) *Index {
	s := t.Log().Ledger.Store
	return &Index{tenant: t, name: t.Name(), store: s, memory: memoryOf(s, t.Name())}
}

// read brings the tables up to date, and calls fromTables. If that cannot be done, it calls fromSteps.
func (x *Index) read(ctx context.Context, fromTables func(store.AccountState) error, fromSteps func(*pile.Pile) error) error {
	before, err := x.catchUp(ctx, nil)
	if isUnwritable(ctx, err) {
		return x.readAllSteps(ctx, fromSteps)
	}
	if err != nil {
		return err
	}
	if err := fromTables(before); err != nil {
		return err
	}
	after, err := x.store.AccountState(ctx, x.name)
	if err == nil && after.Wipes != before.Wipes {
		return errkind.Conflict.Errorf("a reindex came while the account was read, so this answer is not whole; ask again")
	}
	return err
}

func (x *Index) readAllSteps(ctx context.Context, use func(*pile.Pile) error) (err error) {
	steps := new(pile.Pile)
	defer steps.Close()
	steps.Owners, err = x.tenant.Log().TokenOwners(ctx)
	if err != nil {
		return err
	}
	for run, err := range x.store.Runs(ctx, x.name, store.RunQuery{}) {
		if err != nil {
			return err
		}
		steps.Name(run.ID, run.Session, run.Source)
	}
	for e, err := range x.tenant.Events(ctx, record.EventFilter{StepsOnly: true}) {
		if err != nil {
			return err
		}
		run := format.Subject{TargetKind: e.TargetKind, TargetID: e.TargetID}.Run()
		step := account.Event{Seq: e.Seq, Run: run, RecordedAt: e.OccurredAt, Actor: e.Actor, Action: e.Action}
		step.Meta, step.ErasedBy = e.Meta, e.ErasedBy
		if _, err := steps.Add(step); err != nil {
			return err
		}
	}
	return use(steps)
}

// errStop ends a reading whose consumer wants no more.
var errStop = errors.New("no more is wanted")

// listing turns a function that passes items to emit into an iterator, which ends at the first error.
func listing[T any](each func(emit func(T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := each(func(item T) error {
			if !yield(item, nil) {
				return errStop
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStop) {
			yield(*new(T), err)
		}
	}
}

// emitAll passes a listing on.
func emitAll[T any](items iter.Seq2[T, error], emit func(T) error) error {
	for item, err := range items {
		if err != nil {
			return err
		}
		if err := emit(item); err != nil {
			return err
		}
	}
	return nil
}

func emitEach[T any](items []T, emit func(T) error) error {
	for _, item := range items {
		if err := emit(item); err != nil {
			return err
		}
	}
	return nil
}

func encode(v any) []byte {
	text, _ := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // the account's types all have a form
	return text
}

// encodeSparse leaves out what is zero, which most counts are.
func encodeSparse(v any) []byte {
	text, _ := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), json.OmitZeroStructFields(true))
	return text
}

func decode(text []byte, v any) error {
	if err := json.Unmarshal(text, v); err != nil {
		return errDamaged
	}
	return nil
}

var errDamaged = remedy.Reindex.For(fmt.Errorf("%w: the index of the account cannot be read", record.ErrDamaged))

// hashOf names a block or a cell by its content.
func hashOf(text []byte) int64 {
	sum := sha256.Sum256(text)
	return int64(binary.BigEndian.Uint64(sum[:]))
}
