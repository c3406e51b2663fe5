package opencode

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// Before its database, OpenCode had a folder with these files:
//
//	session/PROJECT/SESSION.json
//	message/SESSION/MESSAGE.json
//	part/MESSAGE/PART.json

// IsStorage reports whether a folder is one in which OpenCode formerly kept its history.
func IsStorage(dir string) bool {
	sessions, _ := fs.Glob(os.DirFS(dir), "message/ses_*") // the pattern is well formed
	info, err := os.Stat(filepath.Join(dir, "session"))
	return len(sessions) > 0 && err == nil && info.IsDir()
}

// ReadStorage passes the steps of such a folder to emit.
func ReadStorage(dir string, emit func(source.Step) error) (source.Report, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return source.Report{}, err
	}
	defer root.Close()
	return read(storage{root}, emit)
}

// storage reads nothing outside of its folder, whatever the links in it say.
type storage struct{ root *os.Root }

// sessions goes by the folders of messages, so that a damaged session's file costs none of those.
func (s storage) sessions() ([]session, error) {
	described := map[text]session{}
	projects, err := s.list("session")
	if err != nil {
		return nil, err
	}
	for _, project := range projects {
		if !project.IsDir() {
			continue
		}
		err := s.eachFile("session/"+project.Name(), func(id text, content []byte) { described[id] = source.As[session](content) })
		if err != nil {
			return nil, err
		}
	}
	folders, err := s.list("message")
	var sessions []session
	for _, folder := range folders {
		if folder.IsDir() {
			found := described[text(folder.Name())]
			found.ID = text(folder.Name())
			sessions = append(sessions, found)
		}
	}
	return sessions, err
}

func (s storage) messages(session text) iter.Seq2[*message, error] {
	return func(yield func(*message, error) bool) {
		var messages []*message
		err := s.eachFile("message/"+string(session), func(id text, content []byte) { messages = append(messages, parseMessage(id, content)) })
		if err != nil {
			yield(nil, err)
			return
		}
		sortMessages(messages)
		for _, m := range messages {
			whole := *m
			err := s.eachFile("part/"+string(m.ID), func(id text, content []byte) { whole.parts = append(whole.parts, parsePart(id, content)) })
			if !yield(&whole, err) {
				return
			}
		}
	}
}

func (s storage) list(dir string) ([]fs.DirEntry, error) {
	if info, err := s.root.Lstat(dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, nil
	}
	entries, err := fs.ReadDir(s.root.FS(), dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.root.Name(), err)
	}
	return entries, nil
}

// eachFile visits a folder's plain JSON files in the order of their names.
func (s storage) eachFile(dir string, visit func(id text, content []byte)) error {
	entries, err := s.list(dir)
	for _, entry := range entries {
		id, isJSON := strings.CutSuffix(entry.Name(), ".json")
		if !isJSON || !entry.Type().IsRegular() || strings.HasPrefix(id, ".") {
			continue
		}
		name := dir + "/" + entry.Name()
		if info, err := entry.Info(); err == nil && info.Size() > source.MaxLine {
			return fmt.Errorf("%s is over the limit of 256 MiB", filepath.Join(s.root.Name(), name))
		}
		content, err := s.root.ReadFile(name)
		if err != nil {
			return fmt.Errorf("%s: %w", s.root.Name(), err)
		}
		visit(text(id), usertext.Decode(content))
	}
	return err
}
