package ledger

import (
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// stepKey leaves the user out for a transcript, where it is only the word of whoever imports.
func stepKey(of format.RunMeta, step draftStep, key string) store.StepKey {
	if source.KindOf(of.Source) == source.Transcript {
		return store.StepKey{Key: key}
	}
	return store.StepKey{Key: key, User: filter.Folded(step.User)}
}

// addSteps stages the steps that the sender has not recorded in the session yet. It
// asks for the run only when it has a step to add.
func addSteps(tx *store.Tx, by Caller, of format.RunMeta, steps []draftStep, run func() *store.Run) ([]record.Receipt, error) {
	sender := by.sender()
	var wanted []store.StepKey
	for _, step := range steps {
		if step.key != "" {
			wanted = append(wanted, stepKey(of, step, step.key))
		}
	}
	keys, err := keysFor(tx, of, sender, steps, wanted)
	if err != nil {
		return nil, err
	}
	receipts := make([]record.Receipt, len(steps))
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
			return nil, errInput("step", i, len(steps), err)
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
		receipts[i] = ReceiptOf(head)
	}
	return receipts, nil
}

// keysFor looks up the keys of steps that are either all the gateway's, or all the caller's own.
func keysFor(tx *store.Tx, of format.RunMeta, sender format.Sender, steps []draftStep, wanted []store.StepKey) (*store.StepKeys, error) {
	if len(steps) > 0 && steps[0].Gateway != "" {
		return tx.GatewayKeys(sender.Owner, wanted)
	}
	return tx.StepKeys(of, sender, wanted)
}

func addStep(tx *store.Tx, run *store.Run, step draftStep) (store.Head, error) {
	tree, err := run.Tree()
	if err != nil {
		return store.Head{}, err
	}
	step.Run = run.ID
	step.Index = run.Steps
	step.Prev = run.Head
	meta := format.EncodeStep(step.Step)
	if err := format.CheckMetaSize(meta); err != nil {
		return store.Head{}, errkind.Invalid.Mark(err)
	}
	leaf := merkle.SuiteNamed(run.Suite).Leaf(meta)
	head := tx.Append(store.Draft{
		Subject:     run.Subject(format.RunPrefix + step.Kind),
		Meta:        meta,
		PayloadHash: leaf,
		Salts:       step.salts,
		StepTime:    step.Time,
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
