package cursor

import (
	"path/filepath"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
)

// A Place is what a transcript's path says of it, since its lines name no session. Cursor keeps these files:
//
//	PROJECT/agent-transcripts/SESSION/SESSION.jsonl
//	PROJECT/agent-transcripts/SESSION/subagents/AGENT.jsonl
//	PROJECT/.workspace-trusted
type Place struct {
	Session, Agent string
	// Project is the folder in which the agent ran. The name PROJECT does not tell it, since that has dashes for slashes.
	Project string
}

// PlaceOf returns what is known of the transcript in a file.
func PlaceOf(path string) Place {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	name := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".zst"), ".jsonl")
	if name == "" {
		name = filepath.Base(path)
	}
	place := Place{Session: name}
	dir := filepath.Dir(path)
	if filepath.Base(dir) == "subagents" {
		dir = filepath.Dir(dir)
		place.Session = filepath.Base(dir)
	}
	// An agent that has forked itself has a copy of its transcript among its subagents'.
	if name != place.Session {
		place.Agent = name
	}
	for _, transcripts := range []string{dir, filepath.Dir(dir)} {
		if filepath.Base(transcripts) == "agent-transcripts" {
			place.Project = trustedFolder(filepath.Dir(transcripts))
		}
	}
	return place
}

func trustedFolder(project string) string {
	marker := history.SmallFile(filepath.Join(project, ".workspace-trusted"))
	return string(source.As[struct {
		Path text `json:"workspacePath"`
	}](marker).Path)
}
