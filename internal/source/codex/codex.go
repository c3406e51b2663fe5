// Package codex turns Codex rollouts into steps. docs/reference/import.md says which lines
// become which steps, and which bytes each step commits to.
package codex

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// A model's token counts come after its calls. Steps are held back this far for them.
const (
	windowSteps = 256
	windowBytes = 64 << 20
)

type reader struct {
	emit   func(source.Step) error
	report source.Report

	held      []heldStep
	heldBytes int
	thread
}

type heldStep struct {
	*source.Step
	line *line
}

// A thread is what is known of one conversation. A file has one, unless files were joined.
type thread struct {
	id, session, agent         text
	turn, cwd, model, approval text

	// replaying is set while a fork repeats its parent's history, with new timestamps.
	replaying bool
	lastAt    time.Time
	// started stands in for the times that the older layout lacks.
	started time.Time

	repeats map[[32]byte]int
	calls   map[text]*call
	reply   *source.Step // the llm_call that awaits its token counts
	// answered is set once a result has come, so that the next call is a new reply's.
	answered bool
	total    string // the running token counts
	// input is a user's message that may yet turn out to be the copy of a prompt.
	input  *line
	prompt string // the last one, until the model answers
}

// NewReader returns a reader that passes a rollout's steps to emit, in the order
// of the file. Its first line must be one for which [IsHeader] holds.
func NewReader(emit func(source.Step) error) source.FileReader { return &reader{emit: emit} }

func (r *reader) Line(in usertext.Line) error {
	l := parse(in.Text)
	switch {
	case in.TooLong:
		r.report.TooLong = append(r.report.TooLong, in.Number)
		r.add(&line{}, record.Other, "oversized_line", "").Content = nil
	case l != nil:
		l.number = in.Number
		before := len(r.held)
		r.follow(l)
		r.convert(l)
		r.noteValues(before)
	case in.Unterminated:
		r.report.Unfinished = in.Number
	default:
		r.report.Unparsed = append(r.report.Unparsed, in.Number)
		r.add(&line{raw: in.Text}, record.Other, "unparsed_line", string(in.Text)).Status = "error"
	}
	if r.reply != nil && len(r.held) <= windowSteps && r.heldBytes <= windowBytes {
		return nil
	}
	return r.release()
}

func (r *reader) End() (source.Report, error) {
	before := len(r.held)
	r.settleInput()
	r.noteValues(before)
	return r.report, r.release()
}

// noteValues reports on the times and numbers of the held steps from this index on.
func (r *reader) noteValues(from int) {
	for _, s := range r.held[from:] {
		r.report.NoteValues(s.line.number, s.line.Timestamp, s.Step)
	}
}

func (r *reader) release() error {
	for _, s := range r.held {
		if err := s.Emit(r.emit); err != nil {
			return err
		}
	}
	r.held, r.heldBytes, r.reply = nil, 0, nil
	return nil
}

// follow notes where a fork's own history starts. Ids of threads and turns start
// with the time at which they were made, so its own turns sort after its own id.
// Without such ids, only the pause after the replay tells.
func (r *reader) follow(l *line) {
	at := l.Timestamp.At
	if l.Type == "turn_context" || l.item.Type == "task_started" {
		r.turn = l.item.Turn
	}
	isOwn := at.Sub(r.lastAt) > time.Second
	if startsWithTime(r.turn) && startsWithTime(r.id) && l.Type != "session_meta" {
		isOwn = r.turn[:timeInID] >= r.id[:timeInID]
	}
	if isOwn && r.replaying {
		r.settleInput()
		r.replaying = false
	}
	r.lastAt = at
}

// timeInID is the length of the time at the start of such an id.
const timeInID = len("01900000-0005")

// startsWithTime reports whether an id is a UUID of version 7.
func startsWithTime(id text) bool { return isUUID(id) && id[timeInID+1] == '7' }

// anonymize is for a step that may be added to a session which an earlier release imported,
// and which was then erased.
func anonymize(s *source.Step) {
	s.Anonymous = true
	delete(s.Attrs, "cwd")
}

func (r *reader) header(l *line) {
	meta := l.item
	if r.replaying || meta.ID == r.id || meta.ID == "" {
		return
	}
	r.settleInput()
	r.thread = thread{
		id: meta.ID, session: meta.ID, cwd: meta.Cwd, lastAt: r.lastAt, started: r.lastAt,
		repeats: map[[32]byte]int{}, calls: map[text]*call{},
	}
	// Hooks report a subagent under its parent's session, and so the two can be joined.
	if meta.Origin.Of.Subagent != nil {
		r.session = cmp.Or(meta.Session, meta.Origin.Of.parent(), meta.ID)
		r.agent = meta.ID
	}
	if meta.Base.Of.Thread == meta.ID {
		// The thread goes on in a further file. The header has folders and instructions, so only its time is kept.
		s := r.add(l, record.Other, "session_continued", string(l.Timestamp.Text))
		s.Content["source"] = []byte(l.Timestamp.Text + "\n")
		anonymize(s)
	} else {
		s := r.add(l, record.Other, "session_meta", "")
		if r.agent != "" {
			s.Kind, s.Name, s.Status = record.Subagent, "", "started"
		}
		s.Set("forked_from", meta.ForkedFrom)
	}
	r.replaying = meta.ForkedFrom != ""
}

// key names something by what it says and by how often the thread has said that.
// Lines have no ids, and Codex rewrites its files when it migrates them. Counts are
// kept apart by form, so two forms of one thing get the same key.
func (r *reader) key(form, what string) string {
	counter := sha256.Sum256([]byte(form + "\x00" + what))
	r.repeats[counter]++
	return fmt.Sprintf("%s/%x#%d", r.id, sha256.Sum256([]byte(what)), r.repeats[counter])
}

// add holds a new step of a line. identity tells it from others of its kind.
func (r *reader) add(l *line, kind record.Kind, name text, identity string) *source.Step {
	if kind == record.Other {
		identity = string(name) + "/" + identity
	}
	s := new(source.NewStep(kind, name))
	s.Source = source.CodexTranscript
	s.Session = string(r.session)
	s.Key = r.key(string(l.item.Type), string(kind)+"/"+identity)
	s.Agent = string(r.agent)
	s.Content["source"] = l.raw
	s.SetTime(l.Timestamp)
	if l.bare {
		s.Time = cmp.Or(s.Time, r.started)
	}
	s.Set("cwd", r.cwd)
	s.Set("source_id", l.Timestamp.Text)
	r.held = append(r.held, heldStep{s, l})
	r.heldBytes += len(l.raw)
	return s
}
