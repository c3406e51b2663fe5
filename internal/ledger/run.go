package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/caller"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

func runDefaults(o RunOptions, by caller.Request) (RunOptions, error) {
	o.Source = cmp.Or(o.Source, "sdk")
	if by.Token == "" && format.TokenOf(cmp.Or(o.Actor, o.Source)) != "" {
		return o, errors.New("the actor starts with a token's id, which only the server gives it")
	}
	o.Actor, o.ActorKind = by.Actor(cmp.Or(o.Actor, o.Source)), cmp.Or(o.ActorKind, "agent")
	if o.Suite = cmp.Or(o.Suite, merkle.Blake3Keccak256.Name); merkle.SuiteNamed(o.Suite) == nil {
		return o, errkind.Invalid.Mark(fmt.Errorf(`%.40q is not a hash suite: use "blake3-keccak256" or "sha256"`, o.Suite))
	}
	return o, errkind.Invalid.Mark(errors.Join(format.CheckField("session", o.Session), format.CheckField("source", o.Source),
		format.RunSubject(o.Actor, o.ActorKind, format.ActionRunOpen, 0).Check()))
}

func runNeeds(o RunOptions, state bool) store.Needs {
	return store.Needs{Source: o.Source, Session: o.Session, Token: format.TokenOf(o.Actor), State: state}
}

// A Run is a handle on a chain of steps. The run's state is in the ledger, so
// several goroutines and processes can add to it, and it outlives a restart.
type Run struct {
	ledger *Ledger
	tenant string
	id     uint64
}

// Run returns a handle on the run with this id, without looking it up.
func (l *Ledger) Run(tenant string, id uint64) *Run { return &Run{l, tenant, id} }

// ID returns the run's id, which is the seq of the event that opened it.
func (r *Run) ID() uint64 { return r.id }

// OpenRun opens a new run.
func (l *Ledger) OpenRun(ctx context.Context, tenant string, opts RunOptions) (*Run, error) {
	opts.Session = cmp.Or(opts.Session, rand.Text())
	opts, err := runDefaults(opts, caller.From(ctx))
	if err != nil {
		return nil, err
	}
	id, err := commit(ctx, l, tenant, runNeeds(opts, false), func(tx *store.Tx) (uint64, error) {
		previous, err := tx.NewestRun(opts.Source, opts.Session, format.TokenOf(opts.Actor))
		if err != nil {
			return 0, err
		}
		return openRun(tx, opts, previous.ID).ID, nil
	})
	if err != nil {
		return nil, err
	}
	return l.Run(tenant, id), nil
}

func openRun(tx *store.Tx, opts RunOptions, previous uint64) store.Run {
	run := store.Run{ID: tx.Head().Seq + 1, Actor: opts.Actor, ActorKind: opts.ActorKind, RunMeta: format.RunMeta{
		Suite: opts.Suite, Session: opts.Session, Source: opts.Source, Previous: previous,
	}}
	run.OpenedAt = tx.Append(store.Draft{Subject: run.Subject(format.ActionRunOpen), Meta: format.Encode(run.RunMeta)}).OccurredAt
	run.LastAt = run.OpenedAt
	tx.PutRun(run)
	return run
}

// Add appends steps to the run, all or none, and returns once they are durable.
// A step that is skipped for its [Step.Key] has the zero Receipt.
func (r *Run) Add(ctx context.Context, steps ...Step) ([]Receipt, error) {
	drafts, err := r.ledger.draftSteps(steps)
	if err != nil {
		return nil, err
	}
	by := caller.From(ctx)
	return commit(ctx, r.ledger, r.tenant, store.Needs{Run: r.id}, func(tx *store.Tx) ([]Receipt, error) {
		return r.add(tx, by, drafts)
	})
}

func (r *Run) add(tx *store.Tx, by caller.Request, steps []draftStep) ([]Receipt, error) {
	run, err := r.readOpen(tx, by)
	if err != nil {
		return nil, err
	}
	if run.Token() != by.Token {
		return nil, fmt.Errorf("run %d is of the token %s, which alone adds to it", r.id, run.Token())
	}
	return addSteps(tx, by, run.RunMeta, steps, func() *store.Run { return &run })
}

// Record is [Run.Add] for callers that know a session and not a run. It adds to
// the session's open run from this source, and opens one if there is none and
// some step is new. It returns the open run, or nil if there is still none.
func (l *Ledger) Record(ctx context.Context, tenant string, opts RunOptions, steps ...Step) (*Run, []Receipt, error) {
	by := caller.From(ctx)
	opts, drafts, err := l.draftRecord(by, opts, steps)
	if err != nil {
		return nil, nil, err
	}
	type recorded struct {
		Open     uint64
		Receipts []Receipt
	}
	result, err := commit(ctx, l, tenant, runNeeds(opts, false), func(tx *store.Tx) (recorded, error) {
		run, receipts, err := recordSteps(tx, by, opts, drafts)
		if !run.IsOpen() {
			run.ID = 0
		}
		return recorded{run.ID, receipts}, err
	})
	if result.Open == 0 {
		return nil, result.Receipts, err
	}
	return l.Run(tenant, result.Open), result.Receipts, nil
}

