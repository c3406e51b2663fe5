package hookconfig

import (
	"bytes"
	"path/filepath"
	"slices"
	"time"
)

// Copilot CLI reads every file in its folders of hooks, so deedlog has one of its own there.
const copilotFile = "deedlog.json"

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
		localFile:   ".github/copilot/settings.local.json",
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
	case Local:
		return p.Path
	}
	return ""
}

// CopilotTurnsHooksOff returns the settings that switch off all of Copilot CLI's hooks but the managed ones, or "".
func CopilotTurnsHooksOff(a Agent) (path string) {
	for _, scope := range []string{User, Project, Local} {
		hooks, err := a.Path(scope)
		if err != nil {
			continue
		}
		settings, err := load(Place{scope, hooks}.generalCopilotSettings(), withCommentsAndCommas)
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

func adjustForCopilot(h *handler, use handlerUse) {
	if use.windows {
		h.PowerShell = h.Command
	} else {
		h.Bash = h.Command
	}
	h.TimeoutSec = h.Timeout
	h.Command, h.Timeout = "", 0
}
