package clients

import (
	"path/filepath"
	"strings"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// A wording is how one client names the tools of the story that Copilot CLI, OpenCode and Gemini CLI share.
type wording struct {
	write, read, edit func(file string) toolCall
	subagent          toolCall
	// mcpPrefix stands before the name of each tool of the MCP server.
	mcpPrefix string
	// folder is the member that says where a command runs, if there is one.
	folder string
	// allowed is the decision on a call that runs, if any source tells it.
	allowed string
	// lastPart is the call with which a subagent must end, if it needs one.
	lastPart toolCall
}

// sharedStory has what the story of Claude Code has, and calls that only their input tells apart.
func (h *host) sharedStory(w wording, transcripts string) *story {
	s := &story{deeds: map[string][]deed{}, transcripts: filepath.Join(h.Home, transcripts), hooksTellAll: true}
	tool := func(id string, call toolCall, outcome string, files ...string) toolCall {
		call.id = "toolu_" + id + "_of_the_story"
		return s.direct(call, h.on(deed{tool: call.name, outcome: outcome, decided: w.allowed}, files...))
	}
	run := func(id, command, outcome string, files ...string) toolCall {
		call := tool(id, h.client.shellCall(id, command), outcome, files...)
		d := &s.deeds[call.id][0]
		d.program = strings.Fields(command)[0]
		if outcome == record.OutcomeDenied {
			d.decided = forbidden
		}
		return call
	}
	mcp := func(name string, input object) toolCall { return toolCall{name: w.mcpPrefix + name, input: input} }
	file := filepath.Join(h.Work, "new.txt")
	writeFile(h.T, filepath.Join(h.Work, "reports/q2.csv"), "1,2\n")

	s.then(run("shell", "echo hello", record.OutcomeOK))
	s.then(tool("write", w.write(file), record.OutcomeOK, "new.txt"))
	s.then(tool("read", w.read(file), record.OutcomeOK, "new.txt"))
	s.then(tool("edit", w.edit(file), record.OutcomeOK, "new.txt"))
	s.then(tool("add", mcp("add", object{"a": 1, "b": 2}), record.OutcomeOK))
	s.then(tool("boom", mcp("boom", object{}), record.OutcomeError))
	s.then(run("fails", "ls no-such-folder", record.OutcomeError, "no-such-folder"))
	s.then(run("forbidden", "chmod 777 new.txt", record.OutcomeDenied, "new.txt"))
	// The first two have one shape, and end in the other order.
	s.then(
		run("slow", "sh -c 'sleep 0.4; exit 3'", record.OutcomeError),
		run("quick", "sh -c 'sleep 0.0; exit 0'", record.OutcomeOK),
		tool("third", w.read(filepath.Join(h.Work, "README.md")), record.OutcomeOK, "README.md"),
	)
	for _, id := range []string{"slow", "quick"} {
		s.deeds["toolu_"+id+"_of_the_story"][0].program = "sh sleep exit"
	}
	s.then(run("same", "echo same", record.OutcomeOK), run("again", "echo same", record.OutcomeOK))
	s.then(tool("agent", w.subagent, record.OutcomeOK))
	s.subscript = []turn{{run("part", "echo part", record.OutcomeOK)}}
	if w.lastPart.name != "" {
		s.subscript = append(s.subscript, turn{tool("done", w.lastPart, record.OutcomeOK)})
	}
	for _, calls := range s.subscript {
		s.deeds[calls[0].id][0].bySubagent = true
	}
	invalid := w.edit(file)
	invalid.input = object{"nothing": 1}
	s.then(tool("invalid", invalid, record.OutcomeError))
	s.deeds["toolu_invalid_of_the_story"][0].decided = ""
	last := run("last", "rm reports/q2.csv", record.OutcomeOK, "reports/q2.csv")
	if w.folder != "" {
		last.input = object{"command": "rm q2.csv", w.folder: "reports"}
	}
	s.then(last)
	return s
}

// throughGateway sends the client's model calls through the server, as a user would by hand.
func (h *host) throughGateway(headers ...string) {
	direct := h.client.env
	h.client.env = func(string) []string { return append(direct(h.url+"/gateway/model"), headers...) }
}

func (h *host) copilotStory() *story {
	h.install()
	h.throughGateway("COPILOT_PROVIDER_HEADERS=Deedlog-Token: " + h.token())
	h.Env = append(h.Env, "COPILOT_OTEL_ENABLED=true", "OTEL_EXPORTER_OTLP_ENDPOINT="+h.url, "OTEL_EXPORTER_OTLP_HEADERS=Deedlog-Token="+h.token())
	calc := object{"command": h.program, "args": h.proxyArgs(), "tools": []string{"*"}}
	h.set(filepath.Join(h.Home, ".copilot/mcp-config.json"), jsonOf(object{"mcpServers": object{"calc": calc}}))
	h.flags = []string{"--deny-tool", "shell(chmod)"}
	s := h.sharedStory(wording{
		write: func(file string) toolCall {
			return toolCall{name: "create", input: object{"path": file, "file_text": "one\n"}}
		},
		read: func(file string) toolCall { return toolCall{name: "view", input: object{"path": file}} },
		edit: func(file string) toolCall {
			return toolCall{name: "edit", input: object{"path": file, "old_str": "one", "new_str": "two"}}
		},
		subagent:  toolCall{name: "task", input: object{"description": "a part", "prompt": subprompt, "agent_type": "general-purpose", "name": "part"}},
		mcpPrefix: "calc-",
	}, ".copilot")
	s.tellVersion = []string{"hooks", "transcripts"}
	return s
}

func (h *host) openCodeStory() *story {
	h.install()
	h.throughGateway()
	h.set(filepath.Join(h.Home, ".config/opencode/opencode.json"), jsonOf(object{
		"provider":   object{"anthropic": object{"options": object{"headers": object{"Deedlog-Token": h.token()}}}},
		"mcp":        object{"calc": object{"type": "local", "command": append([]string{h.program}, h.proxyArgs()...)}},
		"permission": object{"bash": object{"chmod *": "deny"}},
	}))
	s := h.sharedStory(wording{
		write: func(file string) toolCall {
			return toolCall{name: "write", input: object{"filePath": file, "content": "one\n"}}
		},
		read: func(file string) toolCall { return toolCall{name: "read", input: object{"filePath": file}} },
		edit: func(file string) toolCall {
			return toolCall{name: "edit", input: object{"filePath": file, "oldString": "one", "newString": "two"}}
		},
		subagent:  toolCall{name: "task", input: object{"description": "a part", "prompt": subprompt, "subagent_type": "general"}},
		mcpPrefix: "calc_",
		folder:    "workdir",
	}, ".local/share/opencode")
	s.lacksTelemetry, s.tellVersion = true, []string{"hooks", "transcripts"}
	return s
}

func (h *host) geminiStory() *story {
	h.install()
	h.throughGateway("GEMINI_CLI_CUSTOM_HEADERS=Deedlog-Token:" + h.token())
	h.Env = append(h.Env, "OTEL_EXPORTER_OTLP_HEADERS=Deedlog-Token="+h.token())
	h.set(h.settings(), jsonOf(object{
		"telemetry":  object{"enabled": true, "target": "local", "otlpProtocol": "http", "otlpEndpoint": h.url},
		"mcpServers": object{"calc": object{"command": h.program, "args": h.proxyArgs()}},
	}))
	writeFile(h.T, filepath.Join(h.Home, ".gemini/policies/mine.toml"), `[[rule]]
toolName = "run_shell_command"
commandPrefix = "chmod"
decision = "deny"
priority = 900
`)
	s := h.sharedStory(wording{
		write: func(file string) toolCall {
			return toolCall{name: "write_file", input: object{"file_path": file, "content": "one\n"}}
		},
		read: func(file string) toolCall {
			return toolCall{name: "read_file", input: object{"file_path": Must(filepath.Rel(h.Work, file))}}
		},
		edit: func(string) toolCall {
			return toolCall{name: "replace", input: object{"file_path": "new.txt", "old_string": "one", "new_string": "two", "instruction": "count"}}
		},
		subagent:  toolCall{name: "invoke_agent", input: object{"agent_name": "generalist", "prompt": subprompt}},
		lastPart:  toolCall{name: "complete_task", input: object{"result": object{"response": "done"}}},
		mcpPrefix: "mcp_calc_",
		folder:    "dir_path",
		allowed:   "allow by ", // its log events do not say whom
	}, ".gemini")
	return s
}
