package clients

import (
	"fmt"
	"path/filepath"
	"strings"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// A story is a whole session: what the model asks for, and what must come of it.
type story struct {
	script, subscript []turn
	// deeds has what each of the model's calls leads to, by its id. A script of Codex's can lead to several.
	deeds map[string][]deed
	// transcripts is the folder in which the client keeps them.
	transcripts string
	// logsLackIDs is set for a client whose log events name no call, so that some decisions fit several.
	logsLackIDs bool
	// lacksTelemetry is set for a client that sends none.
	lacksTelemetry bool
	// hooksTellAll is set if the hooks alone give every count.
	hooksTellAll bool
	// liveDecision is one that is recorded without an import, if any is.
	liveDecision string
	// tellVersion lists the tenants, each of one kind of source, that know the client's version.
	tellVersion []string
}

// story sets the client up with every source that it has.
func (h *host) story() *story {
	stories := map[string]func() *story{
		"claude": h.claudeStory, "codex": h.codexStory, "copilot": h.copilotStory, "opencode": h.openCodeStory, "gemini": h.geminiStory,
	}
	return stories[h.client.agent]()
}

// A deed is a call that a client runs or refuses.
type deed struct {
	id            string // empty if the client makes it up
	tool, program string
	path          string
	outcome       string
	decided       string // as "allow by config"
	bySubagent    bool
}

const allowed, forbidden = "allow by config", "deny by config"

func shell(program, outcome, decided string) deed {
	return deed{tool: "Bash", program: program, outcome: outcome, decided: decided}
}

// on adds the files in the project that a command names.
func (h *host) on(d deed, names ...string) deed {
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(h.Work, name))
	}
	d.path = strings.Join(paths, " ")
	return d
}

func bySubagent(d deed) deed {
	d.bySubagent = true
	return d
}

// direct notes what comes of a call that is no script, and so keeps its id.
func (s *story) direct(call toolCall, d deed) toolCall {
	d.id = call.id
	return s.scripted(call, d)
}

// scripted notes the calls that a script makes.
func (s *story) scripted(call toolCall, deeds ...deed) toolCall {
	s.deeds[call.id] = deeds
	return call
}

func (s *story) then(calls ...toolCall) { s.script = append(s.script, calls) }

// proxyArgs are deedlog's arguments for the proxy before an MCP server.
func (h *host) proxyArgs() []string {
	server := InCheckout("internal/systest/clients/testdata/calc.mjs")
	return []string{"mcp", "--name", "calc", "--server", h.url, "--token-file", h.tokenFile, "--", "node", server}
}

// claudeStory gives Claude Code its hooks, the gateway, its rules and an MCP server.
func (h *host) claudeStory() *story {
	h.install("--gateway")
	servers := object{"mcpServers": object{"calc": object{"command": h.program, "args": h.proxyArgs()}}}
	h.client.batch = []string{
		"--permission-mode", "default",
		"--mcp-config", jsonOf(servers),
		"--allowedTools", "Bash(echo *)", "Bash(ls *)", "Bash(git *)", "Write", "Edit", "Read", "Agent", "mcp__calc",
		"--disallowedTools", "Bash(chmod *)",
		"-p",
	}

	s := &story{deeds: map[string][]deed{}, transcripts: filepath.Join(h.Home, ".claude/projects")}
	s.logsLackIDs = h.client.name == oldClaude.name
	s.liveDecision, s.tellVersion = "approved by config", []string{"logs", "transcripts"}
	if h.client.name == claude.name {
		s.tellVersion = append(s.tellVersion, "hooks")
	}
	bash := func(id, command string, d deed) toolCall { return s.direct(h.client.shellCall(id, command), d) }
	tool := func(id, name string, input object, outcome, decided string) toolCall {
		path, _ := input["file_path"].(string)
		call := toolCall{id: "toolu_" + id, name: name, input: input}
		return s.direct(call, deed{tool: name, path: path, outcome: outcome, decided: decided})
	}
	file := filepath.Join(h.Work, "new.txt")
	edit := func(old string) object { return object{"file_path": file, "old_string": old, "new_string": "two"} }
	subagent := object{"description": "a part", "prompt": subprompt, "subagent_type": "general-purpose", "run_in_background": false}

	s.then(bash("shell", "echo hello", shell("echo", record.OutcomeOK, allowed)))
	s.then(tool("write", "Write", object{"file_path": file, "content": "one\n"}, record.OutcomeOK, allowed))
	s.then(tool("read", "Read", object{"file_path": file}, record.OutcomeOK, allowed))
	s.then(tool("edit", "Edit", edit("one"), record.OutcomeOK, allowed))
	s.then(tool("add", "mcp__calc__add", object{"a": 1, "b": 2}, record.OutcomeOK, allowed))
	s.then(tool("boom", "mcp__calc__boom", object{}, record.OutcomeError, allowed))
	s.then(bash("fails", "ls no-such-folder", h.on(shell("ls", record.OutcomeError, allowed), "no-such-folder")))
	s.then(bash("forbidden", "chmod 777 new.txt", h.on(shell("chmod", record.OutcomeDenied, forbidden), "new.txt")))
	s.then(bash("unapproved", "mv new.txt old.txt", h.on(shell("mv", record.OutcomeDenied, forbidden), "new.txt", "old.txt")))
	s.then(
		bash("first", "echo a", shell("echo", record.OutcomeOK, allowed)),
		bash("second", "echo b", shell("echo", record.OutcomeOK, allowed)),
		tool("third", "Read", object{"file_path": filepath.Join(h.Work, "README.md")}, record.OutcomeOK, allowed),
	)
	s.then(tool("agent", "Agent", subagent, record.OutcomeOK, allowed))
	s.subscript = []turn{{bash("part", "echo part", bySubagent(shell("echo", record.OutcomeOK, allowed)))}}
	// This one fails validation, so nobody decides on it, and it reaches no hook.
	s.then(tool("invalid", "Edit", edit("absent"), record.OutcomeError, ""))
	s.then(bash("last", "git add new.txt", h.on(shell("git", record.OutcomeOK, allowed), "new.txt")))
	return s
}

