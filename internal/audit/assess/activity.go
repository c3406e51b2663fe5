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
	*c = Counts{c.Runs + more.Runs, c.Steps + more.Steps, c.Calls + more.Calls, c.Failed + more.Failed, c.Denied + more.Denied}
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
	a.Deeds, a.LastDeed = a.Deeds+1, r.Seq
	a.FirstDeed, a.FirstDeedAt = cmp.Or(a.FirstDeed, r.Seq), cmp.Or(a.FirstDeedAt, a.LastDeedAt)
	switch {
	case r.ErasedBy != 0:
		a.Erased++
	case r.Meta == nil:
		a.Withheld++
	}
	switch {
	case r.IsStep():
		return a.step(r, run.ID)
	case run != nil:
	case r.Action == format.SessionPrefix+"failed", r.Action == format.WorkspacePrefix+"failed":
		a.Failed++
		a.Actions.add(r.Action, Counts{Steps: 1})
		return &Incident{Name: r.Action}
	default:
		a.Actions.add(r.Action, Counts{Steps: 1})
	}
	return nil
}

func (a *Activity) step(r *evidence.Record, id uint64) *Incident {
	if a.runs == nil {
		a.runs = map[uint64]*runActivity{}
	}
	if a.runs[id] == nil {
		a.runs[id] = &runActivity{openCalls: openCalls{waiting: map[callKey]call{}}}
	}
	run, kind, c := a.runs[id], strings.TrimPrefix(r.Action, format.RunPrefix), Counts{Steps: 1}
	c.Calls = one(kind == "tool_call")
	a.Prompts += one(kind == "prompt")
	defer func() { a.add(c); run.add(c) }()
	s := r.Step
	if s == nil {
		return nil
	}
	decision := format.Attr[string](r.Attrs, "decision")
	if kind == "approval" {
		decision = cmp.Or(decision, map[string]string{"approved": "allow", "accept": "allow", "denied": "deny", "decline": "deny"}[s.Status])
	}
	decided := decision == "allow" || decision == "deny"
	c.Failed, c.Denied = one(s.Status == "error" || s.Status == "failed"), one(decision == "deny" || s.Status == "denied")
	_, hasInput := s.Content["input"]
	_, hasCommand := s.Content["command"]
	a.Detailed, a.Named = a.Detailed+1, a.Named+one(strings.TrimSpace(s.User) != "")
	stated, err := time.Parse(time.RFC3339, s.Time)
	run.timely += one(err == nil && a.LastDeedAt.Sub(stated).Abs() <= maxDelay)

	name, of, own := s.Name, call{}, c
	switch kind {
	case "prompt":
		a.Committed += one(hasInput || hasCommand)
	case "llm_call":
		a.Models.add(name, c)
	case "tool_call", "tool_result", "approval":
		var n news
		of, n = a.follow(&run.openCalls, r, decided, hasInput || hasCommand)
		if name, own.Calls = cmp.Or(of.tool, name), n.ofTool; own.Calls+own.Failed+own.Denied > 0 {
			a.Tools.add(name, own)
		}
		c.Calls, own.Calls = n.total, n.ofUser
	}
	if decided {
		a.Decisions++
		by := cmp.Or(strings.ReplaceAll(format.Attr[string](r.Attrs, "decided_by"), "_", " "), "someone who is not named")
		a.Verdicts.add(map[string]string{"allow": "allowed by ", "deny": "denied by "}[decision]+by, c)
	}
	a.Users.add(s.User, own)
	if s.Agent != "" {
		a.Agents.add(s.Agent, own)
	}
	if c.Failed+c.Denied == 0 {
		return nil
	}
	return &Incident{Denied: c.Denied > 0, Name: cmp.Or(name, kind), Detail: of.detail}
}

// Run counts a run of the population, once its events have been counted.
func (a *Activity) Run(r *evidence.Run) {
	run := cmp.Or(a.runs[r.ID], &runActivity{})
	delete(a.runs, r.ID)
	run.Runs, a.Runs, a.pending = 1, a.Runs+1, a.pending-len(run.waiting)
	a.SealedRuns, a.IdleRuns = a.SealedRuns+one(r.Sealed), a.IdleRuns+one(r.End == "idle")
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
