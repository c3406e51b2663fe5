package export

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// Capsule returns the portable proof of a sealed run: its steps, its seal, and
// the hashes that put the seal under a checkpoint.
func Capsule(ctx context.Context, t *ledger.Tenant, id uint64, opts record.CapsuleOptions) (record.Evidence, error) {
	log := t.Log()
	run, err := log.Run(ctx, id)
	if err != nil {
		return record.Evidence{}, err
	}
	if run.IsOpen() {
		return record.Evidence{}, remedy.SealRun.For(errkind.Conflict.Errorf("run %d is still open, and a capsule needs its seal", id), id)
	}
	var shown, erased format.Ranges
	if opts.Only != "none" {
		shown, err = chosenSteps(run, opts.Only)
		if err != nil {
			return record.Evidence{}, err
		}
	}
	capsule := format.Capsule{Format: format.CapsuleFormat}
	err = eachStep(ctx, log, run, func(index uint64, e *format.Event) error {
		step := format.CapsuleStep{Leaf: e.PayloadHash}
		if shown.Has(index) {
			step.Step = e.Meta
			if e.Meta == nil {
				erased.Add(index)
			}
		}
		capsule.Steps = append(capsule.Steps, step)
		return nil
	})
	if err != nil {
		return record.Evidence{}, err
	}
	seal, err := checkedEvent(ctx, log, run.SealSeq)
	if err != nil {
		return record.Evidence{}, err
	}
	cover, err := coverFor(ctx, log, run.SealSeq, opts.Checkpoint, opts.Progress)
	if err != nil {
		return record.Evidence{}, err
	}
	capsule.Log, err = logProof(ctx, log, &seal, cover)
	if err != nil {
		return record.Evidence{}, err
	}
	capsule.Envelope = format.EnvelopeOf(seal.Meta)
	ev := record.Evidence{File: capsule.File(), Warnings: cover.Warnings}
	if len(erased) > 0 {
		const text = "The capsule shows %s as withheld, for it does not tell that from erased. An export does."
		ev.Warnings = append(ev.Warnings, fmt.Sprintf(text, erased.Named("the erased step")))
	}
	return verified(ctx, log, ev)
}

// chosenSteps parses a list of a run's steps. The empty list stands for all.
func chosenSteps(run store.Run, list string) (format.Ranges, error) {
	if run.Steps == 0 {
		return nil, errkind.Conflict.Errorf("run %d has no step yet", run.ID)
	}
	if list == "" {
		return format.Ranges{{0, run.Steps - 1}}, nil
	}
	chosen, err := format.ParseRanges(list)
	if err != nil {
		return nil, errkind.Invalid.Mark(err)
	}
	if last := chosen[len(chosen)-1][1]; last >= run.Steps {
		err := errkind.Invalid.Errorf("run %d has the steps 0 to %d, and no step %d", run.ID, run.Steps-1, last)
		return nil, remedy.ListSteps.For(err, run.ID)
	}
	return chosen, nil
}

// eachStep visits the steps that the run had when it was read. A step comes
// without meta only if that was erased.
func eachStep(ctx context.Context, log ledger.Log, run store.Run, visit func(index uint64, e *format.Event) error) error {
	erasures := ledger.Erasures{Log: log}
	query := store.Query{Span: format.Span{From: run.ID, To: format.MaxSeq}, Run: run.ID, StepsOnly: true}
	var index uint64
	for row, err := range log.Events(ctx, query) {
		if err != nil {
			return err
		}
		if err := erasures.CheckMeta(ctx, &row.Event); err != nil {
			return err
		}
		if err := visit(index, &row.Event); err != nil {
			return err
		}
		index++
		if index == run.Steps {
			return nil
		}
	}
	return store.Damaged("run %d has lost steps", run.ID)
}
