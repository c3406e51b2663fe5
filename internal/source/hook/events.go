package hook

import (
	"bytes"
	"slices"

	"github.com/deedlog/deedlog/internal/source"
)

// sameEvents has Claude Code's name for an event, and then those of the other clients.
var sameEvents = [][]string{
	{"SessionStart", "sessionStart", "session.created"},
	{"UserPromptSubmit", "userPromptSubmitted", "beforeSubmitPrompt", "BeforeAgent", "chat.message"},
	gateEvents,
	{"PostToolUse", "postToolUse", "AfterTool", "tool.execute.after"},
	{"PostToolUseFailure", "postToolUseFailure", "tool.execute.error"},
	{"SubagentStart", "subagentStart"},
	{"SubagentStop", "subagentStop"},
	{"PreCompact", "preCompact"},
	{"PostCompact", "session.compacted"},
	{"Stop", "agentStop", "stop", "AfterAgent", "session.idle"},
	{"SessionEnd", "sessionEnd", "dispose"},
}

// gateEvents are those at which a client waits for the hook to let a tool run.
var gateEvents = []string{"PreToolUse", "preToolUse", "BeforeTool", "tool.execute.before"}

// ownEvent returns the name of the hook's event as the client has it, or "".
func (p Payload) ownEvent() source.Text {
	if name := p.firstText("hook_event_name", "hookName"); name != "" {
		return name
	}
	return p.copilotEvent()
}

// event returns Claude Code's name for the event if it has one, and else the client's own.
func (p Payload) event() string {
	own := p.ownEvent().Plain()
	isOfOpenCodesSubagent := p.members["agent_id"] != nil
	switch {
	case own == "session.created" && isOfOpenCodesSubagent:
		return "SubagentStart"
	case own == "session.idle" && isOfOpenCodesSubagent:
		return "SubagentStop"
	}
	for _, names := range sameEvents {
		if slices.Contains(names, own) {
			return names[0]
		}
	}
	return own
}

// mentionsGateEvent is for a payload that breaks before it names its event.
func mentionsGateEvent(raw []byte) bool {
	return slices.ContainsFunc(gateEvents, func(event string) bool {
		return bytes.Contains(raw, []byte(`"hook_event_name":"`+event+`"`))
	})
}
