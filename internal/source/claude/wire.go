package claude

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A transcript has the messages as they went to and from the model. This file reads the same parts for the gateway.

// ReadResult gives a tool's result the outcome that Claude Code has told the model.
func ReadResult(s *source.Step, content jsontext.Value, isError bool) {
	words := firstText(blocks(content))
	if isError {
		s.ExitedAsIn(words)
	}
	o := outcomeOf(block{IsError: flag(isError)}, words, resultNotes{})
	s.Status = o.status
	s.Set("decision", text(o.decision))
	s.Set("decided_by", text(o.by))
	if s.Status == "ok" && startedTask(s.Name, words, toolDetail{}) != "" {
		s.Status = source.Running
	}
	isInvalid := isError && (strings.HasPrefix(words, "<tool_use_error>") || strings.HasPrefix(words, "InputValidationError"))
	isMadeUp := s.Status == "" // in place of a result that the client has lost
	if isInvalid || isMadeUp {
		s.Attrs[source.NotRun] = true
	}
}

// ReadProvidersResult notes how a tool ended that ran at the model's provider.
func ReadProvidersResult(s *source.Step, content jsontext.Value) {
	providersResult(s, block{Content: content})
}

// Count gives a model call the counts in the usages that its reply has brought, in that order. It returns a
// further model call for each pass that those leave out.
func Count(call *source.Step, usages []jsontext.Value) (others []source.Step) {
	counts, own := tokens{}, tokens{}
	var last usage
	for _, raw := range usages {
		last = source.As[usage](raw)
		counts.raise(last.fullCounts(call))
	}
	passes, fallback := last.passes()
	for i, pass := range passes {
		if pass.Of.isPartOfReply(fallback) {
			own.add(pass.Of.fullCounts(call))
		} else {
			others = append(others, pass.Of.beside(call, i))
		}
	}
	counts.raise(own)
	if fallback != "" {
		counts = own
		call.Name = string(fallback)
	}
	counts.setOn(call)
	return others
}

// beside returns the model call for an iteration, with the id that it has in a transcript.
func (it iteration) beside(call *source.Step, index int) source.Step {
	s := source.NewStep(record.LLMCall, it.Model)
	if it.Type != "advisor_message" {
		s.Name = cmp.Or(s.Name, call.Name)
	}
	if id, isSet := call.Attrs["response_id"].(string); isSet {
		s.Attrs["response_id"] = fmt.Sprint(id, "/iteration/", index)
	}
	s.Set("iteration", it.Type)
	it.fullCounts(&s).setOn(&s)
	return s
}
