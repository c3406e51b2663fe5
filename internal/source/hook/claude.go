package hook

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// Codex has taken the form of its payloads from Claude Code.

func (p Payload) describeForClaudeOrCodex(s *source.Step, client string) {
	switch p.event() {
	case "PreToolUse":
		p.tool(s, record.ToolCall, client)
	case "PostToolUse":
		p.tool(s, record.ToolResult, client)
		p.result(s, client)
	case "PostToolUseFailure":
		p.tool(s, record.ToolResult, client)
		s.Commit("output", p.members["error"])
		s.ExitedAsIn(string(p.text("error")))
		s.Status = "error"
		if source.As[source.Flag](p.members["is_interrupt"]) {
			s.Status = "interrupted"
		}
	case "PermissionRequest":
		// It names no call, and none is guessed: two may be alike.
		p.tool(s, record.Approval, client)
		s.Status = "asked"
	case "PermissionDenied":
		p.tool(s, record.Approval, client)
		s.Commit("output", p.members["reason"])
		s.Denied("auto_mode")
	default:
		p.describeAnyClients(s)
	}
}

// tool notes the input of a result too, since another hook may have rewritten it.
func (p Payload) tool(s *source.Step, kind record.Kind, client string) {
	name := p.text("tool_name")
	s.Kind = kind
	s.Name = string(name)
	s.CallID = string(p.text("tool_use_id"))
	// Codex calls its shell Bash on every system.
	if name == "Bash" && client == source.CodexHook && source.IsOnWindows(string(p.text("cwd"))) {
		name = "PowerShell"
	}
	s.Uses(name, p.members["tool_input"])
	if kind == record.ToolResult {
		s.ForgetFolder() // Claude Code gives the folder in which the command has ended
	}
	noteDuration(s, p.members["duration_ms"])
}

// result leaves the status empty where the client does not say how a call went.
// Claude Code has another event for failures. Codex has none, and of a shell
// command it gives only the output.
func (p Payload) result(s *source.Step, client string) {
	raw := p.members["tool_response"]
	s.Commit("output", raw)
	response := source.As[source.Object[response]](raw).Of
	isMCP := strings.HasPrefix(s.Name, "mcp__")
	if isMCP {
		response = response.ofServer()
	}
	s.Set("subagent", response.Agent)
	if response.SavedTo != "" {
		s.Attrs["cut"] = true
	}
	switch {
	case bool(response.IsError):
		s.Status = "error"
	case bool(response.Interrupted):
		s.Status = "interrupted"
	case response.Task != "", response.Status == "async_launched", response.Status == "remote_launched":
		s.Status = source.Running
	case client == source.ClaudeHook, isMCP && raw.Kind() == '{':
		s.Status = "ok"
	case s.Name == "apply_patch":
		s.ExitedAsIn(string(p.text("tool_response")))
	case !isMCP && strings.HasSuffix(s.Name, "_agent"):
		codexAgentResult(s, p.text("tool_response"))
	}
}

type response struct {
	IsError     source.Flag `json:"isError"`
	Interrupted source.Flag `json:"interrupted"`
	Agent       source.Text `json:"agentId"`
	Status      source.Text `json:"status"`
	Task        source.Text `json:"backgroundTaskId"`
	SavedTo     source.Text `json:"persistedOutputPath"`
}

// ofServer keeps what the protocol defines of an MCP server's response. The rest could say anything.
func (r response) ofServer() response { return response{IsError: r.IsError} }

// codexAgentResult reads the answer of a tool that starts, awaits or closes a subagent. It is JSON within a string.
func codexAgentResult(s *source.Step, answer source.Text) {
	members := source.As[map[string]jsontext.Value]([]byte(answer))
	s.Set("subagent", source.As[source.Text](members["agent_id"]))
	for _, sign := range []string{"agent_id", "task_name", "timed_out", "previous_status"} {
		if members[sign] != nil {
			s.Status = "ok"
		}
	}
}
