package importer

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// UsualFolders says where the clients keep their history.
const UsualFolders = "~/.claude/projects, ~/.codex/sessions, ~/.copilot, ~/.local/share/opencode, ~/.gemini and ~/.cursor"

// Beside its history, a client's folder has settings, credentials, programs, work trees and files that an agent
// wrote. Some of those may look like a history, so none is opened.

// A selection has patterns for the paths within a folder that are read. Nil selects all.
type selection []string

// historyIn returns what is read of a folder. One that a variable has moved, or a copy, is known by the client's files in it.
func historyIn(dir string) selection {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	name := filepath.Base(dir)
	has := func(entry string) bool {
		_, err := os.Lstat(filepath.Join(dir, entry))
		return err == nil
	}
	switch {
	case name == ".copilot", has("session-state") && has("config.json"):
		return selection{"session-state/*/events.jsonl*", "session-state/*.jsonl*"}
	case has("events.jsonl") && has("workspace.yaml"): // one session of Copilot CLI
		return selection{"events.jsonl*"}
	case name == ".gemini", has("tmp") && has("installation_id"):
		return selection{"tmp/*/chats"}
	case name == ".cursor":
		return selection{"projects/*/agent-transcripts"}
	case has("agent-transcripts") && filepath.Base(filepath.Dir(dir)) == "projects": // one project of Cursor
		return selection{"agent-transcripts"}
	case has("log") && (has("opencode.db") || name == "opencode"):
		return selection{"opencode*.db", "storage"}
	}
	return nil
}

// below returns what is selected within one entry of the folder.
func (s selection) below(name string) (within selection, isSelected bool) {
	if s == nil {
		return nil, true
	}
	for _, pattern := range s {
		first, rest, goesOn := strings.Cut(pattern, "/")
		matches, _ := path.Match(first, name) // the patterns are well formed
		switch {
		case matches && !goesOn:
			return nil, true
		case matches:
			within = append(within, rest)
		}
	}
	return within, within != nil
}
