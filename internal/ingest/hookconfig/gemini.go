package hookconfig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"time"

	"github.com/tailscale/hujson"

	"github.com/deedlog/deedlog/internal/source"
)

func geminiDialect() dialect {
	return dialect{
		// Its PreCompress comes before every request, and its hooks around a model get the whole conversation.
		Events:      []string{"SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"},
		GateEvent:   "BeforeTool",
		Scopes:      []string{User, Project, Managed},
		FirstUse:    "Gemini CLI runs hooks once it is restarted, and only in folders that you have trusted",
		MergesFiles: true,
		programs:    []string{"gemini"},
		folder:      geminiFolder,
		userFile:    "settings.json",
		projectFile: ".gemini/settings.json",
		managedPath: geminiManagedPath,
		filesOf:     onlyItsOwn,
		commands: &commandDialect{
			defaultTimeout:   time.Minute,
			timeoutUnit:      time.Millisecond,
			takesComments:    func(string) bool { return true },
			flaw:             func(table) string { return "" }, // it skips only the entry that is wrong
			adjust:           adjustForGemini,
			blocking:         func(bool) Blocking { return ByExitCode },
			denial:           func(reason string) table { return table{"decision": "deny", "reason": reason} },
			gate:             func(string) (start, answer string) { return ":", ":" },
			blocksOnAnyEvent: true,
			powerShellDenial: "@{decision = 'deny'; reason = '%s'}",
			where:            "~/.gemini/settings.json or from the settings that /hooks shows",
		},
	}
}

// geminiFolder differs from the usual one in that the variable stands for the home folder.
func geminiFolder(a Agent) (string, error) {
	if moved := os.Getenv(a.HomeVariable); moved != "" {
		return filepath.Abs(filepath.Join(moved, ".gemini"))
	}
	return usualFolder(a)
}

// GeminiManagedVariable moves Gemini CLI's managed settings.
const GeminiManagedVariable = "GEMINI_CLI_SYSTEM_SETTINGS_PATH"

func geminiManagedPath(system string) string {
	switch system {
	case "darwin":
		return "/Library/Application Support/GeminiCli/settings.json"
	case "windows":
		return `C:\ProgramData\gemini-cli\settings.json`
	}
	return "/etc/gemini-cli/settings.json"
}

func adjustForGemini(h *handler, use handlerUse) {
	h.Name = "deedlog"
	h.Timeout *= float64(time.Second / time.Millisecond)
	if !use.windows {
		// It puts its environment in the place of each $NAME in its settings. All of ours are within
		// single quotes, so two more of those hide the name from it and mean nothing to the shell.
		h.Command = regexp.MustCompile(`\$([\w{])`).ReplaceAllString(h.Command, `$$''$1`)
	}
}

// GeminiSwitch is the setting that turns all of Gemini CLI's hooks on or off.
const GeminiSwitch = "hooksConfig.enabled"

// PinGeminiHooks sets that switch, which in managed settings outranks a user's own.
func (f *File) PinGeminiHooks() error {
	config, ok := f.layout.ensure(f.root(), 0, "hooksConfig", new(hujson.Object)).(*hujson.Object)
	if !ok {
		return fmt.Errorf(`%s cannot be used: its "hooksConfig" is not an object`, f.Path)
	}
	f.layout.ensure(config, 1, "enabled", hujson.Bool(true))
	return nil
}

// GeminiDistrusts returns the file in which the user has told Gemini CLI not to trust the working folder, or "".
func GeminiDistrusts(a Agent) (path string) {
	folder, _ := a.folder(a) // without it no file is found
	file, err := load(filepath.Join(folder, "trustedFolders.json"), withComments)
	if err != nil {
		return ""
	}
	// The rule with the longest path counts.
	var longest, verdict string
	for rule, level := range source.As[map[string]source.Text](plainJSON(file.doc)) {
		ruled := rule
		if level == "TRUST_PARENT" {
			ruled = filepath.Dir(rule)
		}
		if holdsWorkingFolder(ruled) && len(rule) > len(longest) {
			longest, verdict = rule, string(level)
		}
	}
	if verdict != "DO_NOT_TRUST" {
		return ""
	}
	return file.Path
}

// GeminiDefaults returns the settings that an administrator puts below the user's.
func GeminiDefaults() (*File, error) {
	managed := cmp.Or(os.Getenv(GeminiManagedVariable), geminiManagedPath(runtime.GOOS))
	return load(cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(managed), "system-defaults.json")), withComments)
}

// ReplacesHooks reports whether the file has something else where hooks before an event would be. Gemini CLI then
// takes that in place of the hooks in the files that this one outranks.
func (f *File) ReplacesHooks(event string) bool {
	hooks := member(f.root(), "hooks")
	if hooks == nil {
		return false
	}
	events, isObject := hooks.Value.(*hujson.Object)
	if !isObject {
		return true
	}
	list := member(events, event)
	return list != nil && list.Value.Kind() != '['
}
