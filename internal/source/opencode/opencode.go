// Package opencode turns the history of OpenCode into steps. docs/reference/import.md says what becomes which step.
//
// The history has sessions, which have messages, which have parts. It is in an SQLite database, and was formerly in a
// JSON file for each of those. OpenCode changes them in place, so a step is made only of what has reached its final form.
package opencode

import (
	"cmp"
	"iter"
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
	"github.com/deedlog/deedlog/record"
)

// A store holds a history.
type store interface {
	sessions() ([]session, error)
	// messages yields those of a session in order, with their parts.
	messages(session text) iter.Seq2[*message, error]
}

// read passes the steps of all sessions to emit. Those of a subagent follow those of the session that started it.
func read(from store, emit func(source.Step) error) (source.Report, error) {
	sessions, err := from.sessions()
	if err != nil {
		return source.Report{}, err
	}
	sortByRoot(sessions)
	r := &reader{steps: history.Steps{Emit: emit, Source: source.OpenCodeTranscript}}
	for _, s := range sessions {
		if err := r.readSession(s, from); err != nil {
			return r.steps.Report, err
		}
	}
	return r.steps.Report, nil
}

// sortByRoot also gives each session its root.
func sortByRoot(sessions []session) {
	const deepest = 64 // which also ends a cycle
	byID := map[text]session{}
	for _, s := range sessions {
		byID[s.ID] = s
	}
	for i, s := range sessions {
		root := s.ID
		for depth := 0; depth < deepest && byID[root].Parent != ""; depth++ {
			root = byID[root].Parent
		}
		sessions[i].root = root
	}
	started := func(s session) int64 { return s.Time.Of.Created.At.UnixMilli() }
	slices.SortFunc(sessions, func(a, b session) int {
		return cmp.Or(
			cmp.Compare(started(byID[a.root]), started(byID[b.root])),
			cmp.Compare(a.root, b.root),
			cmp.Compare(started(a), started(b)),
			cmp.Compare(a.ID, b.ID))
	})
}

type reader struct {
	steps   history.Steps
	records int // that have been read
	thread
}

// A thread is what the reader knows of the session that it is in.
type thread struct {
	session session
	// usersShell is the message by which a person last ran a command.
	usersShell text
	// repeatsPrompt is set after a compaction that ends with OpenCode sending the last prompt again.
	repeatsPrompt bool
	// unfinished is a reply whose request may still be under way.
	unfinished *message
}

func (r *reader) readSession(s session, from store) error {
	r.thread = thread{session: s}
	r.steps.Session = string(s.root)
	r.steps.Agent = ""
	r.steps.Cwd = s.Directory
	r.steps.Time = s.Time.Of.Created.Time
	r.steps.IsReplay = false
	hasStarted := false
	for m, err := range from.messages(s.ID) {
		if err != nil {
			return err
		}
		if !hasStarted {
			hasStarted = true
			r.start(m)
			if err := r.flush(); err != nil {
				return err
			}
		}
		if err := r.message(m); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) start(first *message) {
	var s *source.Step
	if r.session.ID == r.session.root {
		s = r.add(r.session.ID, "", record.Other, "session_start")
	} else {
		r.steps.Agent = r.session.ID
		s = r.add(r.session.ID, "", record.Subagent, first.Agent)
		s.Status = "started"
	}
	s.SetVersion(r.session.Version)
}

// add makes a step of the session, message or part with this id. part tells its steps apart.
func (r *reader) add(id text, part string, kind record.Kind, name text) *source.Step {
	s := r.steps.Add(string(id)+"/"+part, kind, name)
	s.Set("source_id", id)
	return s
}

func (r *reader) flush() error {
	r.records++
	return r.steps.Flush(r.records)
}

// addUnparsed makes the step for a message or a part that cannot be read.
func (r *reader) addUnparsed(id text, raw []byte) {
	r.steps.Report.Unparsed = append(r.steps.Report.Unparsed, r.records+1)
	r.steps.AddUnparsed(string(id)+"/unparsed", raw).Set("source_id", id)
}
