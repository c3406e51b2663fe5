package assess

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
)

const (
	// maxPending bounds the calls that wait for a result. Further ones count as having none.
	maxPending = 20_000
	// maxRecent is how many calls that do not wait are remembered in a run.
	maxRecent = 64
)

type callKey [16]byte

// openCalls is what it takes to join a run's next step with its call.
type openCalls struct {
	waiting map[callKey]call
	// recent are calls that have ended, and open ones with no id. They keep a late step from
	// passing for another call.
	recent []call
}

// A call is what the steps so far show of one tool call.
type call struct {
	id           callKey
	tool, detail string
	// made is set by its tool_call step, ran by that or a result, and counted by those or a decision.
	made, ran, counted        bool
	decided, ended, committed bool
}

func (c call) fits(id callKey, tool string) bool {
	return c.id == id && (tool == "" || c.tool == "" || tool == c.tool)
}

// callsAdded is 1 in each count to which a step adds its call. Whoever decides on a call does not make it.
type callsAdded struct{ toTotal, toTool, toUser uint64 }

var (
	// finalStatuses are those of a tool_call step that is its own result.
	finalStatuses = []string{"ok", "success", "error", "failed", "denied", "cancelled", "interrupted"}
	// interimStatuses are those of a tool_result step that does not end its call.
	interimStatuses = []string{"pending", "queued", "started", "running", "in_progress", "input_required", "task_started"}
)

// endsCall reports whether a step says how its call ended. A span is its own result.
func endsCall(s *format.Step) bool {
	switch s.Kind {
	case "tool_call":
		return slices.Contains(finalStatuses, s.Status)
	case "tool_result":
		return !slices.Contains(interimStatuses, s.Status)
	}
	return s.Status == "denied"
}

// isDecisionOnCall reports whether an approval alone shows a call. An MCP elicitation, which is
// accepted or declined, may be about none.
func isDecisionOnCall(s *format.Step, decided bool) bool {
	return decided && s.Status != "accept" && s.Status != "decline" && (s.CallID != "" || s.Name != "")
}

// follow joins a step with its call in the same run, and returns that call. Some sources send only
// results or decisions, and such calls count like any other. A decision may come before the call
// or with its outcome, and not after that.
func (a *Activity) follow(run *openCalls, r *evidence.Record, decided bool) (call, callsAdded) {
	s := r.Step
	digest := sha256.Sum256([]byte(s.CallID))
	id := callKey(digest[:])
	tool := Short(s.Name)
	makes := s.Kind == "tool_call"

	before, isWaiting := run.waiting[id]
	fits := isWaiting && before.fits(id, tool)
	if !fits && !makes && run.recalls(id, tool, s) {
		return call{}, callsAdded{}
	}
	reusesID := makes && before.made
	if !fits || reusesID {
		before = call{id: id}
	}
	after := before.with(r, tool, decided)

	// gained is 1 if the step makes this a counted call with some property.
	gained := func(had, has bool) uint64 { return one(after.counted && has) - one(before.counted && had) }
	a.WithDecision += gained(before.decided, after.decided)
	a.WithOutcome += gained(before.ended, after.ended)
	a.Committed += gained(before.committed, after.committed)

	isOtherToolsID := isWaiting && !fits && !makes
	if !isOtherToolsID {
		a.keep(run, after, s)
	}
	return after, callsAdded{
		toTotal: gained(true, true),
		toTool:  gained(before.ran || before.tool != "", after.ran || after.tool != ""),
		toUser:  gained(before.ran, after.ran),
	}
}

// with returns the call as it is after one more of its steps.
func (c call) with(r *evidence.Record, tool string, decided bool) call {
	s := r.Step
	c.tool = cmp.Or(c.tool, tool)
	if s.Kind == "tool_call" {
		c.made = true
		c.detail = Short(format.SharedOf(r.Attrs).Detail())
	}
	c.ran = c.ran || s.Kind != "approval"
	c.counted = c.counted || c.ran || isDecisionOnCall(s, decided)
	c.decided = c.decided || decided
	c.ended = c.ended || endsCall(s)
	c.committed = c.committed || commitsToInput(s)
	return c
}

// recalls reports whether a result or an approval may be about a recent call. Two calls with no id
// may be alike, so such a step adds nothing to either; but each explains only one result.
func (run *openCalls) recalls(id callKey, tool string, s *format.Step) bool {
	i := slices.IndexFunc(run.recent, func(c call) bool {
		return c.fits(id, tool) && (s.CallID != "" || s.Kind == "tool_result" || c.made)
	})
	if i >= 0 && s.CallID == "" && endsCall(s) {
		run.recent = slices.Delete(run.recent, i, i+1)
	}
	return i >= 0
}

// keep stores what is known of a call after its step s.
func (a *Activity) keep(run *openCalls, c call, s *format.Step) {
	a.pending -= len(run.waiting)
	delete(run.waiting, c.id)
	hasID := s.CallID != ""
	isOver := c.ended && (c.made || s.Kind == "tool_result") // a denial may come before its call
	isOpen := c.counted && !c.ended
	switch {
	case hasID && isOver, !hasID && isOpen:
		c.detail = ""
		if len(run.recent) == maxRecent {
			run.recent = run.recent[1:]
		}
		run.recent = append(run.recent, c)
	case hasID && a.pending+len(run.waiting) < maxPending:
		run.waiting[c.id] = c
	}
	a.pending += len(run.waiting)
}
