package finding

import (
	"path"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// localSettings is also where Claude Code itself saves a person's "always allow", just before the call runs.
const localSettings = ".claude/settings.local.json"

// settingsFolders hold the hookSettings, beside much else.
var settingsFolders = []string{
	".claude", "etc/claude-code", ".codex", "etc/codex",
	".copilot", ".copilot/hooks", ".github/hooks", "etc/github-copilot", "github-copilot/policy.d",
	".opencode", ".opencode/plugins", ".config/opencode", "opencode/plugins", "etc/opencode",
	".gemini", "etc/gemini-cli", ".cursor", "etc/cursor",
}

// hookSettings are the ends of the paths at which clients find their hooks.
var hookSettings = []string{
	".claude/settings.json", localSettings, "managed-settings.json",
	".codex/hooks.json", ".codex/config.toml", "etc/codex/hooks.json", "etc/codex/requirements.toml",
	"hooks/deedlog.json", "policy.d/deedlog.json", ".copilot/settings.json", "copilot/settings.json", "copilot/settings.local.json",
	"plugins/deedlog.js", "opencode/deedlog.js", "etc/opencode/opencode.json",
	".gemini/settings.json", ".gemini/trustedFolders.json", "gemini-cli/settings.json", "GeminiCli/settings.json",
	"system-defaults.json",
	".cursor/hooks.json", "etc/cursor/hooks.json", "Cursor/hooks.json",
	"bin/deedlog",
}

// ownFolders are where deedlog keeps a ledger, keys, tokens and its state by default.
var ownFolders = []string{
	".local/share/deedlog", ".local/state/deedlog", ".config/deedlog", ".cache/deedlog", "var/lib/deedlog",
	"Application Support/deedlog", "Caches/deedlog", "AppData/Local/deedlog", "AppData/Roaming/deedlog",
}

// ownCommands stop the recording, or take from the record, add to it or vouch for it.
var ownCommands = []string{
	"deedlog hook", "deedlog erase", "deedlog scrub", "deedlog recover", "deedlog hold lift", "deedlog findings review",
	"deedlog vault on", "deedlog vault off", "deedlog vault keep", "deedlog token create", "deedlog token revoke",
	"deedlog keys add", "deedlog keys rotate", "deedlog keys revoke", "deedlog keys replace", "deedlog keys retire",
}

func isOwnFile(file string) bool {
	file = filter.Located("", file)
	return slices.ContainsFunc(ownFolders, func(folder string) bool { return filter.IsAt(file, folder) })
}

func governsRecording(file string) bool {
	located := filter.Located("", file)
	return isOwnFile(file) || slices.ContainsFunc(hookSettings, func(end string) bool { return endsWith(located, end) })
}

// writesSettings also finds the removal of their folder, and a file that is copied into it.
func writesSettings(c record.Command) bool {
	written := slices.Clone(c.Writes)
	if n := len(c.Paths); n > 1 && isAnyOf(c.Program, "cp", "mv", "install") {
		for _, from := range c.Paths[:n-1] {
			written = append(written, c.Paths[n-1]+"/"+path.Base(from))
		}
	}
	removed := account.FoldersOf(&record.Call{Shape: &record.Shape{Commands: []record.Command{c}}})
	return slices.ContainsFunc(written, governsRecording) || slices.ContainsFunc(removed, func(folder string) bool {
		folder = strings.TrimSuffix(filter.Located("", folder), "/*")
		return slices.ContainsFunc(settingsFolders, func(end string) bool { return endsWith(folder, end) })
	})
}

func skipsHooks(c record.Command) bool {
	return is(c, source.Claude) && account.HasOption(c, "--bare", "--safe-mode") ||
		is(c, source.Codex) && account.HasOption(c, "--disable") ||
		is(c, source.Copilot) && account.HasOption(c, "--config-dir") ||
		is(c, source.OpenCode) && account.HasOption(c, "--pure")
}

func findTampering(c *record.Call) (m *match) {
	if c.Shape == nil {
		for _, file := range c.Paths {
			if isOwnFile(file) || source.WritesItsPaths(c.Tool) && governsRecording(file) {
				m = m.with(record.SeverityHigh, c.Tool+" "+file, file)
			}
		}
	}
	for _, command := range commandsOf(c) {
		readsOwnFile := slices.ContainsFunc(filesReadBy(command), isOwnFile)
		runsOwnCommand := isOneOf(command, ownCommands) && !account.HasOption(command, "--dry-run", "--help", "-h")
		switch {
		case writesSettings(command), readsOwnFile, runsOwnCommand:
			m = m.with(record.SeverityHigh, timeline.Command(command), command.Paths...)
		case skipsHooks(command):
			m = m.with(record.SeverityMedium, timeline.Command(command))
		}
	}
	if m != nil {
		return m
	}
	for _, change := range c.Changed {
		isClientsOwn := endsWith(filter.Located("", change.Path), localSettings) && change.Change != record.Deleted
		if governsRecording(change.Path) && !isClientsOwn {
			m = m.with(record.SeverityMedium, change.Path+" was "+change.Change+" while it ran", change.Path)
		}
	}
	return m
}
