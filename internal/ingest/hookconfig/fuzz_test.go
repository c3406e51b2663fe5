package hookconfig

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
)

func FuzzSettings(f *testing.F) {
	argv := []string{"/a b/deedlog", "hook", "", "--timeout", "25s"}
	fuzzing.JSON(f, []string{
		"", "{\r\n\t\"model\": \"m\", \"env\": {\"A\": \"1\"}\r\n}", "{/* a */}", `{"a":` + strings.Repeat("[", 10_001),
		`{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"lint"},{"type":"command","command":"A=1 ~/deedlog hook claude 2>&1","timeout":5}]}],` +
			`"Stop":[{"hooks":[{"type":"command","command":"x && deedlog hook codex"},{"type":"command","command":"deedlog","args":["hook","claude"]}]}]}}`,
	}, func(t *testing.T, text []byte) {
		for _, agent := range agentsWithCommands() {
			argv[2] = agent.Name
			file := &File{stored: stored{before: text}}
			if file.parse(strictJSON) != nil || file.Install(agent, argv) != nil {
				continue
			}
			saved := &File{stored: stored{before: file.doc.Pack()}}
			OK(t, saved.parse(strictJSON))
			for _, event := range agent.Events {
				Equal(t, slices.ContainsFunc(saved.Installed(agent), func(i Installed) bool { return i.Event == event && !i.Partial && slices.Equal(i.Argv, argv) }), true, "it has a hook for "+event)
			}
			OK(t, saved.Install(agent, argv))
			Equal(t, string(saved.doc.Pack()), string(saved.before), "the file after a second install")

			if agent.Name == source.Claude {
				_ = saved.SendLogsWithHelper(agent, "http://127.0.0.1:4318", []string{"deedlog", "token", "header", "--tenant", "t"}) // "env" may be no object
			}
			saved.Flaw(agent)
			saved.Uninstall(agent)
			left := &File{stored: stored{before: saved.doc.Pack()}}
			OK(t, left.parse(strictJSON))
			Equal(t, slices.ContainsFunc(left.Installed(agent), func(i Installed) bool { return i.Form != Compound }), false, "a hook is left")
			after := source.As[map[string]jsontext.Value](left.before)
			for name, value := range source.As[map[string]jsontext.Value](file.before) {
				if name != "hooks" && name != "env" && name != headersHelper {
					Equal(t, string(after[name]), string(value), "the setting "+name)
				}
			}
		}
	})
}

func FuzzTOML(f *testing.F) {
	for _, seed := range []string{"", "a = 1", "[features] # mine\r\nb = true\r\n", "features.b = true\n", "a = '''\n[features]\n'''\n", "features = {}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		values, err := parseTOML(text)
		file := &TOML{text: text, values: values}
		if err != nil || strings.Contains(text, tomlMark) || file.PinHooks() != nil {
			return
		}
		on, _ := (&TOML{values: Must(parseTOML(file.text))}).HooksFeature()
		Equal(t, on, true, "the feature")
		file.DropOurs()
		Equal(t, strings.TrimRight(file.text, "\r\n"), strings.TrimRight(text, "\r\n"), "the text at the end")
	})
}
