package hookconfig

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
)

// A client that finds one setting of the wrong type skips the whole file, hooks and all,
// and in a script says nothing of it.

// Flaw says why the client would skip the file, or "".
func (f *File) Flaw(a Agent) string {
	settings := source.As[table](f.doc.Pack())
	if a.Name == Codex {
		return codexFlaw(settings)
	}
	return claudeFlaw(settings)
}

// IsRecoded reports whether the file has a byte order mark or is in UTF-16, which Codex does not read.
func (f *File) IsRecoded() bool { return f.recoded }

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
	if mode, isSet := lookUp(settings, "permissions", "defaultMode").(string); isSet && !slices.Contains(permissionModes, mode) {
		return "its permissions.defaultMode is none of " + strings.Join(permissionModes, ", ")
	}
	return hooksFlaw(settings, func(event string, handler table) string {
		if typeOf(handler["type"]) != "a string" {
			return "one of its hooks for " + event + " has no type"
		}
		return ""
	})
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

// hooksFlaw checks the shape that both clients share, and each handler with a function.
func hooksFlaw(settings table, check func(event string, handler table) string) string {
	events, _ := settings["hooks"].(table)
	for event, value := range events {
		groups, isList := value.([]any)
		if !isList {
			return "its hooks for " + event + " are not a list"
		}
		for _, group := range groups {
			handlers, isList := lookUp(group, "hooks").([]any)
			if !isList {
				return "one of its entries for " + event + ` has no list "hooks"`
			}
			if matcher := lookUp(group, "matcher"); matcher != nil && typeOf(matcher) != "a string" {
				return "one of its matchers for " + event + " is not a string"
			}
			for _, handler := range handlers {
				members, _ := handler.(table)
				if flaw := check(event, members); flaw != "" {
					return flaw
				}
			}
		}
	}
	return ""
}

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return "a string"
	case bool:
		return "true or false"
	case float64:
		return "a number"
	case []any:
		return "a list"
	case table:
		return "an object"
	}
	return "null"
}
