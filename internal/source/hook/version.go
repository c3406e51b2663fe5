package hook

import (
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// NoteVersion puts the client's version on a session's start and on a prompt, if the hook's environment has it.
// Of the clients, only newer versions of Claude Code tell it, as in AI_AGENT=claude-code_2-1-328_harness.
func NoteVersion(o source.Observation, getenv func(string) string) {
	step := &o.Steps[0]
	if o.Source != source.ClaudeHook || o.Start == "" && step.Kind != record.Prompt {
		return
	}
	// A client that another has started inherits the variables of that one, which then name another session.
	if getenv("CLAUDE_CODE_SESSION_ID") != o.Session {
		return
	}
	if parts := strings.Split(getenv("AI_AGENT"), "_"); len(parts) == 3 && parts[0] == "claude-code" {
		step.SetVersion(source.Text(strings.Replace(parts[1], "-", ".", 2)))
	}
}
