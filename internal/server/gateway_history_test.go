package server

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/models"
	"github.com/deedlog/deedlog/record"
)

func inClaude(session string) []string {
	return []string{"X-Claude-Code-Session-Id", session, "User-Agent", "claude-cli/2.1.328 (external, cli)"}
}

func TestAHistoryIsWrittenOnceByAnyServerAndInAnyFork(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	var turns []models.Reply
	for i := range 300 {
		turns = append(turns, asking(fmt.Sprint(i), "ls"))
	}
	s.converse(messages, messages.Request("hello", turns...), asking("a"), inClaude("s")...)
	Equal(t, s.kinds(), "map[llm_call:1 tool_result:300]", "the steps")
	Equal(t, s.checked(record.CallFilter{}), "", "the calls, of which the gateway has seen none asked for")

	s.site = s.another(s.tune)
	s.converse(messages, messages.Request("hello", turns...), asking("b"), inClaude("s")...)
	s.converse(messages, messages.Request("hello", turns...), asking("c"), inClaude("fork")...)
	Equal(t, s.kinds(), "map[llm_call:3 tool_result:300]", "the steps after a restart and a fork")

	// A model may give an id again in another session.
	s.converse(messages, messages.Request("hello"), turns[0], inClaude("other")...)
	s.converse(messages, messages.Request("hello", turns[0]), asking("d"), inClaude("other")...)
	Equal(t, s.checked(record.CallFilter{}), "[ls] 2 gateway_only", "the call with its result")
}

func TestCallsThatShareAnIDKeepTheirOwnResults(t *testing.T) {
	t.Parallel()
	s, chat := newRelaySite(t), models.Forms[4]
	var turns []models.Reply
	var want []string
	for i := range 12 {
		program := []string{"ls", "ls", "pwd"}[i%3]
		reply := models.Reply{Calls: []models.Call{{ID: "call_0", Command: program}}}
		s.converse(chat, chat.Request("hello", turns...), reply)
		turns = append(turns, reply)
		want = append(want, "["+program+"] 2 gateway_only")
	}
	s.converse(chat, chat.Request("hello", turns...), models.Reply{})
	Equal(t, s.checked(record.CallFilter{}), strings.Join(want, ", "), "the calls")
}

func TestCallsOfOneReplyThatShareAnIDAreAllKept(t *testing.T) {
	t.Parallel()
	for _, form := range []models.Form{models.Forms[3], models.Forms[4]} {
		s := newRelaySite(t)
		reply := models.Reply{Calls: []models.Call{{ID: "call_0", Command: "ls"}, {ID: "call_0", Command: "pwd"}, {ID: "call_0", Command: "date"}}}
		s.converse(form, form.Request("hello"), reply)
		for range 2 {
			s.converse(form, form.Request("hello", reply), models.Reply{})
		}
		Equal(t, s.kinds(), "map[llm_call:3 tool_call:3 tool_result:3]", "the steps of "+form.Name)
		Equal(t, len(s.calls(record.CallFilter{})), 3, "the calls of "+form.Name)
	}
}

func TestAConversationStaysInItsSession(t *testing.T) {
	t.Parallel()
	s, responses := newRelaySite(t), models.Forms[3]
	first, second, third := asking("a", "ls"), asking("b", "pwd"), asking("c", "date")
	s.converse(responses, responses.Request("hello"), first)
	s.converse(responses, responses.Request("a summary in place of the start", first), second)
	continued := `{"previous_response_id":%q,"input":[{"type":"function_call_output","call_id":%q,"output":"/"}]}`
	s.converse(responses, fmt.Sprintf(continued, second.ID, second.Calls[0].ID), third)
	Equal(t, s.checked(record.CallFilter{}), "[ls] 2 gateway_only, [pwd] 2 gateway_only, [date] 1 gateway_only", "the calls")
	sessions := func() uint64 { return Must(s.Summary(ctx, "acme", record.SummaryOptions{}))[0].Sessions }
	Equal(t, sessions(), 1, "the sessions")

	// The agent's own record of a call shows whose conversation it is.
	s.ok("POST /v1/steps", fmt.Sprintf(`{"session":"own","steps":[{"kind":"tool_call","name":"bash","call_id":%q}]}`, third.Calls[0].ID))
	own := record.CallFilter{Selection: record.Selection{Session: "own"}}
	Equal(t, s.checked(own), "[ls] 2 gateway_only, [pwd] 2 gateway_only, [date] 2 confirmed", "the calls of the agent's session")
	Equal(t, sessions(), 1, "the sessions")

	s.converse(responses, responses.Request("hello"), asking("d", "ls"), api.HeaderSession, "named", api.HeaderClient, "bot/1.4")
	lines := Must(s.Coverage(ctx, "acme", record.Selection{Session: "named", Client: "bot"}))
	Equal(t, fmt.Sprint(lines[0].Versions, lines[0].Calls), "map[bot:[1.4]] 1", "the named session's client, and its calls")
}

