package assess

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/deedlog/deedlog/internal/evidence"
	"github.com/deedlog/deedlog/internal/format"
)

const (
	// maxPending bounds the calls that wait for a result. Further ones count as having none.
	maxPending = 20_000
	// maxEnded is how many of a run's ended calls are remembered.
	maxEnded = 64
)

type callKey [16]byte

// openCalls is what it takes to join a run's next step with its call.
type openCalls struct {
	waiting map[callKey]call
	// ended keeps a second result, or a late decision, from passing for another call.
	ended []callKey
	// lost counts the calls that cannot be waited for, since they have no id or there is no room.
	lost uint64
}

// A call is what the steps so far show of one tool call.
type call struct {
	tool, detail string
	// made is set by its tool_call step, and counted by any step that shows there was a call.
	made, counted             bool
	decided, ended, committed bool
}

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

// follow joins a step with its call in the same run. It returns that call, and 1 if the step is the
// first to show it: some sources send only results or decisions, and such calls count like any other.
// A decision may come before the call or with its outcome, and not after that.
func (a *Activity) follow(run *openCalls, r *evidence.Record, decided, commits bool) (c call, first uint64) {
	s, digest := r.Step, sha256.Sum256([]byte(r.Step.CallID))
	id, tool, makes := callKey(digest[:]), Short(s.Name), s.Kind == "tool_call"
	was, waiting := run.waiting[id]
	fits := waiting && (tool == "" || was.tool == "" || tool == was.tool)
	switch {
	case fits && (!makes || !was.made):
	case makes:
		was = call{}
	case !waiting && slices.Contains(run.ended, id):
		return call{}, 0
	case s.Kind == "tool_result" && run.lost > 0:
		run.lost--
		return call{}, 0
	default:
		was = call{}
	}
	c = was
	if c.tool = cmp.Or(c.tool, tool); makes {
		c.made, c.detail = true, Short(format.SharedOf(r.Attrs).Detail())
	}
	// Other approvals, such as an MCP elicitation, may be about no tool.
	c.counted = c.counted || s.Kind != "approval" || s.CallID != "" && format.Attr[string](r.Attrs, "decision") != ""
	c.decided, c.ended, c.committed = c.decided || decided, c.ended || endsCall(s), c.committed || commits
	gains := func(had, has bool) uint64 { return one(c.counted && has) - one(was.counted && had) }
	a.WithDecision += gains(was.decided, c.decided)
	a.WithOutcome += gains(was.ended, c.ended)
	a.Committed += gains(was.committed, c.committed)

	if makes || fits || !waiting { // or else the id is another tool's
		a.keep(run, id, c, s)
	}
	return c, gains(true, true)
}

// keep stores what is known of a call after its step s.
func (a *Activity) keep(run *openCalls, id callKey, c call, s *format.Step) {
	a.pending -= len(run.waiting)
	delete(run.waiting, id)
	switch over := c.ended && (c.made || s.Kind == "tool_result"); { // a denial may come before its call
	case over && s.CallID == "":
	case over:
		run.ended = append(run.ended[max(len(run.ended)+1-maxEnded, 0):], id)
	case s.CallID == "" || a.pending+len(run.waiting) >= maxPending:
		run.lost += one(c.counted)
	default:
		run.waiting[id] = c
	}
	a.pending += len(run.waiting)
}
