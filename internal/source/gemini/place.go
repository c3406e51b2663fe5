package gemini

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
)

// A Place is what the folders around a chat's file say of it. Gemini CLI keeps a session's chat in
// PROJECT/chats, those of its subagents in PROJECT/chats/SESSION, and the project's path in PROJECT/.project_root.
type Place struct {
	// Parent is the session whose subagent wrote the chat, if one did.
	Parent string
	// Project is the folder in which the client ran.
	Project string
}

// PlaceOf returns what is known of the chat in a file.
func PlaceOf(path string) (place Place) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Place{}
	}
	if filepath.Base(filepath.Dir(dir)) == "chats" || history.IsUUID(filepath.Base(dir)) {
		place.Parent = filepath.Base(dir)
		dir = filepath.Dir(dir)
	}
	place.Project = strings.TrimSpace(string(history.SmallFile(filepath.Join(filepath.Dir(dir), ".project_root"))))
	return place
}

// folder returns the project's folder, if any of those that are named has the hash in the chat's header.
func (p Place) folder(header *line) text {
	for _, dir := range append(source.As[[]text](header.Directories), text(p.Project)) {
		if fmt.Sprintf("%x", sha256.Sum256([]byte(dir))) == string(header.ProjectHash) {
			return dir
		}
	}
	return ""
}
