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

// news is 1 in each count to which a step adds its call. Whoever decides on a call does not make it.
type news struct{ total, ofTool, ofUser uint64 }

// endsCall reports whether a step says how its call ended. A span is its own result.
func endsCall(s *format.Step) bool {
	switch s.Kind {
	case "tool_call":
		return slices.Contains([]string{"ok", "success", "error", "failed", "denied", "cancelled", "interrupted"}, s.Status)
	case "tool_result":
		return !slices.Contains([]string{"pending", "queued", "started", "running", "in_progress", "input_required", "task_started"}, s.Status)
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
func (a *Activity) follow(run *openCalls, r *evidence.Record, decided, commits bool) (call, news) {
	s, digest := r.Step, sha256.Sum256([]byte(r.Step.CallID))
	id, tool, makes := callKey(digest[:]), Short(s.Name), s.Kind == "tool_call"
	was, waiting := run.waiting[id]
	fits := waiting && was.fits(id, tool)
	if !fits && !makes && run.recalls(id, tool, s) {
		return call{}, news{}
	}
	if !fits || makes && was.made {
		was = call{id: id}
	}
	c := was
	if c.tool = cmp.Or(c.tool, tool); makes {
		c.made, c.detail = true, Short(format.SharedOf(r.Attrs).Detail())
	}
	c.ran = c.ran || s.Kind != "approval"
	c.counted = c.counted || c.ran || isDecisionOnCall(s, decided)
	c.decided, c.ended, c.committed = c.decided || decided, c.ended || endsCall(s), c.committed || commits
	gains := func(had, has bool) uint64 { return one(c.counted && has) - one(was.counted && had) }
	a.WithDecision += gains(was.decided, c.decided)
	a.WithOutcome += gains(was.ended, c.ended)
	a.Committed += gains(was.committed, c.committed)

	if makes || fits || !waiting { // or else the id is another tool's
		a.keep(run, c, s)
	}
	return c, news{gains(true, true), gains(was.ran || was.tool != "", c.ran || c.tool != ""), gains(was.ran, c.ran)}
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
	over := c.ended && (c.made || s.Kind == "tool_result") // a denial may come before its call
	switch hasID := s.CallID != ""; {
	case hasID && over, !hasID && c.counted && !c.ended:
		c.detail = ""
		run.recent = append(run.recent[max(len(run.recent)+1-maxRecent, 0):], c)
	case hasID && a.pending+len(run.waiting) < maxPending:
		run.waiting[c.id] = c
	}
	a.pending += len(run.waiting)
}
