package hookconfig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func command(a Agent, flags ...string) []string {
	return append([]string{"/opt/my tools/deedlog", "hook", a.Name, "--dir", `/home/o'neil/$HOME; "x"`}, flags...)
}

func edit(t *testing.T, path string, change func(*File)) string {
	f := Must(Load(path))
	change(f)
	OK(t, f.Edit().Save())
	return string(Must(os.ReadFile(path)))
}

func agentsWithCommands() []Agent {
	return slices.DeleteFunc(Agents(), func(a Agent) bool { return a.commands == nil })
}

func TestUninstallingUndoesInstallingToTheByte(t *testing.T) {
	const other = `{"type": "command", "command": "deedlog hook claude && say 'deedlog hook codex'"}`
	for _, a := range agentsWithCommands() {
		for _, before := range []string{
			"{}\n",
			`{"z":1.0,"a":"\u00e9 \ud83d <&>","big":12345678901234567890}`,
			"{\r\n\t\"env\": {},\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [ {\"hooks\": [" + other + "]} , 5 ],\r\n\t\t\"Later\": []\r\n\t} ,\r\n\t\"z\": null\r\n}\r\n",
		} {
			path := filepath.Join(t.TempDir(), "settings.json")
			OK(t, os.WriteFile(path, []byte(before), 0o600))
			install := func(flags ...string) string {
				return edit(t, path, func(f *File) { OK(t, f.Install(a, command(a, flags...))) })
			}
			first := install()
			Equal(t, jsontext.Value(first).IsValid(jsontext.AllowInvalidUTF8(true)), true, "valid JSON")
			Equal(t, strings.Contains(before, "\r") && strings.Count(first, "\n") != strings.Count(first, "\r\n"), false, "mixed line ends")
			Equal(t, install(), first, "the file after a second install")
			install("--fail-open")
			hooks := slices.DeleteFunc(Must(Load(path)).Installed(a), func(i Installed) bool { return i.Form == Compound })
			Equal(t, len(hooks) == len(a.Events) && slices.Equal(hooks[0].Argv, command(a, "--fail-open")), true, "the hooks are replaced")
			Equal(t, slices.Contains(a.Events, "WorktreeCreate"), false, "a hook that would replace git")
			for range 2 {
				Equal(t, edit(t, path, func(f *File) { f.Uninstall(a) }), before, "the file at the end")
			}
		}
	}
}

func TestAHandWrittenHookIsTakenFromItsGroup(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings.json")
	OK(t, os.WriteFile(path, []byte(`{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"lint"} ,{"command":"deedlog hook claude"}]}]}}`), 0o600))
	Equal(t, Must(Load(path)).Installed(Agents()[0])[0].Partial, true, "it sees only some calls")
	Equal(t, edit(t, path, func(f *File) { f.Uninstall(Agents()[0]) }), `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"lint"}]}]}}`, "the file")
}

func TestALinkAndItsModeAreKept(t *testing.T) {
	dir, a := t.TempDir(), Agents()[0]
	link, target := filepath.Join(dir, "settings.json"), filepath.Join(dir, "dotfile")
	OK(t, os.WriteFile(target, []byte("\ufeff \n"), 0o640))
	OK(t, os.Symlink(target, link))
	edit(t, link, func(f *File) { OK(t, f.Install(a, command(a))) })
	Equal(t, len(Must(Load(target)).Installed(a)) == len(a.Events) && Must(os.Stat(target)).Mode() == 0o640, true, "the target has the hooks and its mode")
}

func TestSettingsThatTheClientWouldNotLoadAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1\n\"b\": 2}": "line 3", `{"a":1,}`: "trailing comma", "// mine\n{}": "comment", "[]": "not a JSON object",
		`{"hooks":{},"hooks":{}}`: "duplicate key", `{"hooks":[]}`: "not an object", `{"hooks":{"Stop":{}}}`: "not a list",
	} {
		path := filepath.Join(t.TempDir(), "settings.json")
		OK(t, os.WriteFile(path, []byte(text), 0o600))
		f, err := Load(path)
		if err == nil {
			err = f.Install(Agents()[0], command(Agents()[0]))
		}
		Refused(t, err, want)
	}
}

func TestWhoseCommandItIs(t *testing.T) {
	for command, want := range map[string]Form{
		"deedlog hook claude":                            Plain,
		`'/a b/deedlog' --dir 'x;$y' hook claude`:        Plain,
		"/bin/dl hook claude --tenant t --timeout 25s":   Plain,
		"~/bin/deedlog hook claude":                      Expanded,
		`deedlog hook claude --dir "$HOME/l" >>log 2>&1`: Expanded,
		"DEEDLOG_DIR=/x/deedlog deedlog hook claude":     Expanded,
		"deedlog hook claude --dir x ;say done":          Compound,
		"deedlog hook claude; say done":                  Compound,
		"deedlog hook claude\nsay done":                  Compound,
		"deedlog hook claude --fail-open&&say done":      Compound,
		"nice deedlog hook claude":                       Compound,
		"deedlog hook claude --dir /l~1":                 Plain,
		`deedlog hook claude --dir "$(pwd)"`:             Compound,
		"other hook claude --tenant t --timeout 5s":      absent,
		"deedlog hook codex":                             absent,
		"other hook claude":                              absent,
		"say 'deedlog hook claude'":                      absent,
	} {
		_, form := handler{Command: command}.parse(Agents()[0])
		Equal(t, form, want, "the form of "+command)
	}
	_, form := handler{Command: "/a=b/deedlog", Args: []string{"hook", "claude", "--dir", "l;"}}.parse(Agents()[0])
	Equal(t, form, Plain, "the form of one that no shell reads")
}
