package assess

import (
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// Activity counts what verified evidence holds in its period. Give it every record and run of
// [evidence.Evidence.Walk], and then every account of their steps. Its memory grows only with the
// runs that are open at one time, the people and their hosts, and the runs that only have the gateway's name.
type Activity struct {
	Events uint64
	// Actions are the events other than the ledger's own upkeep.
	Actions                     uint64
	FirstAction, LastAction     uint64
	FirstActionAt, LastActionAt time.Time
	// Withheld and Erased count actions without their meta.
	Withheld, Erased uint64

	// Policy is the newest retention policy that the period's events state, or nil.
	Policy *format.RetentionMeta

	Counts
	SealedRuns, IdleRuns uint64
	// These count steps.
	Detailed, Timely, Imported uint64
	// Guardrails counts the steps of that kind, and StatedGuardrails those with a name and a status.
	Guardrails, StatedGuardrails uint64
	// Sources has runs and steps. OtherEvents has, as its Steps, the actions that are of no run.
	Sources, OtherEvents Table

	Deeds
	Witness
	Reviews Reviews

	runs map[uint64]*runActivity
}

type runActivity struct {
	steps, timely uint64
	// isMarked is set if a step shows the gateway's mark. selfNamed is the source of one that has only its name.
	isMarked  bool
	selfNamed string
}

// Bare counts the steps whose details are withheld or erased.
func (a *Activity) Bare() uint64 { return a.Steps - a.Detailed }

// Record counts an event, with its step if it is one, and reports whether it is an action of the period.
func (a *Activity) Record(r *evidence.Record, run *evidence.Run, step *account.Step) (isAction bool) {
	if !r.InPeriod {
		return false
	}
	a.Events++
	a.lastAt = r.OccurredAt
	var policy format.RetentionMeta
	if r.Action == format.ActionRetention && format.DecodeMeta(r.Meta, &policy) == nil {
		a.Policy = &policy
	}
	if strings.HasPrefix(r.Action, "audit.") || strings.HasPrefix(r.Action, "deedlog.") {
		return false
	}
	a.LastActionAt, _ = format.ParseTimestamp(r.OccurredAt)
	a.LastAction = r.Seq
	if a.Actions == 0 {
		a.FirstAction = r.Seq
		a.FirstActionAt = a.LastActionAt
	}
	a.Actions++
	switch {
	case r.ErasedBy != 0:
		a.Erased++
	case r.Meta == nil:
		a.Withheld++
	}
	switch {
	case r.IsStep():
		a.step(step, run)
	case run == nil:
		a.OtherEvents.add(r.Action, Counts{Steps: 1})
	}
	return true
}

func (a *Activity) runOf(id uint64) *runActivity {
	if a.runs == nil {
		a.runs = map[uint64]*runActivity{}
	}
	if a.runs[id] == nil {
		a.runs[id] = new(runActivity)
	}
	return a.runs[id]
}

func (a *Activity) step(s *account.Step, r *evidence.Run) {
	run := a.runOf(r.ID)
	a.Steps++
	run.steps++
	if s.Kind == record.Guardrail {
		a.Guardrails++
		a.StatedGuardrails += one(s.Name != "" && s.Status != "")
	}
	if !s.Bare {
		a.Detailed++
		run.timely += one(isTimely(s))
		a.stepOfGateway(s, r, run)
	}
}

// maxDelay is how long after its own time a step is still recorded as it happened.
const maxDelay = time.Hour

func isTimely(s *account.Step) bool {
	stated, err := time.Parse(time.RFC3339, s.StatedTime)
	return err == nil && s.RecordedAt.Sub(stated).Abs() <= maxDelay
}

// Run counts a run of the population, once its events have been counted.
func (a *Activity) Run(r *evidence.Run) {
	run := a.runOf(r.ID)
	delete(a.runs, r.ID)
	a.Runs++
	a.SealedRuns += one(r.Sealed)
	a.IdleRuns += one(r.End == "idle")
	a.runOfGateway(r, run)
	a.Sources.add(a.SourceOf(*r), Counts{Runs: 1, Steps: run.steps})
	if r.End == "imported" || source.KindOf(r.Source) == source.Transcript {
		a.Imported += run.steps
	} else {
		a.Timely += run.timely
	}
}

func one(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
