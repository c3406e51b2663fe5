package hook

import (
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/opencode"
	"github.com/deedlog/deedlog/record"
)

// OpenCode runs no commands as hooks. These payloads are written by the plugin in package hookconfig.

func (p Payload) describeForOpenCode(s *source.Step) {
	s.Name = string(p.firstText("tool_name", "hook_event_name"))
	s.CallID = string(p.text("tool_use_id"))
	s.SetVersion(p.text("version"))
	switch p.event() {
	case "PreToolUse":
		s.Kind = record.ToolCall
		s.UsesAs(source.OpenCode, p.members["tool_input"])
	case "PostToolUse", "PostToolUseFailure":
		state := source.As[source.Object[opencode.ToolState]](p.members["state"]).Of
		s.UsesAs(source.OpenCode, state.Input)
		state.Describe(s)
	case "UserPromptSubmit":
		p.openCodePrompt(s)
	case "permission.asked":
		s.Kind, s.Name, s.Status = record.Approval, "", "asked"
	case "permission.replied":
		p.openCodeDecision(s)
	case "message.completed":
		p.openCodeReply(s)
	case "chat.title":
		s.Kind, s.Name = record.LLMCall, string(p.text("model"))
		s.Key = "title"
		s.Set("source_id", "title")
	default:
		s.Name = p.event()
		p.describeAnyClients(s)
	}
}

// openCodeReply dates a model call by its start. OpenCode tells of it only once its tool calls have ended.
func (p Payload) openCodeReply(s *source.Step) {
	reply := source.As[source.Object[opencode.Reply]](p.members["message"]).Of
	reply.Describe(s)
	s.Time = reply.Began()
	if reply.ID != "" {
		s.Key = "reply/" + string(reply.ID) // in case the plugin is installed twice
	}
}

func (p Payload) openCodePrompt(s *source.Step) {
	type part struct {
		Synthetic source.Flag `json:"synthetic"`
	}
	s.Commit("input", p.members["parts"])
	parts := source.As[[]source.Object[part]](p.members["parts"])
	isTyped := slices.ContainsFunc(parts, func(p source.Object[part]) bool { return !bool(p.Of.Synthetic) })
	switch {
	case s.Agent != "":
		s.Name = "subagent_prompt"
		s.Set("author", source.ByAgent)
	case isTyped:
		s.Kind, s.Name = record.Prompt, ""
	default:
		s.Name = "client_input"
		s.Set("author", source.ByProgram)
	}
}

// quickestPerson is less than anyone needs to answer. OpenCode's own answers look like a person's in all else.
const quickestPerson = 300 * time.Millisecond

func (p Payload) openCodeDecision(s *source.Step) {
	s.Kind, s.Name = record.Approval, ""
	switch p.text("reply") {
	case "once":
		s.Allowed("user_temporary")
	case "always":
		s.Allowed("user_permanent")
	case "reject":
		s.Denied("user_reject")
	default:
		return
	}
	waited := time.Duration(source.As[int32](p.members["waited_ms"])) * time.Millisecond
	if bool(source.As[source.Flag](p.members["unattended"])) || waited < quickestPerson {
		s.Attrs["decided_by"] = "auto_mode"
	}
}
