package worktree

import (
	"maps"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/ingest/worktree/snapshot"
)

// A state is what is known of one tree, beside its snapshot.
type state struct {
	Sessions map[string]*member `json:"sessions"`
	// Named is how much of the file of named paths the snapshot has taken in.
	Named int64 `json:"named,omitzero"`
	Pause pause `json:"pause,omitzero"`
}

// A member is a session in a tree.
type member struct {
	// Seen is when it last tried to scan, and At is the time of its last recorded scan, if any.
	Seen time.Time `json:"seen"`
	At   time.Time `json:"at,omitzero"`
	// Pending has the changes for its next scan to list.
	Pending pending `json:"pending,omitempty"`
	Shared  bool    `json:"shared,omitzero"`
}

type pending map[path]snapshot.Change

// loadState returns an empty state in the place of a damaged one.
func (st store) loadState(treeKey string) *state {
	s := new(state)
	if err := readJSON(st.path(treesFolder, treeKey, stateFile), s); err != nil || s.Sessions == nil {
		return &state{Sessions: map[string]*member{}}
	}
	maps.DeleteFunc(s.Sessions, func(_ string, m *member) bool { return m == nil || time.Since(m.Seen) > maxIdle })
	return s
}

func (st store) saveState(treeKey string, s *state) error {
	return writeJSON(st.path(treesFolder, treeKey, stateFile), s)
}

// join returns the member for a session that is about to scan.
func (s *state) join(session string) *member {
	if s.Sessions[session] == nil {
		s.Sessions[session] = new(member)
	}
	s.Sessions[session].Seen = time.Now()
	return s.Sessions[session]
}

// handOut gives the changes that a session has found to the sessions that are at work. If none is, one
// session gets those that no other session's file tool has named.
func (s *state) handOut(changes map[string]snapshot.Change, finder string, isAtWork func(string) bool, namedBy map[string][]string) {
	var scanned, atWork []string
	for session, m := range s.Sessions {
		if m.At.IsZero() {
			continue // its first scan lists no files
		}
		scanned = append(scanned, session)
		if isAtWork(session) {
			atWork = append(atWork, session)
		}
	}
	isNamedByOther := func(file, session string) bool {
		return slices.ContainsFunc(namedBy[file], func(other string) bool { return other != session })
	}
	for _, session := range atWork {
		m := s.Sessions[session]
		for file, change := range changes {
			m.add(file, change)
			m.Shared = m.Shared || len(atWork) > 1 || isNamedByOther(file, session)
		}
	}
	if len(atWork) > 0 || len(scanned) == 0 {
		return
	}
	receiver := finder
	if !slices.Contains(scanned, finder) {
		receiver = slices.MaxFunc(scanned, func(a, b string) int { return s.Sessions[a].At.Compare(s.Sessions[b].At) })
	}
	for file, change := range changes {
		if !isNamedByOther(file, receiver) {
			s.Sessions[receiver].add(file, change)
		}
	}
}

// add keeps the net effect of a file's changes.
func (m *member) add(file string, change snapshot.Change) {
	if m.Pending == nil {
		m.Pending = pending{}
	}
	switch earlier := m.Pending[path(file)]; {
	case earlier == snapshot.Created && change == snapshot.Deleted:
		delete(m.Pending, path(file))
	case earlier == snapshot.Created:
	case earlier != "" && change == snapshot.Created:
		m.Pending[path(file)] = snapshot.Modified
	default:
		m.Pending[path(file)] = change
	}
}