func (l *Ledger) draftRecord(by caller.Request, opts RunOptions, steps []Step) (RunOptions, []draftStep, error) {
	if opts.Session == "" {
		return opts, nil, errNoSession
	}
	opts, optsErr := runDefaults(opts, by)
	drafts, err := l.draftSteps(steps)
	return opts, drafts, cmp.Or(optsErr, err)
}

// recordSteps returns the session's newest run from the source, after the steps.
func recordSteps(tx *store.Tx, by caller.Request, opts RunOptions, steps []draftStep) (store.Run, []Receipt, error) {
	run, err := tx.NewestRun(opts.Source, opts.Session, format.TokenOf(opts.Actor))
	if err != nil {
		return run, nil, err
	}
	receipts, err := addSteps(tx, by, format.RunMeta{Source: opts.Source, Session: opts.Session}, steps, func() *store.Run {
		if !run.IsOpen() {
			finished := run.End == endFinished
			if run = openRun(tx, opts, run.ID); finished {
				run.End = endFinished // what comes late is not waited for any longer
			}
		}
		return &run
	})
	return run, receipts, err
}

func (r *Run) readOpen(tx *store.Tx, by caller.Request) (store.Run, error) {
	run, err := tx.Run(r.id)
	switch {
	case err != nil:
	case run.ID == 0:
		err = r.errAbsent()
	case by.Token != "" && run.Token() != by.Token:
		err = errkind.Forbidden.Mark(fmt.Errorf("run %d was not opened by this token, which writes only to its own runs", r.id))
	case !run.IsOpen():
		err = fmt.Errorf("run %d: %w", r.id, ErrSealed)
	}
	return run, err
}

func (r *Run) errAbsent() error {
	return errkind.NotFound.Mark(fmt.Errorf("tenant %s has no run %d; `deedlog runs` lists them", r.tenant, r.id))
}

// stepKey leaves the user out for a transcript, where it is only the word of whoever imports.
func stepKey(of format.RunMeta, step draftStep, key string) store.StepKey {
	if source.KindOf(of.Source) == source.Transcript {
		return store.StepKey{Key: key}
	}
	return store.StepKey{Key: key, User: filter.Folded(step.User)}
}

// addSteps stages the steps that the sender has not recorded in the session yet. It
// asks for the run only when it has a step to add.
func addSteps(tx *store.Tx, by caller.Request, of format.RunMeta, steps []draftStep, run func() *store.Run) ([]Receipt, error) {
	sender := by.Sender()
	var wanted []store.StepKey
	for _, step := range steps {
		if step.key != "" {
			wanted = append(wanted, stepKey(of, step, step.key))
		}
	}
	keys, err := tx.StepKeys(of, sender, wanted)
	if err != nil {
		return nil, err
	}
	receipts := make([]Receipt, len(steps))
	for i, step := range steps {
		key := stepKey(of, step, step.key)
		if seq := keys.Recorded(key); seq != 0 {
			if err := backfill(tx, seq, step); err != nil {
				return nil, err
			}
			continue
		}
		step.Sender = sender
		head, err := addStep(tx, run(), step)
		if errkind.Of(err) == errkind.Invalid {
			err = numbered("step", i, len(steps), err)
		}
		if err != nil {
			return nil, err
		}
		if step.key != "" {
			keys.Remember(key, head.Seq)
		}
		for _, covered := range step.covers {
			keys.Remember(stepKey(of, step, covered), head.Seq)
		}
		receipts[i] = receipt(head)
	}
	return receipts, nil
}

func addStep(tx *store.Tx, run *store.Run, step draftStep) (store.Head, error) {
	step.Run, step.Index, step.Prev = run.ID, run.Steps, run.Head
	meta := format.Encode(step.Step)
	tree, err := run.Tree()
	if err := cmp.Or(err, errkind.Invalid.Mark(format.CheckMetaSize(meta))); err != nil {
		return store.Head{}, err
	}
	leaf := merkle.SuiteNamed(run.Suite).Leaf(meta)
	head := tx.Append(store.Draft{
		Subject: run.Subject(format.RunPrefix + step.Kind), Meta: meta, PayloadHash: leaf, Salts: step.salts, StepTime: step.Time,
	})
	if step.vaultEntry != nil {
		tx.Vault(head.Seq, step.vaultEntry)
	}
	if step.final {
		run.End = endFinished
	}
	run.AddLeaf(tree, leaf, head.OccurredAt)
	tx.PutRun(*run)
	return head, nil
}
