package hookconfig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/source"
)

// underCopilot is set by Copilot CLI, which runs Claude Code's hooks.
const underCopilot = "COPILOT_CLI"

func claudeDialect() dialect {
	ownEvents := []string{"PostToolUseFailure", "PermissionDenied", "StopFailure", "ConfigChange"}
	return dialect{
		Events:      slices.Concat(commonEvents, ownEvents),
		GateEvent:   preToolUse,
		Scopes:      []string{User, Project, Local, Managed},
		FirstUse:    "Claude Code runs hooks once it is restarted, in folders that you have trusted",
		MergesFiles: true,
		programs:    []string{"claude"},
		folder:      usualFolder,
		userFile:    "settings.json",
		projectFile: ".claude/settings.json",
		localFile:   claudeLocalFile,
		managedPath: claudeManagedPath,
		filesOf:     claudeFiles,
		commands: &commandDialect{
			defaultTimeout:   10 * time.Minute,
			timeoutUnit:      time.Second,
			takesComments:    never,
			flaw:             claudeFlaw,
			adjust:           adjustForClaude,
			blocking:         claudeBlocking,
			denial:           permissionDenial, // as Copilot CLI takes it
			gate:             claudeGate,
			powerShellDenial: nestedPowerShellDenial,
			where:            "~/.claude/settings.json or from the file that /hooks shows",
		},
	}
}

const claudeLocalFile = ".claude/settings.local.json"

func claudeManagedPath(system string) string {
	switch system {
	case "darwin":
		return "/Library/Application Support/ClaudeCode/managed-settings.json"
	case "windows":
		return `C:\Program Files\ClaudeCode\managed-settings.json`
	}
	return "/etc/claude-code/managed-settings.json"
}

func claudeFiles(p Place) []string {
	switch p.Scope {
	case Managed:
		dropIns, _ := filepath.Glob(strings.TrimSuffix(p.Path, ".json") + ".d/*.json") // the pattern is well formed
		return append([]string{p.Path}, dropIns...)
	case Local:
		folders := foldersAbove()
		repositoryRoot := folders[:min(len(folders), 1)]
		return p.withCopiesIn(repositoryRoot, claudeLocalFile)
	}
	return []string{p.Path}
}

func adjustForClaude(h *handler, use handlerUse) {
	if use.windows {
		h.Shell = "powershell"
	}
	if use.gates {
		h.OnFailure = "block" // if even the shell fails; older versions ignore it
	}
}

func claudeBlocking(bool) Blocking {
	if os.Getenv(underCopilot) != "" {
		return ByBoth
	}
	return ByExitCode
}

func claudeGate(deny string) (start, answer string) {
	// The hook has printed its own denial if its code is 2.
	return "code=1", `test -n "$` + underCopilot + `" && test $code != 2 && ` + deny
}

// ClaudeState returns the file in which Claude Code keeps its own state. Its "env" counts like that of settings.
func ClaudeState() (*File, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	claude, _ := source.Named(source.Claude)
	return Load(filepath.Join(cmp.Or(os.Getenv(claude.HomeVariable), home), ".claude.json"))
}

// claudeTypes has the types of the settings that people edit. Claude Code checks many more.
var claudeTypes = []struct{ want, names string }{
	{"a string", "model apiKeyHelper otelHeadersHelper outputStyle language agent plansDirectory minimumVersion"},
	{"true or false", "disableAllHooks includeCoAuthoredBy includeGitInstructions enableAllProjectMcpServers alwaysThinkingEnabled " +
		"spinnerTipsEnabled fastMode autoMemoryEnabled skipDangerousModePermissionPrompt sandbox.enabled"},
	{"a number", "cleanupPeriodDays"},
	{"a list", "permissions.allow permissions.deny permissions.ask permissions.additionalDirectories " +
		"enabledMcpjsonServers disabledMcpjsonServers availableModels"},
	{"an object", "env permissions statusLine enabledPlugins sandbox"},
}

var permissionModes = []string{"acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan"}

func claudeFlaw(settings table) string {
	for _, types := range claudeTypes {
		for _, name := range strings.Fields(types.names) {
			keys := strings.Split(name, ".")
			parent, _ := lookUp(settings, keys[:len(keys)-1]...).(table)
			if value, isSet := parent[keys[len(keys)-1]]; isSet && typeOf(value) != types.want {
				return fmt.Sprintf("its %s is not %s", name, types.want)
			}
		}
	}
	if days, isSet := settings["cleanupPeriodDays"].(float64); isSet && days < 1 {
		return "its cleanupPeriodDays is less than 1"
	}
	mode, isSet := lookUp(settings, "permissions", "defaultMode").(string)
	if isSet && !slices.Contains(permissionModes, mode) {
		return "its permissions.defaultMode is none of " + strings.Join(permissionModes, ", ")
	}
	return hooksFlaw(settings, func(event string, handler table) string {
		if typeOf(handler["type"]) != "a string" {
			return "one of its hooks for " + event + " has no type"
		}
		return ""
	})
}
