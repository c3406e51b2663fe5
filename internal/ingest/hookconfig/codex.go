package hookconfig

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"
)

// underPowerShell is set by a gate that PowerShell has started.
const underPowerShell = "DEEDLOG_UNDER_POWERSHELL"

// briefSeconds is the most that Codex allows a hook on one of briefEvents.
const briefSeconds = 3

var briefEvents = []string{"SessionEnd", "Interrupt"}

func codexDialect() dialect {
	return dialect{
		Events:      slices.Concat(commonEvents, []string{"Interrupt"}),
		Scopes:      []string{User, Project, Managed},
		FirstUse:    "Codex skips a hook that is not managed until you trust it in /hooks, and again after each change",
		GateEvent:   preToolUse,
		programs:    []string{"codex"},
		folder:      usualFolder,
		userFile:    "hooks.json",
		projectFile: codexProjectFile,
		managedPath: codexManagedPath,
		filesOf:     codexFiles,
		tomlBeside:  func(p Place) []string { return []string{p.ConfigPath(), p.ManagedConfigPath(), p.RequirementsPath()} },
		commands: &commandDialect{
			defaultTimeout:   10 * time.Minute,
			timeoutUnit:      time.Second,
			takesComments:    never,
			flaw:             codexFlaw,
			adjust:           adjustForCodex,
			blocking:         codexBlocking,
			denial:           codexDenial,
			gate:             codexGate,
			powerShellDenial: nestedPowerShellDenial,
			where:            "~/.codex/hooks.json or from the file that /hooks shows",
		},
	}
}

const codexProjectFile = ".codex/hooks.json"

func codexManagedPath(system string) string {
	if system == "windows" {
		return `C:\ProgramData\OpenAI\Codex\hooks.json`
	}
	return "/etc/codex/hooks.json"
}

func codexFiles(p Place) []string {
	if p.Scope == Project {
		return p.withCopiesIn(foldersAbove(), codexProjectFile)
	}
	return []string{p.Path}
}

func adjustForCodex(h *handler, use handlerUse) {
	if slices.Contains(briefEvents, use.event) {
		h.Timeout = briefSeconds
	}
}

func codexBlocking(windows bool) Blocking {
	if windows || os.Getenv(underPowerShell) != "" || strings.HasPrefix(parentName(), "pwsh") {
		return ByDenial
	}
	return ByExitCode
}

func codexDenial(reason string) table {
	decision := permissionDenial(reason)
	decision["hookEventName"] = preToolUse
	return table{"hookSpecificOutput": decision}
}

func codexGate(deny string) (start, answer string) {
	start = `unset ` + underPowerShell + `; test $0 = deedlog-gateTrue && export ` + underPowerShell + `=1`
	answer = `test -n "$` + underPowerShell + `" && ` + deny + ` && exit`
	return start, answer
}

func codexFlaw(settings table) string {
	for name := range settings {
		if name != "hooks" && name != "description" {
			return fmt.Sprintf("it has %q, and may have only hooks and a description", name)
		}
	}
	return hooksFlaw(settings, func(event string, handler table) string {
		hookType, _ := handler["type"].(string)
		if !slices.Contains([]string{"command", "mcp_tool", "prompt", "agent"}, hookType) {
			return "one of its hooks for " + event + " has no type that Codex knows"
		}
		seconds, isNumber := handler["timeout"].(float64)
		if handler["timeout"] != nil && (!isNumber || seconds < 0 || seconds != math.Trunc(seconds)) {
			return "the timeout of one of its hooks for " + event + " is not a whole number"
		}
		return ""
	})
}
