// Package hook turns the hook payloads of every client into steps.
// docs/reference/hooks.md says which event becomes which step.
package hook

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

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
	session, agent := p.place()
	o := source.Observation{Source: client, Session: string(session)}
	s := source.NewStep(record.Other, cmp.Or(source.Text(p.event()), "unnamed_event"))
	s.Agent = string(agent)
	s.Commit("source", p.raw)
	s.Set("event", p.ownEvent())
	for _, attr := range []string{"cwd", "permission_mode", "prompt_id", "turn_id", "model"} {
		s.Set(attr, p.text(attr))
	}
	s.Set("agent_type", p.agentType())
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

// place returns the session under which the payload is recorded, and the subagent that it is about.
func (p Payload) place() (session, agent source.Text) {
	agent = p.firstText("agent_id", "agentId", "subagent_id")
	// Copilot CLI gives a subagent's own id as the session, and Cursor may.
	session = p.firstText("parent_agent_id", "parentAgentId", "parent_conversation_id", "session_id", "sessionId", "conversation_id")
	return cmp.Or(session, unknownSession), agent
}

func (p Payload) agentType() source.Text {
	return p.firstText("agent_type", "agentType", "agentName", "subagent_type")
}

// sender tells which client has run a hook that was installed for another. The environment
// cannot tell, since one client may have started the other.
func (p Payload) sender(installedFor string) string {
	// Claude Code does not date its payloads.
	mayBeAnothers := installedFor == source.ClaudeHook && p.members["timestamp"] != nil
	switch {
	case p.members["cursor_version"] != nil:
		return source.CursorHook
	case mayBeAnothers && p.isCopilots():
		return source.CopilotHook
	case mayBeAnothers && p.isGeminis():
		return source.GeminiHook
	}
	return installedFor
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
	case "new":
		return "startup"
	}
	return "other"
}

func endCode(why string) string {
	switch why {
	case "clear", "resume", "logout":
		return why
	case "prompt_input_exit", "exit", "user_exit":
		return "exit"
	case "complete", "completed":
		return "completed"
	}
	return "other"
}

// causePattern matches a client's code for a cause, and no free text.
var causePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z_]{1,32}$`) })

func (p Payload) describe(s *source.Step, client string) {
	switch client {
	case source.CopilotHook:
		p.describeForCopilot(s)
	case source.OpenCodeHook:
		p.describeForOpenCode(s)
	case source.GeminiHook:
		p.describeForGemini(s)
	case source.CursorHook:
		p.describeForCursor(s)
	default:
		p.describeForClaudeOrCodex(s, client)
	}
}

// describeAnyClients takes the events that are about no tool, in which the clients agree.
func (p Payload) describeAnyClients(s *source.Step) {
	lastWords := p.firstMember("last_assistant_message", "prompt_response", "response", "summary")
	switch p.event() {
	case "UserPromptSubmit":
		p.prompt(s)
	case "SubagentStart":
		s.Kind, s.Name, s.Status = record.Subagent, string(p.agentType()), "started"
	case "SubagentStop":
		s.Kind, s.Name, s.Status = record.Subagent, string(p.agentType()), "ended"
		s.Commit("output", lastWords)
	case "Stop", "StopFailure":
		s.Commit("output", lastWords)
	case "SessionStart", "SessionEnd", "PreCompact", "PostCompact", "ConfigChange":
		why := p.firstText("source", "reason", "trigger")
		if causePattern().MatchString(string(why)) {
			s.Set("cause", why)
		}
		if file := p.text("file_path"); file != "" {
			s.Attrs["paths"] = []string{string(file)}
		}
	}
}

// toolKind returns the kind of step for a payload before or after a call, and for any other "".
func (p Payload) toolKind() record.Kind {
	switch p.event() {
	case "PreToolUse":
		return record.ToolCall
	case "PostToolUse", "PostToolUseFailure":
		return record.ToolResult
	}
	return ""
}

// noteDuration takes a number of milliseconds.
func noteDuration(s *source.Step, member []byte) {
	took := source.As[source.Number](member).Rounded()
	s.SetCounts(map[string]source.Number{"duration_ms": took})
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
