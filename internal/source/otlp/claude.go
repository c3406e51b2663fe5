package otlp

import (
	"cmp"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

const claudePrefix = "claude_code."

// anyMCPTool is Claude Code's name for a tool of an MCP server that it does not name. The account joins it with any such tool.
const anyMCPTool = "mcp_tool"

var claudeEvents = []string{"user_prompt", "tool_decision", "tool_result", "api_request", "api_error"}

// describeClaude reads a log event of Claude Code.
func describeClaude(s *source.Step, a attrs) {
	event := s.Name
	s.Agent = a.text("agent_id")
	s.Set("event", source.Text(event))
	s.Set("prompt_id", source.Text(a.text("prompt.id")))
	a.count(s, "sequence", "event.sequence")
	a.count(s, "duration_ms", "duration_ms")
	switch event {
	case "user_prompt":
		s.Kind, s.Name = record.Prompt, ""
		if a.text("prompt") != "<REDACTED>" {
			s.Commit("input", a.content("prompt"))
		}
		if author := source.AuthorOf(a.text("prompt")); author != "" {
			s.Kind, s.Name, s.Was = record.Other, event, record.Prompt
			s.Attrs["author"] = author
		}
	case "tool_decision":
		s.Kind = record.Approval
		s.Status = decide(s, a.text("decision"), a.text("source"))
		nameClaudeCall(s, a)
	case "tool_result":
		// Its tool_input is clipped, so it is committed to only as part of the source.
		s.Kind = record.ToolResult
		describeClaudeResult(s, a)
		nameClaudeCall(s, a)
	case "api_request", "api_error":
		s.Kind, s.Name, s.Status = record.LLMCall, a.text("model"), "ok"
		if event == "api_error" {
			s.Status = "error"
		}
		describeClaudeRequest(s, a)
	case "permission_mode_changed":
		s.Set("permission_mode", source.Text(a.text("to_mode")))
	}
}

// nameClaudeCall names the tool as the hooks do. Unless details are logged, an MCP server's is "mcp_tool", and there is no command.
func nameClaudeCall(s *source.Step, a attrs) {
	s.Name, s.CallID = a.text("tool_name"), a.text("tool_use_id")
	server, tool := a.text("tool_parameters>mcp_server_name"), a.text("tool_parameters>mcp_tool_name")
	if s.Name == anyMCPTool && server != "" && tool != "" {
		s.Name = strings.Map(claudeNameRune, "mcp__"+server+"__"+tool)
		s.Was = s.Kind
	}
	s.Runs(a.text("tool_parameters>full_command"))
}

func claudeNameRune(r rune) rune {
	isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	if isLetter || '0' <= r && r <= '9' || r == '-' {
		return r
	}
	return '_'
}

func describeClaudeResult(s *source.Step, a attrs) {
	s.Status = statusOfSuccess(a)
	decision := decide(s, a.text("decision_type", "decision"), a.text("decision_source", "source"))
	switch {
	case decision == "denied" && s.Status != "ok":
		s.Status, s.Was = "denied", s.Kind
	case s.Status == "error" && a.text("error_type") == "AbortError":
		s.Status, s.Was = "interrupted", s.Kind
	case decision != "" && a.text("decision_type") == "":
		s.Was = s.Kind
	}
}

func statusOfSuccess(a attrs) string {
	return map[string]string{"true": "ok", "false": "error"}[a.text("success")]
}

func describeClaudeRequest(s *source.Step, a attrs) {
	s.Set("request_id", source.Text(a.text("request_id")))
	a.count(s, "attempt", "attempt")
	for _, attr := range tokenCounts {
		a.count(s, attr, attr)
	}
}

// describeClaudeSpan reads a span of Claude Code. That of a tool never has an error: its
// children have the decision and the outcome.
func describeClaudeSpan(s *source.Step, spanName string, a attrs) {
	switch strings.TrimPrefix(spanName, claudePrefix) {
	case "interaction":
		if source.AuthorOf(a.text("user_prompt")) == "" {
			s.Kind, s.Name, s.Status = record.Prompt, "", ""
			s.Attrs[standIn] = true
		}
	case "llm_request":
		s.Kind, s.Name = record.LLMCall, cmp.Or(a.text(modelAttrs...), a.text("model"))
		s.Status = cmp.Or(statusOfSuccess(a), s.Status)
		describeClaudeRequest(s, a)
		if a.text("input_tokens") != "" {
			s.Attrs["input_excludes_cache"] = true
		}
		// Its gen_ai.response.id is the id of the request, and not that of the message.
		if responseID(a) == a.text("request_id") {
			delete(s.Attrs, "response_id")
		}
	case "tool":
		s.Kind, s.Name, s.Status = record.ToolCall, a.text("tool_name", "gen_ai.tool.name"), ""
		s.CallID = a.text("tool_use_id", "gen_ai.tool.call.id")
		s.Runs(a.text("full_command"))
	case "tool.blocked_on_user":
		if status := decide(s, a.text("decision"), a.text("source")); status != "" {
			s.Kind, s.Name, s.Status = record.Approval, "", status
		}
	case "tool.execution":
		s.Kind, s.Name = record.ToolResult, ""
		s.CallID = a.text("tool_use_id", "gen_ai.tool.call.id")
		s.Status = cmp.Or(statusOfSuccess(a), s.Status)
		if s.Status == "error" && claudeWasInterrupted(a) {
			s.Status = "interrupted"
		}
	default: // a part of one of those, such as the request to an MCP server
		s.Kind, s.Name, s.CallID = record.Other, spanLabel(spanName, "", a), ""
	}
}

// claudeWasInterrupted is for a failed execution. A release that writes the conventions'
// attributes gives every other failure an error.type.
func claudeWasInterrupted(a attrs) bool {
	writesConventions := a.text("gen_ai.conversation.id") != ""
	return a.text("error.type") == "" && (writesConventions || a.text("error_class") == "AbortError")
}