// codexStory gives Codex its hooks, the gateway, its log events, its rules and an MCP server.
func (h *host) codexStory() *story {
	h.appendTo(h.codexConfig(), fmt.Sprintf(`
[mcp_servers.calc]
command = %q
args = %s
default_tools_approval_mode = "approve"
`, h.program, jsonOf(h.proxyArgs())))
	writeFile(h.T, filepath.Join(h.Home, ".codex/rules/default.rules"), `prefix_rule(pattern=["chmod"], decision="forbidden")
prefix_rule(pattern=["mv"], decision="prompt")
`)
	h.install("--gateway", "--log-events", "on")

	s := &story{deeds: map[string][]deed{}, transcripts: filepath.Join(h.Home, ".codex/sessions")}
	s.liveDecision, s.tellVersion = "approved by config", []string{"logs", "transcripts"}
	js := func(id, promise string, deeds ...deed) toolCall {
		return s.scripted(codexScript(id, promise), deeds...)
	}
	run := func(command string) string { return "tools.exec_command(" + jsonOf(object{"cmd": command}) + ")" }
	patch := func(body string) string {
		return "tools.apply_patch(" + jsonOf("*** Begin Patch\n"+body+"\n*** End Patch") + ")"
	}
	patched := func(outcome, decided string) deed {
		return deed{tool: "apply_patch", path: filepath.Join(h.Work, "new.txt"), outcome: outcome, decided: decided}
	}
	collaborate := func(name string, input object) toolCall {
		call := toolCall{id: "call_" + name, name: name, namespace: "collaboration", input: input}
		return s.direct(call, deed{tool: call.namespace + name, outcome: record.OutcomeOK})
	}
	echo := shell("echo", record.OutcomeOK, allowed)

	s.then(js("shell", run("echo hello"), echo))
	s.then(js("patch", patch("*** Add File: new.txt\n+one"), patched(record.OutcomeOK, allowed)))
	s.then(js("read", run("cat new.txt"), h.on(shell("cat", record.OutcomeOK, allowed), "new.txt")))
	// Codex logs no decision on a tool of an MCP server.
	s.then(js("add", "tools.mcp__calc__add({a: 1, b: 2})", deed{tool: "mcp__calc__add", outcome: record.OutcomeOK}))
	s.then(js("boom", "tools.mcp__calc__boom({})", deed{tool: "mcp__calc__boom", outcome: record.OutcomeError}))
	s.then(js("fails", run("ls no-such-folder"), h.on(shell("ls", record.OutcomeError, allowed), "no-such-folder")))
	s.then(js("forbidden", run("chmod 777 new.txt"), h.on(shell("chmod", record.OutcomeDenied, forbidden), "new.txt")))
	s.then(js("unapproved", run("mv new.txt old.txt"), h.on(shell("mv", record.OutcomeDenied, forbidden), "new.txt", "old.txt")))
	s.then(js("both", "Promise.all(["+run("echo a")+", "+run("echo b")+"])", echo, echo))
	s.then(collaborate("spawn_agent", object{"task_name": "part", "message": subprompt, "fork_turns": "none"}))
	s.subscript = []turn{{js("part", run("echo part"), bySubagent(echo))}}
	s.then(collaborate("wait_agent", object{"timeout_ms": 60_000}))
	// This one fails validation, so nobody decides on it.
	s.then(js("invalid", patch("*** Update File: new.txt\n@@\n-absent\n+two"), patched(record.OutcomeError, "")))
	s.then(js("last", run("rm README.md"), h.on(shell("rm", record.OutcomeOK, allowed), "README.md")))
	return s
}
