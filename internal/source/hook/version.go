package hook

import (
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// NoteVersion puts the client's version on a session's start and on a prompt, if the hook's environment has it.
func NoteVersion(o source.Observation, getenv func(string) string) {
	step := &o.Steps[0]
	if o.Start == "" && step.Kind != record.Prompt {
		return
	}
	switch o.Source {
	case source.ClaudeHook:
		step.SetVersion(claudeVersion(o.Session, getenv))
	case source.CopilotHook:
		step.SetVersion(source.Text(getenv("COPILOT_CLI_BINARY_VERSION")))
	}
}

// claudeVersion reads what newer versions tell, as in AI_AGENT=claude-code_2-1-328_harness.
func claudeVersion(session string, getenv func(string) string) source.Text {
	// A client that another has started inherits the variables of that one, which then name another session.
	if getenv("CLAUDE_CODE_SESSION_ID") != session {
		return ""
	}
	parts := strings.Split(getenv("AI_AGENT"), "_")
	if len(parts) != 3 || parts[0] != "claude-code" {
		return ""
	}
	return source.Text(strings.Replace(parts[1], "-", ".", 2))
}
