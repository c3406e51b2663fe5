package assess

import (
	"cmp"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
)

// Activity counts what verified evidence holds in its period. Give it every record and run of
// [evidence.Evidence.Walk]. Its memory grows only with the runs that are open at one time.
type Activity struct {
	Events uint64
	// Deeds are the events other than the ledger's own upkeep.
	Deeds                   uint64
	FirstDeed, LastDeed     uint64
	FirstDeedAt, LastDeedAt time.Time
	// Withheld and Erased count deeds without their meta.
	Withheld, Erased uint64

	Counts
	SealedRuns, IdleRuns uint64
	// These count steps.
	Detailed, Named, Timely, Imported uint64
	Decisions                         uint64
	// Committed counts the prompts and tool calls that commit to their content.
	Prompts, Committed uint64
	// These count tool calls whose own run has that.
	WithOutcome, WithDecision uint64

	Sources, Agents, Users, Models, Tools, Verdicts, Actions Table

	runs    map[uint64]*runActivity
	pending int
}

// Bare counts the steps whose details are withheld or erased.
func (a *Activity) Bare() uint64 { return a.Steps - a.Detailed }

// Counts are what the period, or one source, person, model or tool in it, has done.
type Counts struct {
	Runs, Steps, Calls, Failed, Denied uint64
}

func (c *Counts) add(more Counts) {
	c.Runs += more.Runs
	c.Steps += more.Steps
	c.Calls += more.Calls
	c.Failed += more.Failed
	c.Denied += more.Denied
}

type runActivity struct {
	Counts
	timely uint64
	openCalls
}

// maxDelay is how long after its own time a step is still recorded as it happened.
const maxDelay = time.Hour

// An Incident is a step or an event that failed or was denied.
type Incident struct {
	Denied bool
	// Name is its tool, model or action.
	Name string
	// Detail is what its call worked on.
	Detail string
}

// Record counts an event, and returns the incident that it is, if any.
func (a *Activity) Record(r *evidence.Record, run *evidence.Run) *Incident {
	if !r.InPeriod {
		return nil
	}
	a.Events++
	if strings.HasPrefix(r.Action, "audit.") || strings.HasPrefix(r.Action, "deedlog.") {
		return nil
	}
	a.LastDeedAt, _ = format.ParseTimestamp(r.OccurredAt)
	a.LastDeed = r.Seq
	if a.Deeds == 0 {
		a.FirstDeed = r.Seq
	}
	if a.FirstDeedAt.IsZero() {
		a.FirstDeedAt = a.LastDeedAt
	}
	a.Deeds++
	switch {
	case r.ErasedBy != 0:
		a.Erased++
	case r.Meta == nil:
		a.Withheld++
	}
	if r.IsStep() {
		return a.step(r, a.runOf(run.ID))
	}
	if run != nil { // its opening or its seal
		return nil
	}
	a.Actions.add(r.Action, Counts{Steps: 1})
	if r.Action == format.SessionPrefix+"failed" || r.Action == format.WorkspacePrefix+"failed" {
		a.Failed++
		return &Incident{Name: r.Action}
	}
	return nil
}

func (a *Activity) runOf(id uint64) *runActivity {
	if a.runs == nil {
		a.runs = map[uint64]*runActivity{}
	}
	if a.runs[id] == nil {
		a.runs[id] = &runActivity{openCalls: openCalls{waiting: map[callKey]call{}}}
	}
	return a.runs[id]
}

func (a *Activity) step(r *evidence.Record, run *runActivity) (incident *Incident) {
	kind := strings.TrimPrefix(r.Action, format.RunPrefix)
	a.Prompts += one(kind == "prompt")
	counts := Counts{Steps: 1, Calls: one(kind == "tool_call")}
	if r.Step != nil {
		counts, incident = a.detailedStep(r, run, kind)
	}
	a.add(counts)
	run.add(counts)
	return incident
}

// detailedStep counts a step that has its details. It returns what the step adds to its run and to the period.
func (a *Activity) detailedStep(r *evidence.Record, run *runActivity, kind string) (Counts, *Incident) {
	s := r.Step
	a.Detailed++
	a.Named += one(strings.TrimSpace(s.User) != "")
	run.timely += one(isTimely(s, a.LastDeedAt))

	decision := decisionOf(r, kind)
	decided := decision == "allow" || decision == "deny"
	total := Counts{
		Steps:  1,
		Failed: one(s.Status == "error" || s.Status == "failed"),
		Denied: one(decision == "deny" || s.Status == "denied"),
	}
	ofUser := total
	name, detail := s.Name, ""
	switch kind {
	case "prompt":
		a.Committed += one(commitsToInput(s))
	case "llm_call":
		a.Models.add(name, total)
	case "tool_call", "tool_result", "approval":
		joined, added := a.follow(&run.openCalls, r, decided)
		name = cmp.Or(joined.tool, name)
		detail = joined.detail
		ofTool := total
		ofTool.Calls = added.toTool
		ofUser.Calls = added.toUser
		total.Calls = added.toTotal
		if ofTool.Calls+ofTool.Failed+ofTool.Denied > 0 {
			a.Tools.add(name, ofTool)
		}
	}
	if decided {
		a.Decisions++
		a.Verdicts.add(verdictOf(r, decision), total)
	}
	a.Users.add(s.User, ofUser)
	if s.Agent != "" {
		a.Agents.add(s.Agent, ofUser)
	}
	if total.Failed+total.Denied == 0 {
		return total, nil
	}
	return total, &Incident{Denied: total.Denied > 0, Name: cmp.Or(name, kind), Detail: detail}
}

func isTimely(s *format.Step, recorded time.Time) bool {
	stated, err := time.Parse(time.RFC3339, s.Time)
	return err == nil && recorded.Sub(stated).Abs() <= maxDelay
}

func commitsToInput(s *format.Step) bool {
	_, hasInput := s.Content["input"]
	_, hasCommand := s.Content["command"]
	return hasInput || hasCommand
}

// decisionOf returns a step's decision, which an approval may state only by its status.
func decisionOf(r *evidence.Record, kind string) string {
	decision := format.Attr[string](r.Attrs, "decision")
	if decision != "" || kind != "approval" {
		return decision
	}
	switch r.Step.Status {
	case "approved", "accept":
		return "allow"
	case "denied", "decline":
		return "deny"
	}
	return ""
}

// verdictOf names a decision's row, as "allowed by user".
func verdictOf(r *evidence.Record, decision string) string {
	by := strings.ReplaceAll(format.Attr[string](r.Attrs, "decided_by"), "_", " ")
	if by == "" {
		by = "someone who is not named"
	}
	if decision == "allow" {
		return "allowed by " + by
	}
	return "denied by " + by
}

// Run counts a run of the population, once its events have been counted.
func (a *Activity) Run(r *evidence.Run) {
	run := a.runOf(r.ID)
	delete(a.runs, r.ID)
	a.pending -= len(run.waiting)
	a.Runs++
	a.SealedRuns += one(r.Sealed)
	a.IdleRuns += one(r.End == "idle")
	run.Runs = 1
	a.Sources.add(r.Source, run.Counts)
	if r.End == "imported" || source.KindOf(r.Source) == source.Transcript {
		a.Imported += run.Steps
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
