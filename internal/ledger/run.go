package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// endFinished is the end of a run that was sealed some time after its final step.
const endFinished = "finished"

// runDefaults fills in and checks a run's options. Its actor is then as it is recorded.
func runDefaults(o record.RunOptions, by Caller) (record.RunOptions, error) {
	o.Source = cmp.Or(o.Source, "sdk")
	o.Actor = cmp.Or(o.Actor, o.Source)
	o.ActorKind = cmp.Or(o.ActorKind, "agent")
	o.Suite = cmp.Or(o.Suite, merkle.Blake3Keccak256.Name)
	if by.isHost && format.TokenOf(o.Actor) != "" {
		return o, errkind.Invalid.Errorf("the actor starts with a token's id, which only the server gives it")
	}
	if merkle.SuiteNamed(o.Suite) == nil {
		return o, errkind.Invalid.Errorf(`%.40q is not a hash suite: use "blake3-keccak256" or "sha256"`, o.Suite)
	}
	o.Actor = by.actor(o.Actor)
	return o, errkind.Invalid.Mark(errors.Join(
		format.CheckField("session", o.Session),
		format.CheckField("source", o.Source),
		format.RunSubject(o.Actor, o.ActorKind, format.ActionRunOpen, 0).Check(),
	))
}

// runNeeds tells the group commit which run to read ahead, and how much is added to it.
func runNeeds(o record.RunOptions, steps []draftStep) store.Needs {
	return store.Needs{Source: o.Source, Session: o.Session, Token: format.TokenOf(o.Actor), Size: sizeOfSteps(steps)}
}

func newestRun(tx *store.Tx, o record.RunOptions) (store.Run, error) {
	return tx.NewestRun(o.Source, o.Session, format.TokenOf(o.Actor))
}

// OpenRun opens a new run, and returns its id.
func (t *Tenant) OpenRun(ctx context.Context, opts record.RunOptions) (uint64, error) {
	if opts.Session == "" {
		opts.Session = rand.Text()
	}
	opts, err := runDefaults(opts, t.caller)
	if err != nil {
		return 0, err
	}
	return commit(ctx, t, runNeeds(opts, nil), func(tx *store.Tx) (uint64, error) {
		previous, err := newestRun(tx, opts)
		if err != nil {
			return 0, err
		}
		return openRun(tx, opts, previous.ID).ID, nil
	})
}

func openRun(tx *store.Tx, opts record.RunOptions, previous uint64) store.Run {
	run := store.Run{
		ID:        tx.Head().Seq + 1,
		Actor:     opts.Actor,
		ActorKind: opts.ActorKind,
		RunMeta:   format.RunMeta{Suite: opts.Suite, Session: opts.Session, Source: opts.Source, Previous: previous},
	}
	head := tx.Append(store.Draft{Subject: run.Subject(format.ActionRunOpen), Meta: format.Encode(run.RunMeta)})
	run.OpenedAt = head.OccurredAt
	run.LastAt = head.OccurredAt
	tx.PutRun(run)
	return run
}

// Add appends steps to a run, all or none. A step that is skipped for its key has the zero Receipt.
func (t *Tenant) Add(ctx context.Context, run uint64, steps ...record.Step) ([]record.Receipt, error) {
	if err := t.ledger.refreshVault(ctx); err != nil {
		return nil, err
	}
	drafts, err := t.draftSteps(steps)
	if err != nil {
		return nil, err
	}
	return commit(ctx, t, store.Needs{Run: run, Size: sizeOfSteps(drafts)}, func(tx *store.Tx) ([]record.Receipt, error) {
		return addToRun(tx, t.caller, run, drafts)
	})
}

func addToRun(tx *store.Tx, by Caller, id uint64, steps []draftStep) ([]record.Receipt, error) {
	run, err := readOpenRun(tx, by, id)
	if err != nil {
		return nil, err
	}
	if run.Token() != by.token.ID {
		return nil, errkind.Forbidden.Errorf("run %d is of the token %s, which alone adds to it", id, run.Token())
	}
	return addSteps(tx, by, run.RunMeta, steps, func() *store.Run { return &run })
}

// readOpenRun returns a run that the caller may seal.
func readOpenRun(tx *store.Tx, by Caller, id uint64) (store.Run, error) {
	run, err := tx.Run(id)
	switch {
	case err != nil:
		return run, err
	case run.ID == 0:
		return run, errNoRun(tx.Tenant(), id)
	case !by.isHost && run.Token() != by.token.ID:
		return run, errkind.Forbidden.Errorf("run %d was not opened by this token, which writes only to its own runs", id)
	case !run.IsOpen():
		return run, fmt.Errorf("run %d: %w", id, record.ErrSealed)
	}
	return run, nil
}

// recorded is the stored reply of [Tenant.Record], so its names are a format.
type recorded struct {
	Open     uint64
	Receipts []record.Receipt
}

// Record adds steps to the session's open run from this source, and opens one if there is none
// and some step is new. It returns the id of the open run, or 0 if there is still none.
func (t *Tenant) Record(ctx context.Context, opts record.RunOptions, steps ...record.Step) (uint64, []record.Receipt, error) {
	opts, drafts, err := t.draftForSession(ctx, opts, steps)
	if err != nil {
		return 0, nil, err
	}
	result, err := commit(ctx, t, runNeeds(opts, drafts), func(tx *store.Tx) (recorded, error) {
		run, receipts, err := addToSession(tx, t.caller, opts, drafts)
		if !run.IsOpen() {
			return recorded{Receipts: receipts}, err
		}
		return recorded{Open: run.ID, Receipts: receipts}, err
	})
	return result.Open, result.Receipts, err
}

func (t *Tenant) draftForSession(ctx context.Context, opts record.RunOptions, steps []record.Step) (record.RunOptions, []draftStep, error) {
	if opts.Session == "" {
		return opts, nil, errNoSession
	}
	opts, err := runDefaults(opts, t.caller)
	if err != nil {
		return opts, nil, err
	}
	if err := t.ledger.refreshVault(ctx); err != nil {
		return opts, nil, err
	}
	drafts, err := t.draftSteps(steps)
	return opts, drafts, err
}

// addToSession returns the session's newest run from the source, after the steps.
func addToSession(tx *store.Tx, by Caller, opts record.RunOptions, steps []draftStep) (store.Run, []record.Receipt, error) {
	run, err := newestRun(tx, opts)
	if err != nil {
		return run, nil, err
	}
	ensureOpen := func() *store.Run {
		if run.IsOpen() {
			return &run
		}
		hadFinished := run.End == endFinished
		run = openRun(tx, opts, run.ID)
		if hadFinished {
			run.End = endFinished // what comes late is not waited for any longer
		}
		return &run
	}
	before := run.ID
	receipts, err := addSteps(tx, by, format.RunMeta{Source: opts.Source, Session: opts.Session}, steps, ensureOpen)
	if err != nil || run.ID == before {
		return run, receipts, err
	}
	return run, receipts, noteHooks(tx, by, run)
}
