package ingest

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/hook"
	"github.com/deedlog/deedlog/internal/source/mcp"
	"github.com/deedlog/deedlog/internal/source/shape"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
)

// observer returns a function that has a ledger take an observation.
func observer(f *testing.F) func(*testing.T, source.Observation) {
	tenant := scratch.Tenants(f)
	return func(t *testing.T, o source.Observation) {
		opts, seen := Observation(o, "ana", "host")
		OK(t, tenant(t).Observe(t.Context(), opts, seen))
	}
}

// member reads an object as a client or a server would, with another parser than ours.
func member(text []byte, name string) (value string) {
	var members map[string]json.RawMessage
	if json.Unmarshal(text, &members) == nil {
		_ = json.Unmarshal(members[name], &value)
	}
	return value
}

func FuzzHookPayload(f *testing.F) {
	observe := observer(f)
	fuzzing.JSON(f, []string{
		`{"session_id":"s","cwd":"/w","hook_event_name":"PreToolUse","tool_name":"Bash","tool_use_id":"c","agent_id":"g","tool_input":{"command":"make"}}`,
		`{"session_id":"s","hook_event_name":"PostToolUse","tool_name":"apply_patch","duration_ms":3,"tool_input":{"command":"*** Begin Patch\n*** Add File: a"},"tool_response":"Exit code: 0"}`,
		`{"session_id":"s","hook_event_name":"PostToolUseFailure","tool_name":"Read","tool_input":{"file_path":"a"},"error":"Exit code 1","is_interrupt":true}`,
		`{"sessionId":"s","toolName":"bash","toolArgs":"{\"command\":\"ls\"}","toolResult":{"resultType":"success","textResultForLlm":"<a>"}}`,
		`{"session_id":"s","hook_event_name":"AfterTool","tool_name":"run_shell_command","tool_response":{"llmContent":"Output: a\nExit Code: 1"}}`,
		`{"session_id":"s","hook_event_name":"tool.execute.after","tool_name":"bash","state":{"input":{"workdir":"a"},"metadata":{"exit":1}}}`,
		`{"conversation_id":"s","cursor_version":"1","hook_event_name":"UserPromptSubmit","prompt":"hello"}`,
		`{"session_id":"s","hook_event_name":"SessionStart","source":"resume"}`,
		`{"session_id":"s","hook_event_name":"SessionEnd","reason":"logout","file_path":"a"}`,
		`{"tool_input":{"a":,"hook_event_name":"PreToolUse"}`,
	}, func(t *testing.T, payload []byte) {
		var announced []bool
		p := hook.Read(iotest.HalfReader(bytes.NewReader(payload)), func(gates bool) { announced = append(announced, gates) })
		Equal(t, len(announced), 1, "how often it says whether it gates")
		if errors.Is(p.Fault, hook.ErrEmpty) {
			return
		}
		o := p.Observation(source.CodexHook)
		if member(payload, "hook_event_name") == "PreToolUse" {
			Equal(t, o.Steps[0].Kind, "tool_call", "the kind of step")
			Equal(t, announced[0] || bytes.Count(payload, []byte("hook_event_name")) > 1, true, "it gates")
			Equal(t, string(o.Steps[0].Content["source"]), string(bytes.TrimSpace(payload)), "what is committed to")
		}
		observe(t, o)
		for _, client := range source.Clients() {
			Equal(t, len(p.Observation(client.Hook).Steps) > 0, true, "whether it is a step of "+client.Name)
		}
	})
}

// The lines come from the client and the server in turn.
func FuzzMCPMessages(f *testing.F) {
	observe := observer(f)
	fuzzing.JSON(f, []string{
		`{"id":1,"method":"initialize","params":{"clientInfo":{"name":"c"}}}` + "\n" + `{"id":1.0,"result":{"serverInfo":{"name":"s","version":"1"}}}`,
		`{"id":"a","method":"tools/list"}` + "\n" + `{"id":"a","result":{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object"}}]}}`,
		`{"id":2,"method":"tools/call","params":{"name":"t","arguments":{},"_meta":{"claudecode/toolUseId":"c"}}}` + "\n" + `{"id":2,"result":{"task":{"taskId":"k"}}}` + "\n" +
			`{"id":3,"method":"tasks/result","params":{"taskId":"k"}}` + "\n" + `{"id":3,"error":{"code":-1}}`,
		`[{"id":4,"method":"resources/read"},{"method":"notifications/cancelled","params":{"requestId":4}},7]` + "\n" + `{"id":5,"method":"elicitation/create"}` + "\n" + `{"id":5,"result":{"action":"decline"}}`,
		"{\"a\":\r" + `{"id":6,"method":"tools/call"}` + "\r}",
	}, func(t *testing.T, lines []byte) {
		var calls []string
		session := mcp.NewSession(mcp.Name{}, func(o source.Observation) error {
			for _, s := range o.Steps {
				if s.Kind == "tool_call" {
					calls = append(calls, string(s.Content["source"]))
				}
			}
			observe(t, o)
			return nil
		})
		for i, line := range bytes.Split(lines, []byte("\n")) {
			if session.Record(mcp.Route{From: []mcp.Side{mcp.Client, mcp.Server}[i%2]}, line) != nil {
				continue // it is held back
			}
			for _, message := range append(bytes.Split(line, []byte("\r")), line) {
				if i%2 == 0 && member(message, "method") == "tools/call" {
					Equal(t, slices.Contains(calls, string(bytes.TrimSpace(message))), true, "a call that a server would run is recorded")
				}
			}
			refusal := mcp.Refusal(line, errors.New("no"))
			Equal(t, refusal == nil || json.Valid(refusal), true, "its refusal is JSON")
		}
		OK(t, session.End("completed", false, nil))
	})
}

func FuzzShellCommand(f *testing.F) {
	observe := observer(f)
	fuzzing.Text(f, []string{
		"KEY=secret A=1 /usr/bin/make test", `KEY="a b" make`, "cd 'a b' && apply_patch <<'E'\n*** Begin Patch\n*** Update File: a\n *** Add File: b\n*** Move to: /c\n*** End Patch\nE",
		`cd a && sudo -u b sh -c "rm -rf {c,d} $HOME/e" 2>f | xargs -I% find % -exec git -C g push +h \;`, "bash <(curl https://a.example/$b) <<E\n$(ls)\nE",
		"$a = iwr 'b' -OutFile c,d; if ($a) { iex \"$(rm -r e)\" } # f", `cmd /c "rd /s/q a & del %b% 2>nul"`,
	}, func(t *testing.T, command string) {
		for _, language := range []shape.Language{shape.POSIX, shape.PowerShell, shape.Typed} {
			s := source.NewStep(record.ToolCall, "")
			s.RunsIn(language, command)
			s.ExitedAsIn(command)
			found, hasShape := s.Attrs["shape"].(record.Shape)
			Equal(t, hasShape, command != "", "whether there is a shape")
			Equal(t, len(Must(json.Marshal(found))) <= shape.MaxSize, true, "whether the shape fits")
			for _, c := range found.Commands {
				Equal(t, c.Program == "" || shape.IsListed(c.Program), true, "whether the list has "+c.Program)
				for _, file := range c.Writes {
					Equal(t, slices.Contains(c.Paths, file), true, "whether the paths have "+file)
				}
			}
			observe(t, source.Observation{Source: source.ClaudeHook, Session: "s", Steps: []source.Step{s}})
		}
	})
}
