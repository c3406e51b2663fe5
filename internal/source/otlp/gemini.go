package otlp

import (
	"cmp"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// Gemini CLI reports a call in a log event and in a span, and they share no id. The event says
// more: a span lacks the cached tokens and the decision, and a refused call has none.
//
// It starts a trace for each request to the model and for each round of calls. So its traces are
// no sessions, and its spans and records go into the session that they name.

const (
	geminiService = "gemini-cli"
	geminiPrefix  = "gemini_cli."
)

// isGeminiRecord knows Gemini CLI's own events, and the records in the GenAI conventions that repeat those about a request.
func isGeminiRecord(event, body string, from origin) bool {
	repeatsEvent := event == inferenceEvent && strings.HasPrefix(body, "GenAI operation ")
	return from.service == geminiService || strings.HasPrefix(event, geminiPrefix) || repeatsEvent
}

func isGeminiSpan(a attrs, from origin) bool {
	return from.service == geminiService || a.text("gen_ai.agent.name") == geminiService
}

// leaveTrace puts a step into a client's session in place of its trace.
func leaveTrace(s *source.Step, session string, trace pcommon.TraceID) {
	s.Session = session
	s.Set("trace_id", source.Text(trace.String()))
	delete(s.Attrs, "conversation")
	s.Final = false // the session goes on after the root of one trace
	s.Was = ""      // the first release has no step there to correct
}

// geminiDecisions are the answers to a request for approval. A policy gives "accept" as a person does.
var geminiDecisions = map[string]struct{ decision, by string }{
	"accept":      {"accept", ""},
	"auto_accept": {"accept", ""},
	"modify":      {"accept", "user"},
	"reject":      {"reject", "user_reject"},
}

func describeGeminiEvent(s *source.Step, a attrs, from origin) {
	event, isOwn := strings.CutPrefix(s.Name, geminiPrefix)
	if !isOwn {
		return
	}
	s.Agent = cmp.Or(a.text("agent_id"), geminiSubagentOf(a.text("prompt_id")))
	s.Set("event", source.Text(event))
	s.Set("prompt_id", source.Text(a.text("prompt_id")))
	a.count(s, "duration_ms", "duration_ms")
	switch event {
	case "user_prompt":
		s.Kind, s.Name = record.Prompt, ""
		s.Commit("input", a.content("prompt"))
	case "tool_call":
		describeGeminiResult(s, a, from)
	case "api_error":
		s.Kind, s.Name, s.Status = record.LLMCall, a.text("model", "model_name"), "error"
	case "api_response":
		s.Kind, s.Name, s.Status = record.LLMCall, a.text("model"), "ok"
		noteSum(s, "input_tokens", a, "input_token_count", "tool_token_count")
		noteSum(s, "output_tokens", a, "output_token_count", "thoughts_token_count")
		a.count(s, "cache_read_tokens", "cached_content_token_count")
	case "agent.start":
		s.Kind, s.Name, s.Status = record.Subagent, a.text("agent_name"), "started"
	case "agent.finish":
		s.Kind, s.Name, s.Status = record.Subagent, a.text("agent_name"), "ended"
	}
}

// geminiSubagentOf returns the subagent in the id of one of its turns, "AGENT#0". A person's
// prompt has the id "SESSION########0", or the session's own.
func geminiSubagentOf(promptID string) string {
	agent, turn, _ := strings.Cut(promptID, "#")
	if _, err := strconv.Atoi(turn); err != nil {
		return ""
	}
	return agent
}

// noteSum sets an attr to a count, with another that the source keeps apart.
func noteSum(s *source.Step, attr string, a attrs, name, apart string) {
	if n, isSet := a.number(name); isSet {
		more, _ := a.number(apart)
		s.Attrs[attr] = n + more
	}
}

// describeGeminiResult reads the one event about a call, which is logged when the call has ended.
func describeGeminiResult(s *source.Step, a attrs, from origin) {
	s.Kind, s.Name = record.ToolResult, a.text("function_name")
	s.UsesFromAfar(source.Gemini, a.content("function_args"), from.onWindows)
	s.Set("subagent", source.Text(a.text("metadata>agentId")))
	answer := geminiDecisions[a.text("decision")]
	switch {
	case decide(s, answer.decision, answer.by) == "denied":
		s.Status = "denied"
	case a.text("success") == "true":
		noteGeminiSuccess(s, a)
	case a.text("success") == "false":
		noteGeminiFailure(s, a)
	}
}

// noteGeminiSuccess is for any command that could be started. Its exit code is logged only if prompts are, as its arguments are.
func noteGeminiSuccess(s *source.Step, a attrs) {
	s.Status = "ok"
	if source.UsualName(s.Name) != "Bash" {
		return
	}
	goesOn := a.text("metadata>pid") != "" || a.text("function_args>is_background") == "true"
	hasDetails := a.text("function_args", "metadata>exitCode") != ""
	if goesOn || !hasDetails {
		s.Status = ""
	}
	noteExitCode(s, a.text("metadata>exitCode"))
}

func noteGeminiFailure(s *source.Step, a attrs) {
	errorType, message := a.text("error_type", "error.type"), a.text("error", "error.message")
	switch {
	case errorType == "policy_violation" && strings.HasPrefix(message, "Tool execution blocked: "):
		s.Denied("hook")
	case errorType == "policy_violation":
		s.Denied("config")
	case errorType == "" && message == "":
		s.Status = "interrupted" // only a cancelled call has no error
	default:
		s.Status = "error"
	}
}

// noteExitCode is for a client to which a command that ran is a success, however it ended.
func noteExitCode(s *source.Step, code string) {
	if n, err := strconv.Atoi(code); err == nil && s.Status == "ok" {
		s.Exited(n)
	}
}

func describeGeminiSpan(s *source.Step, a attrs) {
	if s.Agent == geminiService {
		s.Agent = ""
	}
	if a.text("gen_ai.operation.name") == "user_prompt" {
		s.Kind, s.Name, s.Status = record.Prompt, "", ""
	}
	if s.Kind == record.Other {
		return
	}
	s.Attrs[standIn] = true
	if s.Kind != record.ToolCall {
		return
	}
	s.CallID = strings.TrimPrefix(s.CallID, s.Name+"__") // which leaves the model's own id
	// The span succeeds if its tool fails. Only with detailed traces does it hold the call's own status.
	statuses := map[string]string{"success": "ok", "error": "error", "cancelled": "interrupted"}
	if s.Status == "ok" {
		s.Status = ""
	}
	s.Status = cmp.Or(statuses[a.text("gen_ai.output.messages>status")], s.Status)
	noteExitCode(s, a.text("gen_ai.output.messages>response>data>exitCode"))
}

// placeGeminiSpan puts a span into the session that it names. One that the first release took
// for a call stays in its trace, since a ledger would otherwise have that call in two places.
func placeGeminiSpan(s *source.Step, span ptrace.Span, a attrs, from origin) {
	session := cmp.Or(a.text(sessionAttrs...), from.session)
	if session != "" && firstKindOf(a) == record.Other {
		leaveTrace(s, session, span.TraceID())
	}
}
