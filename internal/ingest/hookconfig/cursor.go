package hookconfig

import "time"

// All of this is from Cursor's documentation. No test runs Cursor.
func cursorDialect() dialect {
	return dialect{
		// Its events for shells, files and MCP repeat those for every tool.
		Events: []string{
			"sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure",
			"subagentStart", "subagentStop", "preCompact", "stop", "sessionEnd",
		},
		GateEvent:   "preToolUse",
		Scopes:      []string{User, Project, Managed},
		FirstUse:    "Cursor runs a project's hooks only in a workspace that you have trusted. These hooks have not been tested with Cursor",
		programs:    []string{"cursor", "cursor-agent"},
		folder:      usualFolder,
		userFile:    "hooks.json",
		projectFile: ".cursor/hooks.json",
		managedPath: cursorManagedPath,
		filesOf:     onlyItsOwn,
		commands: &commandDialect{
			isFlat:         true,
			defaultTimeout: time.Minute,
			timeoutUnit:    time.Second,
			takesComments:  never,
			flaw:           cursorFlaw,
			adjust:         func(h *handler, use handlerUse) { h.FailClosed = use.gates },
			blocking:       func(bool) Blocking { return ByBoth },
			denial:         cursorDenial,
			gate:           answeringGate,
			where:          "~/.cursor/hooks.json or from the file that its settings show",
		},
	}
}

func cursorManagedPath(system string) string {
	switch system {
	case "darwin":
		return "/Library/Application Support/Cursor/hooks.json"
	case "windows":
		return `C:\ProgramData\Cursor\hooks.json`
	}
	return "/etc/cursor/hooks.json"
}

func cursorDenial(reason string) table {
	return table{"permission": "deny", "user_message": reason, "agent_message": reason}
}

func cursorFlaw(settings table) string {
	if settings["version"] == nil {
		return `it has no "version"`
	}
	return flatFlaw(settings)
}
