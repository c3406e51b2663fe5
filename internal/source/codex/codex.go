// Package codex turns Codex rollouts into steps. docs/reference/import.md says which lines
// become which steps, and which bytes each step commits to.
package codex

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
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

	held []heldStep
	// size is that of the held steps, and sinceReply that of those which count against a reply's window.
	size, sinceReply size
	thread
}

type size struct{ steps, bytes int }

func (s *size) add(l *line) {
	s.steps++
	s.bytes += len(l.raw)
}

func (s size) fitsWindow() bool { return s.steps <= windowSteps && s.bytes <= windowBytes }

type heldStep struct {
	*source.Step
	line    *line
	hasBase bool
}

// A thread is what is known of one conversation. A file has one, unless files were joined.
type thread struct {
	id, session, agent         text
	turn, cwd, model, approval text

	// author is who writes the thread's prompts, if that is no person.
	author text
	isFork bool
	// hasBase is set if the file goes on from a history that lies in another.
	hasBase bool
	// isReviewing is set while the thread shows what a review's thread does.
	isReviewing bool

	// replaying is set while a fork repeats its parent's history, with new timestamps.
	replaying bool
	lastAt    time.Time
	// started stands in for the times that the older layout lacks.
	started time.Time

	repeats map[[32]byte]int
	calls   map[text]*call
	// callsOfTurn are those that an abort would end.
	callsOfTurn []*call
	running     map[handle]*call
	requests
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
	if r.reply == nil {
		r.sinceReply = size{}
	}
	switch {
	case r.reply != nil && r.sinceReply.fitsWindow():
		return nil
	case r.reply != nil && r.replyRecord != nil:
		retire(r.replyRecord) // its token_count is still to come
	case r.reply == nil && r.loneRecord != nil && r.size.fitsWindow():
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
		for _, step := range s.withSpare() {
			if err := step.Emit(r.emit); err != nil {
				return err
			}
		}
	}
	r.held, r.size, r.sinceReply = nil, size{}, size{}
	r.reply, r.replyRecord, r.loneRecord = nil, nil, nil
	return nil
}

// withSpare returns the step and, if a step in an earlier file of the thread may have its key, a spare with a key
// of its own. The step covers the spare, which is so recorded only if the key was taken. If it was taken by this
// very line, the spare replaces that step. A reply with counts needs none, since its token_usage stands in.
func (s heldStep) withSpare() []source.Step {
	isKnownByText := s.Kind == record.Prompt || s.Kind == record.LLMCall || s.Kind == record.ToolCall && s.CallID == ""
	if !s.hasBase || !isKnownByText || s.Covers != nil || s.Was != "" {
		return []source.Step{*s.Step}
	}
	spare := *s.Step
	spare.Key += "@" + string(s.line.Timestamp.Text)
	spare.IsAddition = true
	spare.Attrs = maps.Clone(s.Attrs)
	spare.Attrs["replaces"] = string(s.Kind)
	s.Covers = []string{spare.Key}
	return []source.Step{*s.Step, spare}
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
		repeats: map[[32]byte]int{}, calls: map[text]*call{}, running: map[handle]*call{},
		author: meta.author(), isFork: meta.ForkedFrom != "", hasBase: meta.Base.Of.Thread != "",
	}
	// Hooks report a subagent under its parent's session, and so the two can be joined.
	if meta.Origin.Of.Subagent != nil {
		r.session = cmp.Or(meta.Session, meta.Origin.Of.parent(), meta.ID)
		r.agent = meta.ID
	}
	// A third file names the second by an id of that file's own.
	isThirdFile := r.hasBase && !r.isFork && r.author == ""
	if meta.Base.Of.Thread == meta.ID || isThirdFile {
		// The thread goes on in a further file. The header has folders and instructions, so only its time is kept.
		s := r.add(l, record.Other, "session_continued", string(l.Timestamp.Text))
		s.Content["source"] = []byte(l.Timestamp.Text + "\n")
		anonymize(s)
	} else {
		s := r.add(l, record.Other, "session_meta", "")
		if r.agent != "" {
			s.Kind, s.Name, s.Status = record.Subagent, "", "started"
		}
		s.SetVersion(meta.Version)
		s.Set("forked_from", meta.ForkedFrom)
		if r.session == r.id && meta.Parent != "" {
			s.Set("parent_session", meta.Parent)
			s.Was = s.Kind
		}
	}
	r.replaying = r.isFork
}

// ownThreads lists the purposes for which Codex itself starts a thread.
var ownThreads = []text{"guardian_review", "memory_consolidation", "thread_title"}

// author says who writes the prompts of the thread with this header, or is "" if a person does.
func (it item) author() text {
	switch {
	case it.Origin.Of.Internal != nil, slices.Contains(ownThreads, it.StartedFor):
		return "program"
	case it.Origin.Of.Subagent != nil, it.Parent != "", it.StartedFor == "subagent":
		return "agent"
	}
	return ""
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
	r.sinceReply.add(l)
	return r.hold(l, kind, name, identity)
}

// addition is add for a step that the first release did not make.
func (r *reader) addition(l *line, kind record.Kind, name text, identity string) *source.Step {
	s := r.hold(l, kind, name, identity)
	s.IsAddition = true
	return s
}

// reread gives a step another kind and name than the first release did. It keeps its key.
func reread(s *source.Step, kind record.Kind, name text) {
	s.Was = s.Kind
	s.Kind, s.Name = kind, string(name)
}

func (r *reader) hold(l *line, kind record.Kind, name text, identity string) *source.Step {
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
	r.held = append(r.held, heldStep{s, l, r.hasBase})
	r.size.add(l)
	return s
}
