package copilot

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"

	"github.com/deedlog/deedlog/internal/source"
)

// TranscriptOf returns where this account's Copilot CLI keeps a session's events, or "".
func TranscriptOf(session string) string {
	client, _ := source.Named(source.Copilot)
	home, err := os.UserHomeDir()
	if err != nil || !filepath.IsLocal(session) {
		return ""
	}
	folder := cmp.Or(os.Getenv(client.HomeVariable), filepath.Join(home, ".copilot"))
	return filepath.Join(folder, "session-state", session, transcriptName)
}

const transcriptName = "events.jsonl"

// IsTranscript tells Copilot CLI's from that of another program which runs its hooks. The folder is there before the file is.
func IsTranscript(path string) bool {
	_, err := os.Stat(filepath.Dir(path))
	return err == nil && filepath.Base(path) == transcriptName
}

// HasEndOfTurn reports whether the last bytes of a transcript show the start of the hook that ends a turn or the session.
// Copilot CLI writes its events a moment late.
func HasEndOfTurn(tail []byte) bool {
	last := func(text string) int { return bytes.LastIndex(tail, []byte(text)) }
	return max(last(`"hookType":"agentStop"`), last(`"hookType":"sessionEnd"`)) > last(`{"type":"assistant.`)
}
