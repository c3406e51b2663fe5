package otlp

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

const copilotService = "github-copilot"

// describeCopilotSpan adds what Copilot CLI says beyond the GenAI conventions.
func describeCopilotSpan(s *source.Step, span ptrace.Span, a attrs) {
	if s.Kind == record.ToolCall {
		noteExitCode(s, a.text("process.exit.code"))
		s.UsesAs(source.Copilot, s.Content["input"])
		// The name is then "HASH/HASH", of the server and the tool, which no other source would agree with.
		if server := a.text("github.copilot.tool.parameters.mcp_server_name_hash"); server != "" && strings.HasPrefix(s.Name, server+"/") {
			s.Name = anyMCPTool
		}
	}
	// A subagent's span is within the tool's that started it.
	if s.Kind == record.Other && span.ParentSpanID().IsEmpty() && hasTypedMessage(span) {
		s.Kind, s.Name, s.Status = record.Prompt, "", ""
		s.Attrs[standIn] = true
	}
}

func hasTypedMessage(span ptrace.Span) bool {
	for _, event := range span.Events().All() {
		author, isSet := event.Attributes().Get("github.copilot.user.message.source")
		if isSet && author.Str() == "user" {
			return true
		}
	}
	return false
}
