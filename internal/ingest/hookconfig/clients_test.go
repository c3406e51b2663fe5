package hookconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func agentNamed(name string) Agent {
	return Agents()[slices.Index(source.ClientNames(), name)]
}

// change saves an edit of a file as a client reads it, and returns the file's text, or "gone".
func change(t *testing.T, a Agent, path string, edit func(Settings)) string {
	settings := Must(a.Load(path))
	edit(settings)
	OK(t, settings.Edit().Save())
	text, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return "gone"
	}
	return string(text)
}

func TestAFileThatOnlyDeedlogUsedGoesWithItsHooks(t *testing.T) {
	for _, name := range []string{source.Copilot, source.OpenCode, source.Cursor} {
		a, path := agentNamed(name), filepath.Join(t.TempDir(), "a/b/deedlog")
		first := change(t, a, path, func(s Settings) { OK(t, s.Install(a, command(a))) })
		Equal(t, change(t, a, path, func(s Settings) { OK(t, s.Install(a, command(a))) }), first, "the file after a second install")
		settings := Must(a.Load(path))
		Equal(t, settings.Flaw(a), "", "the flaw")
		Equal(t, len(settings.Installed(a)), len(a.Events), "the number of hooks")
		for _, hook := range settings.Installed(a) {
			Equal(t, hook.Current && slices.Equal(hook.Argv, command(a)), true, "whether the hook for "+hook.Event+" is read back")
		}
		Equal(t, change(t, a, path, func(s Settings) { s.Uninstall(a) }), "gone", "the file of "+name)
	}
}

func TestCommentsInGeminisSettingsStay(t *testing.T) {
	a := agentNamed(source.Gemini)
	for _, before := range []string{
		"// mine\n{\n  // which\n  \"model\": {\"name\": \"pro\"} // why\n}\n",
		"{ /* nothing yet */ }",
		"{\"hooks\": {\"BeforeTool\": [\n  // off for now\n]}}",
	} {
		path := filepath.Join(t.TempDir(), "settings.json")
		OK(t, os.WriteFile(path, []byte(before), 0o600))
		change(t, a, path, func(s Settings) { OK(t, s.Install(a, command(a))) })
		Equal(t, len(Must(a.Load(path)).Installed(a)), len(a.Events), "the number of hooks in "+before)
		Equal(t, change(t, a, path, func(s Settings) { s.Uninstall(a) }), before, "the file at the end")
	}
	path := filepath.Join(t.TempDir(), "settings.json")
	OK(t, os.WriteFile(path, []byte(`{"a": [1,] /* b */}`), 0o600))
	_, err := a.Load(path)
	Refused(t, err, "trailing comma")
}

func TestAnotherPluginIsNotWrittenOver(t *testing.T) {
	a, path := agentNamed(source.OpenCode), filepath.Join(t.TempDir(), "deedlog.js")
	OK(t, os.WriteFile(path, []byte("const settings = {};\n"), 0o600))
	plugin := Must(a.Load(path))
	Equal(t, plugin.HasOurs(a), false, "whether it is taken for deedlog's")
	Refused(t, plugin.Install(a, command(a)), "would be lost")
}

func TestManagedSettingsOfOpenCodeKeepTheirOtherPlugins(t *testing.T) {
	const before = "{\n  // ours\n  \"plugin\": [\"audit\"]\n}\n"
	folder := filepath.Join(t.TempDir(), "Application Support")
	OK(t, os.Mkdir(folder, 0o700))
	OK(t, os.WriteFile(filepath.Join(folder, "opencode.json"), []byte(before), 0o600))
	list := Must(LoadPluginList(filepath.Join(folder, "deedlog.js")))
	OK(t, list.Add())
	OK(t, list.Add())
	Equal(t, strings.Count(string(list.Edit().after), "Application%20Support/deedlog.js"), 1, "how often it is listed")
	list.Drop()
	Equal(t, string(list.Edit().after), before, "the file at the end")
}

// No test runs Cursor, or any client on Windows. So this one runs their gates as they would.
func TestEachGateAnswersForAMissingProgram(t *testing.T) {
	pwsh := Tool(t, "pwsh")
	for _, c := range []struct {
		client  string
		windows bool
		code    int
		answer  string
	}{
		{source.Cursor, false, 2, `"permission":"deny"`},
		{source.Copilot, true, 0, `"permissionDecision":"deny"`},
		{source.Gemini, true, 0, `"decision":"deny"`},
	} {
		a := agentNamed(c.client)
		a.Windows = c.windows
		line := a.handlerFor(a.GateEvent, command(a)).commandOn(c.windows)
		cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
		if c.windows {
			cmd = exec.CommandContext(t.Context(), pwsh, "-NoProfile", "-Command", line)
		}
		cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin", "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"}
		out, _ := cmd.Output() // its code is compared
		Equal(t, cmd.ProcessState.ExitCode(), c.code, "the exit code for "+c.client)
		Has(t, string(out), c.answer)
	}
}
