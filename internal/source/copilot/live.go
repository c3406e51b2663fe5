package copilot

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"time"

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

// ReachesTime reports whether the last bytes of a transcript have an event of that time or later. Copilot CLI notes the start of
// each hook, and writes its events a moment late.
func ReachesTime(tail []byte, at time.Time) bool {
	whole := tail[:max(bytes.LastIndexByte(tail, '\n'), 0)]
	last := whole[bytes.LastIndexByte(whole, '\n')+1:]
	written := source.As[struct {
		Timestamp source.Time `json:"timestamp"`
	}](last).Timestamp.At
	return !written.IsZero() && !written.Before(at)
}

// IsAtRest reports whether nothing is under way, so that another reader could start at the next line.
func (r *reader) IsAtRest() bool { return len(r.calls)+len(r.shells)+len(r.turns) == 0 }
