package copilot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
	"github.com/deedlog/deedlog/record"
)

// A caller is who asked for a call. Only the model's are tool calls of the agent.
type caller byte

const (
	byModel caller = iota
	byClient
	byUser
)

// A call is what later events need to know of it.
type call struct {
	id, tool, agent text
	by              caller
	place           int  // among the session's calls
	subagent        text // that it has started
	awaitsAnswer    bool // from a request for leave until that is given or refused
	deniedBy        string
}

func (r *reader) addCall(e *event, part string, request toolRequest, by caller) {
	r.asked++
	r.calls[request.ID] = &call{id: request.ID, tool: request.Name, agent: e.agent(), by: by, place: r.asked}
	switch by {
	case byModel:
		s := r.add(e, part, record.ToolCall, request.Name)
		s.CallID = string(request.ID)
		s.UsesAs(source.Copilot, request.Arguments)
	case byUser:
		s := r.add(e, part, record.Other, "bash")
		s.UsesAs(source.Copilot, request.Arguments)
		s.Name = history.UserShell
	case byClient:
	}
}

func (d data) request() toolRequest {
	return toolRequest{ID: d.CallID, Name: d.Tool, Arguments: d.Arguments}
}

func (r *reader) usersCall(e *event) { r.addCall(e, "", e.Data.Of.request(), byUser) }

// start makes a step only for a call that no message has asked for.
func (r *reader) start(e *event) {
	if d := e.Data.Of; r.calls[d.CallID] == nil {
		r.addCall(e, "", d.request(), byModel)
	}
}

// addResult makes a step for how a call ended.
func (r *reader) addResult(e *event, part string, c *call) *source.Step {
	s := r.add(e, part, record.ToolResult, c.tool)
	s.CallID = string(c.id)
	s.Agent = string(c.agent)
	s.Set("subagent", c.subagent)
	return s
}

func (r *reader) result(e *event) {
	d := e.Data.Of
	c := r.calls[d.CallID]
	if c == nil {
		c = &call{id: d.CallID, tool: d.Tool, agent: e.agent()}
	}
	delete(r.calls, d.CallID)
	told := source.As[text](d.Result.Of.Content).Plain()

	var s *source.Step
	switch c.by {
	case byModel:
		s = r.addResult(e, "", c)
		describeOutcome(s, d, told, c.deniedBy)
	case byUser:
		s = r.add(e, "", record.Other, history.UserShell+"_end")
	case byClient:
		s = r.add(e, "", record.Other, "client_result")
	}
	s.Commit("output", d.Error.Of.Message)
	s.Commit("output", d.Result.Of.Content)
	if slices.Contains(shellTools, c.tool) {
		r.followShell(e, c, s, told)
	}
}

// shellTools are those whose results end with the client's word on a shell.
var shellTools = []text{"bash", "read_bash", "write_bash", "powershell", "read_powershell", "write_powershell"}

// followShell notes that a command goes on, or that a call which looked at its shell has seen it end.
func (r *reader) followShell(e *event, c *call, result *source.Step, told string) {
	word := lastWordOf(told)
	started := r.shells[word.shell]
	switch {
	case word.shell == "":
	case result.Status == source.Running:
		r.shells[word.shell] = c
	case started != nil && word.hasExited:
		delete(r.shells, word.shell)
		r.addResult(e, "shell", started).Exited(word.exitCode)
	}
}

func (r *reader) notification(e *event) {
	d := e.Data.Of
	r.isNotified[e.agent()] = true
	s := r.add(e, "", record.Other, e.Type)
	s.Commit("input", d.Content)
	started := r.shells[d.Notice.Of.Shell]
	if started == nil {
		return
	}
	if code, isKnown := source.Code(s, "exit_code", d.Notice.Of.ExitCode); isKnown {
		delete(r.shells, d.Notice.Of.Shell)
		r.addResult(e, "shell", started).Exited(code)
	}
}

// abort ends the agent's open calls, for which Copilot CLI writes no result.
func (r *reader) abort(e *event) {
	r.add(e, "", record.Other, "turn_aborted")
	var open []*call
	for _, c := range r.calls {
		if c.by == byModel && c.agent == e.agent() {
			open = append(open, c)
		}
	}
	slices.SortFunc(open, func(a, b *call) int { return cmp.Compare(a.place, b.place) })
	for i, c := range open {
		result := r.addResult(e, fmt.Sprint(i), c)
		result.Status = "interrupted"
		// Escape is how a person says no when they are asked.
		if e.Data.Of.Reason == "user_initiated" && c.awaitsAnswer {
			result.Denied("user_reject")
		}
		delete(r.calls, c.id)
	}
}
