package hookconfig

import (
	"bytes"
	"path/filepath"
	"slices"
	"time"
)

// Copilot CLI reads every file in its folders of hooks, so deedlog has one of its own there.
const copilotFile = "deedlog.json"

const copilotLocalFile = ".github/copilot/settings.local.json"

func copilotDialect() dialect {
	return dialect{
		// Its permissionRequest comes even where nobody is asked, and names some tools in another way.
		Events: []string{
			"sessionStart", "userPromptSubmitted", "preToolUse", "postToolUse", "postToolUseFailure",
			"subagentStart", "subagentStop", "preCompact", "errorOccurred", "agentStop", "sessionEnd",
		},
		GateEvent:   "preToolUse",
		Scopes:      []string{User, Project, Local, Managed},
		FirstUse:    "Copilot CLI runs hooks once it is restarted, and a project's only in a folder that you have trusted",
		FailsClosed: true,
		programs:    []string{"copilot"},
		folder:      usualFolder,
		userFile:    "hooks/" + copilotFile,
		projectFile: ".github/hooks/" + copilotFile,
		localFile:   copilotLocalFile,
		managedPath: copilotManagedPath,
		filesOf:     copilotFiles,
		commands: &commandDialect{
			isFlat:           true,
			defaultTimeout:   30 * time.Second,
			timeoutUnit:      time.Second,
			takesComments:    isGeneral,
			flaw:             flatFlaw,
			adjust:           adjustForCopilot,
			blocking:         func(bool) Blocking { return ByBoth },
			denial:           permissionDenial,
			gate:             answeringGate,
			powerShellDenial: "@{permissionDecision = 'deny'; permissionDecisionReason = '%s'}",
			where:            "~/.copilot/hooks or from the file that /env shows",
		},
	}
}

func copilotManagedPath(system string) string {
	if system == "windows" {
		return `C:\ProgramData\GitHub\Copilot\policy.d\` + copilotFile
	}
	return "/etc/github-copilot/policy.d/" + copilotFile
}

// copilotFiles adds those of the user's own files that mention deedlog.
func copilotFiles(p Place) []string {
	if p.Scope == Local {
		return []string{p.Path}
	}
	others, _ := filepath.Glob(filepath.Join(filepath.Dir(p.Path), "*.json")) // a folder with a pattern in its name shows none
	others = append(others, p.generalCopilotSettings())
	others = slices.DeleteFunc(others, func(path string) bool {
		file, _ := readStored(path) // one that cannot be read mentions nothing
		return path == p.Path || !bytes.Contains(file.before, []byte("deedlog"))
	})
	return append(others, p.Path)
}

// generalCopilotSettings returns the file of a scope that has Copilot CLI's other settings, or "".
func (p Place) generalCopilotSettings() string {
	above := filepath.Dir(filepath.Dir(p.Path))
	switch p.Scope {
	case User:
		return filepath.Join(above, "settings.json")
	case Project:
		return filepath.Join(above, "copilot", "settings.json")
	}
	return ""
}

// CopilotTurnsHooksOff returns the repository's settings that switch off all of Copilot CLI's hooks but the managed ones, or "".
// It obeys those of Claude Code too. The same switch in the user's own settings does not reach a file of hooks.
func CopilotTurnsHooksOff() (path string) {
	files := []string{".claude/settings.json", claudeLocalFile, ".github/copilot/settings.json", copilotLocalFile}
	for _, file := range files {
		absolute, _ := filepath.Abs(atRoot(file)) // without a working folder no file is found
		settings, err := load(absolute, withComments)
		if err != nil {
			continue
		}
		switch isOff, isSet := settings.IsTrue("disableAllHooks"); {
		case isOff:
			path = settings.Path
		case isSet:
			path = ""
		}
	}
	return path
}

// CopilotDisablesSomeHooks returns the user's settings if they list single hooks that are off, or "". They name those by
// a hash that only Copilot CLI can make.
func CopilotDisablesSomeHooks(a Agent) (path string) {
	hooks, err := a.Path(User)
	if err != nil {
		return ""
	}
	settings, err := load(Place{User, hooks}.generalCopilotSettings(), withComments)
	if err != nil {
		return ""
	}
	if disabled, _ := settings.setting("disabledHooks").([]any); len(disabled) == 0 {
		return ""
	}
	return settings.Path
}

// CopilotTrusts reports whether Copilot CLI would run the hooks of the working folder's repository.
func CopilotTrusts(a Agent) bool {
	if EnvironmentOf().IsOn("COPILOT_ALLOW_ALL") {
		return true
	}
	folder, _ := a.folder(a) // without it no file is found
	state, err := load(filepath.Join(folder, "config.json"), withComments)
	if err != nil {
		return false
	}
	for _, name := range []string{"trustedFolders", "trusted_folders"} {
		trusted, _ := state.setting(name).([]any)
		for _, folder := range trusted {
			if path, isText := folder.(string); isText && holdsWorkingFolder(path) {
				return true
			}
		}
	}
	return false
}

func adjustForCopilot(h *handler, use handlerUse) {
	if use.windows {
		h.PowerShell = h.Command
	} else {
		h.Bash = h.Command
	}
	h.TimeoutSec = h.Timeout
	h.Command, h.Timeout = "", 0
}