// hook posts a payload of Claude Code's about a command.
func (s *site) hook(token, session, id, command string) {
	const payload = `{"session_id":%q,"cwd":"/app","hook_event_name":"PreToolUse",
		"tool_name":"Bash","tool_use_id":%q,"tool_input":{"command":%q}}`
	a := s.call(token, "POST /v1/hooks/claude", fmt.Sprintf(payload, session, id, command))
	Equal(s.t, a.status, 200, "the status of a hook")
}

// asksClaude has the model ask Claude Code for a command, and returns once the client has sent the result.
func (s *relaySite) asksClaude(session, id, command string, meanwhile func()) {
	call := fmt.Sprintf(`{"type":"tool_use","id":%q,"name":"Bash","input":{"command":%q}}`, id, command)
	s.answersWith(`{"content":[` + call + `]}`)
	Equal(s.t, do(s.modelRequest(models.Forms[1], `{}`, inClaude(session)...)).status, 200, "the status")
	meanwhile()
	s.answersWith(`{"content":[]}`)
	history := `{"messages":[{"role":"assistant","content":[%s]},{"role":"user","content":[{"type":"tool_result","tool_use_id":%q}]}]}`
	Equal(s.t, do(s.modelRequest(models.Forms[1], fmt.Sprintf(history, call, id), inClaude(session)...)).status, 200, "the status")
}

func TestCommandsAreComparedAndCannotBeGuessed(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	for id, commands := range [][2]string{
		{"echo secret", "echo secret"},
		{"echo secret", "echo other"},
		{"cd /app && echo secret", "echo secret"},
		{"cd /tmp && echo secret", "echo secret"},
		{"echo secret", "cd /tmp && echo secret"},
		{"echo secret", "cd /$(id) && echo secret"},
		{"(cd /tmp && echo secret)", "(echo secret)"},
	} {
		id := fmt.Sprint(id)
		s.asksClaude("s", id, commands[0], func() { s.hook(s.token, "s", id, commands[1]) })
	}
	const found = "sources-disagree 1, sources-disagree 3, sources-disagree 4, sources-disagree 5, sources-disagree 6"
	Equal(t, s.rulesFound(), found, "the findings")

	s.hook(s.tokenOf("bo", write), "s", "0", "echo secret")
	uses := map[string]int{}
	for _, step := range s.steps() {
		if step.CallID == "0" || step.CallID == "4" && step.Gateway != "" {
			uses[step.CommandMAC]++
		}
	}
	delete(uses, "")
	Equal(t, len(uses), 3, "the MACs of one command in two calls, and in another owner's guess")
}

func TestHooksAreExpectedOfAnOwnerWhoHasThem(t *testing.T) {
	t.Parallel()
	s, nothing := newRelaySite(t), func() {}
	s.asksClaude("first", "a", "ls", nothing)
	s.hook(s.tokenOf("bo", write), "bo's", "x", "ls")
	s.asksClaude("second", "b", "ls", nothing)
	Equal(t, s.rulesFound(), "", "the findings before the owner has hooks")

	s.hook(s.newToken("acme", write), "hooked", "x", "ls")
	s.asksClaude("bare", "c", "ls", nothing)
	Equal(t, s.rulesFound(), "unhooked-call c", "the findings")

	s.wait(6 * 7 * 24 * time.Hour)
	s.asksClaude("much later", "d", "ls", nothing)
	Equal(t, s.rulesFound(), "unhooked-call c", "the findings once the hooks are long gone")
}

func TestNoCallerPassesForTheGatewayOrKeepsItFromRecording(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	const claim = `{"session":"s","source":"gateway","steps":[{"kind":"tool_call","name":"Bash","call_id":"a"%s}]}`
	s.hook(s.token, "s", "a", "ls")
	s.ok("POST /v1/steps", fmt.Sprintf(claim, `,"attrs":{"gateway":"open"},"covers":["answered \"s\" \"b\" 0","seen \"s\" \"b\""]`))
	Equal(t, s.call(s.token, "POST /v1/steps", fmt.Sprintf(claim, `,"gateway":"open"`)).status, 400, "the status for a step with the mark")
	event := `{"events":[{"actor":"gateway","actor_kind":"agent","action":"run.tool_call","meta":{"gateway":"open"}}]}`
	Equal(t, s.call(s.token, "POST /v1/events", event).status, 400, "the status for an event that looks like a step")

	s.asksClaude("s", "b", "pwd", func() {})
	Equal(t, s.checked(record.CallFilter{}), "[ls] 2 client_only, [pwd] 2 gateway_only", "the calls")
	Equal(t, fmt.Sprint(s.calls(record.CallFilter{})[0].Sources), "[claude-hook self-named-gateway]", "the sources of the first")
}
