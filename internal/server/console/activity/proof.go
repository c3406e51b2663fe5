package activity

import (
	"errors"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// This file proves one call.

// maxChecked bounds the steps of one deed that a page checks.
const maxChecked = 100

func (v *visit) checkProof(steps []*account.Step) page.Status {
	events := usertext.Count(len(steps), "event", "events")
	if v.ledger == nil {
		return page.Status{Level: "good", Headline: "Verified",
			Detail: "This rests on " + events + " of the evidence, which was verified against your trust file when it was opened."}
	}
	if len(steps) > maxChecked {
		return page.Status{Headline: "Not checked here", Detail: "This rests on " + events + ". Verify its capsules to check them."}
	}
	checkpoint, err := v.ledger.Check(v.ctx, steps)
	switch {
	case errors.Is(err, record.ErrDamaged):
		return page.Status{Level: "bad", Headline: "Failed its check",
			Detail: "Do not rely on this page: the database does not hold what the ledger signed. " + v.Explain(err)}
	case err != nil:
		return page.Status{Level: "warn", Headline: "Could not be checked", Detail: v.Explain(err)}
	}
	checked := "Checked just now: the hash and the ledger's signature of the " + events + " behind this page"
	if checkpoint == 0 {
		return page.Status{Level: "good", Headline: "Signed and unchanged", Detail: checked + ". No checkpoint covers all of that yet."}
	}
	checked += ", and the proofs that lead to the checkpoint at event " + usertext.Number(checkpoint) + "."
	return page.Status{Level: "good", Headline: "Signed, unchanged and in the log", Detail: checked}
}

// A provenRun is the steps that one run has of a deed. If it is sealed, it has a capsule.
type provenRun struct {
	Steps    []*account.Step
	IsSealed bool
}

func (v *visit) runsOf(d *account.Deed) (runs []provenRun, err error) {
	for _, s := range d.Steps {
		if slices.ContainsFunc(runs, func(r provenRun) bool { return r.Steps[0].Run == s.Run }) {
			continue
		}
		run := provenRun{Steps: stepsInRun(d, s.Run)}
		if v.ledger != nil {
			run.IsSealed, err = v.ledger.IsSealed(v.ctx, s.Run)
		}
		if err != nil && !errors.Is(err, record.ErrDamaged) { // of which the page tells
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func stepsInRun(d *account.Deed, run uint64) []*account.Step {
	return slices.DeleteFunc(slices.Clone(d.Steps), func(s *account.Step) bool { return s.Run != run })
}

// capsule sends the capsule of a step's run. It shows only the steps of that step's deed.
func (v *visit) capsule() error {
	at, err := v.spotToProve()
	if err != nil {
		return err
	}
	file, err := v.ledger.Capsule(v.ctx, stepsInRun(at.deed, at.step.Run))
	if err != nil {
		return err
	}
	return v.sendJSON(fmt.Sprintf("capsule-%d.json", at.step.Seq), file)
}

func (v *visit) proof() error {
	at, err := v.spotToProve()
	if err != nil {
		return err
	}
	file, err := v.ledger.Proof(v.ctx, at.step)
	if err != nil {
		return err
	}
	return v.sendJSON(fmt.Sprintf("event-%d.json", at.step.Seq), file)
}

func (v *visit) spotToProve() (spot, error) {
	if v.ledger == nil {
		return spot{}, errkind.Invalid.Errorf("only the ledger makes capsules and proofs; the evidence that you have proves this already")
	}
	if err := v.RequireIntent(); err != nil {
		return spot{}, err
	}
	at, err := v.spot()
	if err == nil && at.deed == nil {
		return spot{}, errNoCall
	}
	return at, err
}

func (v *visit) sendJSON(name string, file []byte) error {
	v.Download(name, "application/json")
	_, err := v.Write(file)
	return err
}
