package codex

import (
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func TestAScriptIsStraightOnlyIfItAwaitsEachCall(t *testing.T) {
	for script, want := range map[string]bool{
		`text(await tools.a({}));`:                         true,
		`await Promise.all([tools.a([1]), tools.b({})]);`:  true,
		`const o = {async f() { await tools.a({}) }};`:     false,
		`out: { break out; await tools.a({}); }`:           false,
		`await 1; tools.a({});`:                            false,
		`await tools.a({}); tools.b({});`:                  false,
		`await Promise.all([tools.a({})]); [tools.b({})];`: false,
		`await tools.a({}))); tools.b({});`:                false,
	} {
		s := source.NewStep(record.ToolCall, "exec")
		ReadCall(&s, []byte(script), false)
		Equal(t, s.Attrs[source.Straight] == true, want, "whether this is straight: "+script)
	}
}

func TestAScriptsCommandIsTheOneThatRuns(t *testing.T) {
	const computed = ""
	for arguments, want := range map[string]string{
		`{cmd: "a", workdir: "cmd", env: {cmd: 1, ...b}}`: "a",
		`{...defaults, cmd: "a"}`:                         "a",
		"{cmd: `a\r\nb\rc`}":                              "a\nb\nc",
		`{cmd: "a", ...more}`:                             computed,
		`{cmd: "a", "cmd": "b"}`:                          computed,
		`{cmd: "a", cmd}`:                                 computed,
		`{cmd: "a", [name]: "b"}`:                         computed,
	} {
		s := source.NewStep(record.ToolCall, "exec")
		inner := ReadCall(&s, []byte("await tools.exec_command("+arguments+`); f({cmd: "later"});`), false)
		Equal(t, string(inner[0].Content["command"]), want, "the command in "+arguments)
		Equal(t, inner[0].Attrs[source.Computed] == true, want == computed, "whether it is computed in "+arguments)
	}
}

func TestBadArgumentsAreLaidOnAScriptsOnlyCall(t *testing.T) {
	const output = `"Script failed\nScript error:\nfailed to parse function arguments: invalid type"`
	const call = `await tools.exec_command({cmd: "a"});`
	for script, want := range map[string]any{call: "Bash", call + call: nil, "for (;;) " + call: nil} {
		s := source.NewStep(record.ToolResult, "exec")
		ReadResult(&s, []byte(script), []byte(output))
		Equal(t, s.Attrs["tool"], want, "the tool that did not start in "+script)
	}
}

func TestAScriptThatDoesNotParseHasNotRun(t *testing.T) {
	for cause, want := range map[string]any{
		"SyntaxError: Octal escape sequences are not allowed in strict mode.": true,
		"SyntaxError: Unexpected end of JSON input":                           nil,
		"TypeError: a is not a function":                                      nil,
	} {
		s := source.NewStep(record.ToolResult, "exec")
		ReadResult(&s, []byte(`await tools.a({});`), []byte(`"Script failed\nScript error:\n`+cause+`"`))
		Equal(t, s.Attrs[source.NotRun], want, "whether it has not run after "+cause)
	}
}
