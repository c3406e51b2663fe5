package hook

import (
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func TestAVersionCountsOnlyFromTheSessionsOwnClient(t *testing.T) {
	const claudeCode = "claude-code_2-1-328_harness"
	for name, c := range map[string]struct {
		hook, agent, session string
		want                 any
	}{
		"Claude Code":                  {source.ClaudeHook, claudeCode, "own", "2.1.328"},
		"a version with a suffix":      {source.ClaudeHook, "claude-code_2-2-0-beta_harness", "own", "2.2.0-beta"},
		"an older one that it started": {source.ClaudeHook, claudeCode, "parent", nil},
		"a Codex that it started":      {source.CodexHook, claudeCode, "own", nil},
		"one that another agent named": {source.ClaudeHook, "other_1-2-3_agent", "own", nil},
	} {
		o := source.Observation{Source: c.hook, Session: "own", Steps: []source.Step{source.NewStep(record.Prompt, "")}}
		env := map[string]string{"AI_AGENT": c.agent, "CLAUDE_CODE_SESSION_ID": c.session}
		NoteVersion(o, func(name string) string { return env[name] })
		Equal(t, o.Steps[0].Attrs[source.ClientVersion], c.want, "the version from "+name)
	}
}
