package worktree

import (
	"os"
	"strings"
	"time"
)

// A call is a shell or MCP call that has had no final result.
type call struct {
	ID      string    `json:"id"`
	Tree    tree      `json:"tree"` // in which it started
	Started time.Time `json:"started"`
	// Agent is the subagent that made it. One of those may be at work when the turn ends.
	Agent string `json:"agent,omitzero"`
	// GoesOn is set if it may be running in the background. Task is then the client's name for it, if any.
	GoesOn bool   `json:"goes_on,omitzero"`
	Task   string `json:"task,omitzero"`
}

// After this long a call is taken to have ended unseen, as when its client was killed.
const (
	maxCallAge       = time.Hour
	maxBackgroundAge = 24 * time.Hour
)

func (c call) isExpired() bool {
	if c.GoesOn {
		return time.Since(c.Started) > maxBackgroundAge
	}
	return time.Since(c.Started) > maxCallAge
}

func (c call) endsWithTurnOf(agent string) bool { return !c.GoesOn && c.Agent == agent }

func (st store) call(session, id string) (c call, err error) {
	err = readJSON(st.path(callsFolder, session, st.key(id)), &c)
	return c, err
}

// calls returns those of a session that can be read.
func (st store) calls(session string) (calls []call) {
	files, _ := os.ReadDir(st.path(callsFolder, session))
	for _, file := range files {
		var c call
		if !strings.HasPrefix(file.Name(), unfinished) && readJSON(st.path(callsFolder, session, file.Name()), &c) == nil {
			calls = append(calls, c)
		}
	}
	return calls
}

func (st store) hasCallOpen(session string, t tree) bool {
	for _, c := range st.calls(session) {
		if c.Tree.Real == t.Real && !c.isExpired() {
			return true
		}
	}
	return false
}

func (st store) saveCall(session string, c call) error {
	return writeJSON(st.path(callsFolder, session, st.key(c.ID)), c)
}

func (st store) removeCall(session, id string) {
	_ = os.Remove(st.path(callsFolder, session, st.key(id))) // one that stays ends by age
}
