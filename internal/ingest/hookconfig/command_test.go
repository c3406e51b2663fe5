package hookconfig

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestEveryCommandIsReadBackAsItWasWritten(t *testing.T) {
	for _, a := range agentsWithCommands() {
		for _, a.Windows = range []bool{false, true} {
			argv := []string{`C:\o'neil’s tools\deedlog.exe`, "hook", a.Name, "--dir", "/a b/$x;`y\"z", "--server", "http://[::1]:1"}
			for _, event := range a.Events {
				h := a.handlerFor(event, argv)
				got, form := h.parse(a)
				Equal(t, form, Plain, "the form of "+h.commandOn(a.Windows))
				Equal(t, slices.Equal(got, argv), true, "the words of "+h.commandOn(a.Windows))
			}
		}
	}
}

func TestAReplacedHookKeepsItsPosition(t *testing.T) {
	path, codex := filepath.Join(t.TempDir(), "hooks.json"), Agents()[1]
	OK(t, os.WriteFile(path, []byte(`{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"deedlog hook codex"}]},{"hooks":[]}]}}`), 0o600))
	file := Must(Load(path))
	OK(t, file.Install(codex, command(codex)))
	gate := file.Installed(codex)[0]
	Equal(t, gate.Current, true, "whether the hook is current")
	Equal(t, gate.groupIndex, 0, "its position")
}

func TestTheHeadersHelperOnWindows(t *testing.T) {
	argv := []string{`C:\Program Files\deedlog.exe`, "token", "header", "--token-file", `C:\Users\O'Neil\t`}
	Equal(t, windowsCommand(argv), `C":\Program Files\deedlog.exe" token header --token-file C":\Users\O'Neil\t"`, "the command")
}
