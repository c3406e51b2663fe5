// Package hook turns the hook payloads of Claude Code and Codex into steps.
// docs/reference/hooks.md says which event becomes which step.
package hook

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// unknownSession has the payloads that name none.
const unknownSession = "unknown"

// Observation returns the payload's steps, and what it says of its session. Two
// equal payloads are two observations: nothing in them shows that they are one.
// installedFor is the source of the client whose hook was run.
func (p Payload) Observation(installedFor string) source.Observation {
	client := p.sender(installedFor)
	session := cmp.Or(p.text("session_id"), p.text("sessionId"), p.text("conversation_id"), unknownSession)
	o := source.Observation{Source: client, Session: string(session)}
	event := cmp.Or(p.text("hook_event_name"), p.text("hookName"), "unnamed_event")
	s := source.NewStep(record.Other, event)
	s.Agent = string(p.text("agent_id"))
	s.Commit("source", p.raw)
	s.Set("event", p.text("hook_event_name"))
	for _, attr := range []string{"cwd", "permission_mode", "prompt_id", "turn_id", "model", "agent_type"} {
		s.Set(attr, p.text(attr))
	}
	switch {
	case p.Fault != nil && p.raw == nil:
		s.Name, s.Status = "oversized_payload", "error"
	case p.Fault != nil:
		s.Name, s.Status = "unparsed_payload", "error"
	default:
		p.describe(&s, client)
		if s.CallID != "" { // without which no call of the gateway's can be told to be the same
			s.DigestCommand(string(session), source.Spellings(p.text("cwd").Plain()))
		}
		o.Start, o.End = p.lifeCycle()
	}
	o.Steps = append([]source.Step{s}, p.taskEnds(s)...)
	return o
}

// sender tells which client has run a hook that was installed for another. The environment
// cannot tell, since one client may have started the other.
func (p Payload) sender(installedFor string) string {
	switch {
	case p.members["cursor_version"] != nil:
		return source.CursorHook
	case installedFor == source.ClaudeHook && p.isCopilots():
		return source.CopilotHook
	}
	return installedFor
}

// isCopilots rests on two differences. Copilot dates its payloads, which Claude Code does not.
// And it names no transcript, or one of its own.
func (p Payload) isCopilots() bool {
	if p.members["timestamp"] == nil {
		return false
	}
	transcript := string(p.text("transcript_path"))
	isOwnTranscript := strings.HasSuffix(transcript, "events.jsonl") || strings.Contains(transcript, "copilot")
	return p.members["transcript_path"] == nil || isOwnTranscript
}

// lifeCycle keeps the client's own words out of a session's history.
func (p Payload) lifeCycle() (start, end string) {
	why := string(cmp.Or(p.text("source"), p.text("reason")))
	switch p.event() {
	case "SessionStart":
		return startCode(why), ""
	case "SessionEnd":
		return "", endCode(why)
	}
	return "", ""
}

func startCode(why string) string {
	switch why {
	case "startup", "resume", "clear", "compact", "fork":
		return why
	}
	return "other"
}

func endCode(why string) string {
	switch why {
	case "clear", "resume", "logout":
		return why
	case "prompt_input_exit":
		return "exit"
	}
	return "other"
}

// causePattern matches a client's code for a cause, and no free text.
var causePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z_]{1,32}$`) })

func (p Payload) describe(s *source.Step, client string) {
	switch p.event() {
	case "UserPromptSubmit":
		p.prompt(s)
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
	case "SubagentStart":
		s.Kind, s.Name, s.Status = record.Subagent, string(p.text("agent_type")), "started"
	case "SubagentStop":
		s.Kind, s.Name, s.Status = record.Subagent, string(p.text("agent_type")), "ended"
		s.Commit("output", p.members["last_assistant_message"])
	case "Stop", "StopFailure":
		s.Commit("output", p.members["last_assistant_message"])
	case "SessionStart", "SessionEnd", "PreCompact", "PostCompact", "ConfigChange":
		why := cmp.Or(p.text("source"), p.text("reason"), p.text("trigger"))
		if causePattern().MatchString(string(why)) {
			s.Set("cause", why)
		}
		if file := p.text("file_path"); file != "" {
			s.Attrs["paths"] = []string{string(file)}
		}
	}
}

// prompt makes a prompt only of what a person may have typed.
func (p Payload) prompt(s *source.Step) {
	s.Commit("input", p.members["prompt"])
	words := string(p.text("prompt"))
	author := source.AuthorOf(words)
	switch p.text("source") {
	case "user":
		author = ""
	case "system", "loop_wakeup", "schedule_wakeup", "poll_event":
		author = cmp.Or(author, source.ByProgram)
	}
	switch {
	case s.Agent != "":
		s.Name = "subagent_prompt"
		author = cmp.Or(author, source.ByAgent)
	case author == "":
		s.Kind, s.Name = record.Prompt, ""
	case strings.HasPrefix(words, "<task-notification>"):
		s.Name = "notification"
	default:
		s.Name = "client_input"
	}
	s.Set("author", source.Text(author))
}

// taskEnds returns a result for each call in the background whose end the payload's step tells of.
// A notification does not name the tool.
func (p Payload) taskEnds(told source.Step) (results []source.Step) {
	if told.Attrs["author"] != source.ByProgram {
		return nil
	}
	for _, end := range source.TaskEnds(string(p.text("prompt"))) {
		if end.Call == "" {
			continue
		}
		s := source.NewStep(record.ToolResult, "")
		s.Agent = told.Agent
		s.Commit("source", p.raw)
		s.Set("event", p.text("hook_event_name"))
		s.Set("cwd", p.text("cwd"))
		s.Ended(end)
		results = append(results, s)
	}
	return results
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
	took := source.As[source.Number](p.members["duration_ms"]).Rounded()
	for attr, n := range source.Counts(s, map[string]source.Number{"duration_ms": took}) {
		s.Attrs[attr] = n
	}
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
