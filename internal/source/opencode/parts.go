package opencode

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
	"github.com/deedlog/deedlog/record"
)

// OpenCode gives its plugins the same messages and parts that it stores, so the hook reads them with this file too.

// A ToolState says how far a call has got.
type ToolState struct {
	Status   source.Text    `json:"status"`
	Input    jsontext.Value `json:"input"`
	Output   jsontext.Value `json:"output"`
	Error    jsontext.Value `json:"error"`
	Metadata source.Object[struct {
		Exit        jsontext.Value `json:"exit"`
		Interrupted source.Flag    `json:"interrupted"`
		Subagent    source.Text    `json:"sessionId"`
		Truncated   source.Flag    `json:"truncated"`
	}] `json:"metadata"`
}

// invalidTool is what OpenCode runs in place of a call that names no tool, or whose input does not parse.
const invalidTool = "invalid"

// Describe makes a step that names the call's tool into its result.
func (state ToolState) Describe(s *source.Step) {
	s.Kind = record.ToolResult
	if state.Status == "error" {
		s.Commit("output", state.Error)
		state.describeFailure(s)
		return
	}
	s.Commit("output", state.Output)
	s.Status = "ok"
	switch s.Name {
	case invalidTool:
		s.Status = "error"
	case "task":
		s.Set("subagent", state.Metadata.Of.Subagent)
	case "bash":
		state.describeExit(s)
	}
	if state.Metadata.Of.Truncated {
		s.Attrs["cut"] = true
	}
}

// describeExit goes by the exit code, which is null for a command that was stopped.
func (state ToolState) describeExit(s *source.Step) {
	exit := state.Metadata.Of.Exit
	code, hasCode := source.Code(s, "exit_code", source.As[source.Number](exit))
	switch {
	case hasCode:
		s.Exited(code)
	case exit.Kind() != 'n':
		s.Status = ""
	case strings.Contains(string(state.Output), "User aborted the command"):
		s.Status = "interrupted"
	default:
		s.Status = "error"
	}
}

func (state ToolState) describeFailure(s *source.Step) {
	reason := source.As[source.Text](state.Error).Plain()
	reason = strings.TrimPrefix(reason, "Error: ") // as older versions have it
	switch {
	case strings.HasPrefix(reason, "The user has specified a rule which prevents you from using this specific tool call"):
		s.Denied("config")
	case strings.HasPrefix(reason, "The user rejected permission to use this specific tool call"):
		s.Denied("user_reject")
	case source.StartsWithAny(reason, source.Blocked, history.NotRecorded):
		s.Denied("hook")
	case bool(state.Metadata.Of.Interrupted), reason == "Tool execution aborted":
		s.Status = "interrupted"
	default:
		s.Status = "error"
	}
}

// A Reply is a message of the assistant, which stands for one request to a model.
type Reply struct {
	ID     source.Text    `json:"id"`
	Model  source.Text    `json:"modelID"`
	Error  jsontext.Value `json:"error"`
	Time   object[times]  `json:"time"`
	Tokens source.Object[struct {
		Input     source.Number `json:"input"`
		Output    source.Number `json:"output"`
		Reasoning source.Number `json:"reasoning"`
		Cache     source.Object[struct {
			Read  source.Number `json:"read"`
			Write source.Number `json:"write"`
		}] `json:"cache"`
	}] `json:"tokens"`
}

// Describe makes a step into the model call.
func (r Reply) Describe(s *source.Step) {
	s.Kind, s.Name, s.Status = record.LLMCall, string(r.Model), "ok"
	s.Set("source_id", r.ID)
	switch source.As[struct {
		Name source.Text `json:"name"`
	}](r.Error).Name {
	case "":
	case "MessageAbortedError":
		s.Status = "interrupted"
	default:
		s.Status = "error"
	}
	// OpenCode counts each token under one heading only.
	tokens := r.Tokens.Of
	s.SetCounts(map[string]source.Number{
		"input_tokens":          tokens.Input,
		"output_tokens":         tokens.Output.Plus(tokens.Reasoning),
		"cache_read_tokens":     tokens.Cache.Of.Read,
		"cache_creation_tokens": tokens.Cache.Of.Write,
	})
	s.Attrs["input_excludes_cache"] = true
}

// Began returns when the request was made, or the zero time.
func (r Reply) Began() time.Time { return r.Time.Of.Created.At }
