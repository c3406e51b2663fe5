package copilot

import (
	"fmt"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
	"github.com/deedlog/deedlog/record"
)

// A request to a model leaves a record of its usage, and then one or more messages. Older versions
// write only the messages. Whichever comes first makes the llm_call.

// A turn is an agent's request to a model, with the calls that follow from it.
type turn struct {
	// hasUsage has an entry for each request that has its llm_call, by the provider's id, which may be "".
	hasUsage map[text]bool
}

func newTurn() *turn { return &turn{hasUsage: map[text]bool{}} }

// turnOf returns the open turn. An event outside of any is a turn by itself.
func (r *reader) turnOf(e *event) *turn {
	if t := r.turns[e.agent()]; t != nil {
		return t
	}
	return newTurn()
}

func (r *reader) usage(e *event) {
	u := e.Data.Of.Usage.Of
	t := r.turnOf(e)
	s := r.add(e, "", record.LLMCall, "")
	u.describe(s)
	if hasUsage, hasCall := t.hasUsage[u.Response]; hasCall && !hasUsage {
		s.Kind, s.Name = record.Other, history.TokenUsage
	}
	t.hasUsage[u.Response] = true
}

// describe notes a request. Copilot CLI counts the cached tokens among the input, and reasoning among the output.
func (u usage) describe(s *source.Step) {
	s.Name = string(u.Model)
	s.Set("response_id", u.Response)
	s.SetCounts(map[string]source.Number{
		"input_tokens":          u.Input,
		"output_tokens":         u.Output,
		"cache_read_tokens":     u.CacheRead,
		"cache_creation_tokens": u.CacheWrite,
	})
}

func (r *reader) reply(e *event) {
	d := e.Data.Of
	t := r.turnOf(e)
	_, hasCall := t.hasUsage[d.Response]
	hasCall = hasCall || d.Response == "" && len(t.hasUsage) > 0
	// After a notice, the client itself asks for the output of what has ended.
	namesNoRequest := d.Model == "" && d.Response == "" && d.OutputTokens.IsZero()
	isClients := r.isNotified[e.agent()] && namesNoRequest && !hasCall

	s := r.add(e, "", record.Other, "reply_part")
	s.Commit("output", d.Content)
	switch {
	case isClients:
		s.Name = "client_message"
	case !hasCall:
		s.Kind = record.LLMCall
		usage{Model: d.Model, Response: d.Response, Output: d.OutputTokens}.describe(s)
		t.hasUsage[d.Response] = false
	}
	by := byModel
	if isClients {
		by = byClient
	}
	for i, request := range source.As[[]object[toolRequest]](d.ToolRequests) {
		r.addCall(e, fmt.Sprint(i), request.Of, by)
	}
}

func (r *reader) compaction(e *event) {
	d := e.Data.Of
	if d.CompactionUsage.Kind() == '{' {
		u := source.As[usage](d.CompactionUsage)
		u.Response = r.compactionResponse
		earlier := source.As[struct {
			Input     source.Number `json:"input"`
			Output    source.Number `json:"output"`
			CacheRead source.Number `json:"cachedInput"`
		}](d.CompactionUsage)
		if u.Input.IsZero() && u.Output.IsZero() {
			u.Input, u.Output, u.CacheRead = earlier.Input, earlier.Output, earlier.CacheRead
		}
		u.describe(r.add(e, "request", record.LLMCall, ""))
	}
	r.compactionResponse = ""
	s := r.add(e, "", record.Other, history.Compaction)
	if string(d.Success) == "false" {
		s.Status = "error"
	}
}
