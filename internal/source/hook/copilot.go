package hook

import (
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/copilot"
	"github.com/deedlog/deedlog/record"
)

// Copilot CLI has payloads of its own form. To a hook that is installed for Claude Code it gives them in that form, nearly.

// copilotSigns has a member by which each event is known, since the payloads do not name it. The first that is there counts.
var copilotSigns = []struct {
	member string
	event  source.Text
}{
	{"toolResult", "postToolUse"},
	{"errorContext", "errorOccurred"},
	{"error", "postToolUseFailure"},
	{"toolName", "preToolUse"},
	{"transformedPrompt", "userPromptTransformed"},
	{"prompt", "userPromptSubmitted"},
	{"source", "sessionStart"},
	{"response", "subagentStop"},
	{"stopReason", "agentStop"},
	{"agentName", "subagentStart"},
	{"trigger", "preCompact"},
}

func (p Payload) copilotEvent() source.Text {
	has := func(member string) bool { return p.members[member] != nil }
	switch {
	case !has("sessionId"):
		return ""
	case has("reason"):
		return "sessionEnd" // which may also have an error
	case has("agentName") && has("stopReason"):
		return "subagentStop"
	}
	for _, sign := range copilotSigns {
		if has(sign.member) {
			return sign.event
		}
	}
	return ""
}

// isCopilots goes by the transcript: Copilot CLI names none, or one of its own.
func (p Payload) isCopilots() bool {
	transcript := string(p.text("transcript_path"))
	isOwnTranscript := strings.HasSuffix(transcript, "events.jsonl") || strings.Contains(transcript, "copilot")
	return p.members["transcript_path"] == nil || isOwnTranscript
}

func (p Payload) describeForCopilot(s *source.Step) {
	if p.event() == "errorOccurred" {
		s.Status = "error"
		s.Commit("output", p.members["error"])
	}
	if p.toolKind() == "" {
		p.describeAnyClients(s)
		return
	}
	s.Kind = p.toolKind()
	s.Name = string(p.firstText("toolName", "tool_name"))
	s.CallID = string(p.text("tool_use_id"))
	input := p.firstMember("toolArgs", "tool_input")
	s.UsesAs(source.Copilot, input)
	if tool := p.text("tool_name"); source.UsualName(s.Name) == s.Name && tool != "" {
		s.Uses(tool, input)
	}
	switch {
	case p.event() == "PostToolUseFailure":
		s.Commit("output", p.members["error"])
		s.Status = "error"
	case s.Kind == record.ToolResult:
		copilotResult(s, p.firstMember("toolResult", "tool_result"))
	}
}

func copilotResult(s *source.Step, raw []byte) {
	s.Commit("output", raw)
	result := Payload{members: source.As[members](raw)}
	switch result.firstText("resultType", "result_type") {
	case "success":
		copilot.Succeeded(s, result.firstText("textResultForLlm", "text_result_for_llm").Plain())
	case "failure", "timeout":
		s.Status = "error"
	case "denied", "rejected":
		s.Status = "denied"
	}
}
