package ledger

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// Capsule returns the portable proof of a sealed run: its steps, its seal, and
// the hashes that put the seal under a checkpoint. It reveals no content and no
// other event, and stays valid however the log grows.
func (r *Run) Capsule(ctx context.Context, opts CapsuleOptions) (Evidence, error) {
	l := r.ledger
	run, err := r.read(ctx)
	if err != nil {
		return Evidence{}, err
	}
	if run.IsOpen() {
		return Evidence{}, errkind.Conflict.Mark(fmt.Errorf("run %d is still open, and a capsule needs its seal; `deedlog seal %[1]d` ends it", r.id))
	}
	var shown, erased format.Ranges
	if opts.Only != "none" {
		if shown, err = chosenSteps(run, opts.Only); err != nil {
			return Evidence{}, err
		}
	}
	capsule := format.Capsule{Format: format.CapsuleFormat}
	err = r.eachStep(ctx, run, func(index uint64, e *format.Event) error {
		step := format.CapsuleStep{Leaf: e.PayloadHash}
		if shown.Has(index) {
			if step.Step = e.Meta; e.Meta == nil {
				erased.Add(index)
			}
		}
		capsule.Steps = append(capsule.Steps, step)
		return nil
	})
	if err != nil {
		return Evidence{}, err
	}
	seal, err := l.checkedEvent(ctx, r.tenant, run.SealSeq)
	if err != nil {
		return Evidence{}, err
	}
	cover, err := l.coverFor(ctx, r.tenant, run.SealSeq, opts.Checkpoint, opts.Progress)
	if err != nil {
		return Evidence{}, err
	}
	if capsule.Log, err = l.logProof(ctx, &seal, cover); err != nil {
		return Evidence{}, err
	}
	capsule.Envelope = format.EnvelopeOf(seal.Meta)
	ev := Evidence{File: capsule.File(), Warnings: cover.warnings}
	if len(erased) > 0 {
		ev.Warnings = append(ev.Warnings, fmt.Sprintf("The capsule shows %s as withheld, for it does not tell that from erased. An export does.", erased.Named("the erased step")))
	}
	return l.verified(ctx, r.tenant, ev)
}

// read returns the committed state of the run.
func (r *Run) read(ctx context.Context) (store.Run, error) {
	if err := format.CheckName("tenant", r.tenant); err != nil {
		return store.Run{}, err
	}
	run, err := r.ledger.store.Run(ctx, r.tenant, r.id)
	if err == nil && run.ID == 0 {
		err = r.errAbsent()
	}
	return run, err
}

// chosenSteps parses a list of a run's steps. The empty list stands for all.
func chosenSteps(run store.Run, list string) (format.Ranges, error) {
	if run.Steps == 0 {
		return nil, errkind.Conflict.Mark(fmt.Errorf("run %d has no step yet", run.ID))
	}
	if list == "" {
		return format.Ranges{{0, run.Steps - 1}}, nil
	}
	chosen, err := format.ParseRanges(list)
	if err == nil && chosen[len(chosen)-1][1] >= run.Steps {
		err = fmt.Errorf("run %d has the steps 0 to %d, and no step %d; `deedlog steps %[1]d` lists them", run.ID, run.Steps-1, chosen[len(chosen)-1][1])
	}
	return chosen, errkind.Invalid.Mark(err)
}

// eachStep visits the steps that the run had when it was read. A step comes
// without meta only if that was erased.
func (r *Run) eachStep(ctx context.Context, run store.Run, visit func(index uint64, e *format.Event) error) error {
	erasures := erasureLookup{ledger: r.ledger}
	var index uint64
	for row, err := range r.ledger.store.Events(ctx, r.tenant, store.Query{Span: format.Span{From: r.id, To: format.MaxSeq}, Run: r.id, StepsOnly: true}) {
		if err == nil {
			err = erasures.checkMeta(ctx, &row.Event)
		}
		if err == nil {
			err = visit(index, &row.Event)
		}
		if index++; err != nil || index == run.Steps {
			return err
		}
	}
	return fmt.Errorf("%w: run %d has lost steps; run `deedlog check`", ErrDamaged, r.id)
}
