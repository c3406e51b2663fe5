// Package copilot turns the transcripts of Copilot CLI into steps. A transcript is the file events.jsonl
// in a session's folder, and has an event on each line. docs/reference/import.md says which events become which steps.
package copilot

import (
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// IsHeader reports whether a line is the first of a transcript.
func IsHeader(line []byte) bool {
	var e event
	return source.Decode(line, &e) == nil && e.Type == "session.start" && e.Data.Of.Session != ""
}

// NewReader returns a reader that passes a transcript's steps to emit. Its first line must be a header.
// The next may be any line that starts a turn.
func NewReader(emit func(source.Step) error) source.FileReader {
	return &reader{
		steps:      history.Steps{Emit: emit, Source: source.CopilotTranscript},
		turns:      map[text]*turn{},
		calls:      map[text]*call{},
		shells:     map[text]*call{},
		isNotified: map[text]bool{},
		requests:   map[text]permissionRequest{},
	}
}

type reader struct {
	steps history.Steps
	// copiedUntil is the session's start, until an event is as late as that. A fork's copies keep their earlier times.
	copiedUntil time.Time

	turns    map[text]*turn             // that are open, by agent
	calls    map[text]*call             // that have no result yet, by id
	asked    int                        // counts the calls
	shells   map[text]*call             // that go on in the background, by the id of their shell
	requests map[text]permissionRequest // that have no answer yet, by id
	// isNotified is set for an agent from a notice that something has ended in the background, until a turn starts or ends.
	isNotified map[text]bool
	// compactionResponse is the provider's id for the summary that is being made.
	compactionResponse text
}

func (r *reader) Line(in usertext.Line) error {
	return r.steps.ReadLine(in, history.Format{Start: `{"type":"`, Convert: r.convert})
}

func (r *reader) End() (source.Report, error) { return r.steps.Report, nil }

func (r *reader) convert(line []byte) (isEvent bool) {
	e := new(event)
	if source.Decode(line, e) != nil || e.Type == "" {
		return false
	}
	r.steps.Agent = e.agent()
	r.steps.Time = e.Timestamp
	r.noteWhetherCopied(e)
	if isBookkeeping(e.Type) {
		r.follow(e)
		return true
	}
	// After a rewind, Copilot CLI writes the lines that it keeps again, and spells their numbers another way.
	r.steps.Record = history.Canonical(line)
	e.key = string(e.ID)
	if e.key == "" {
		e.key = r.steps.KeyOf(r.steps.Record)
	}
	r.addSteps(e)
	return true
}

func (r *reader) noteWhetherCopied(e *event) {
	at := e.Timestamp.At
	if at.IsZero() {
		return
	}
	r.steps.IsReplay = at.Before(r.copiedUntil)
	if !r.steps.IsReplay {
		r.copiedUntil = time.Time{}
	}
}

// follow notes what later steps need of an event that makes none.
func (r *reader) follow(e *event) {
	switch e.Type {
	case "assistant.turn_start":
		r.turns[e.agent()] = newTurn()
		delete(r.isNotified, e.agent())
	case "assistant.turn_end":
		delete(r.isNotified, e.agent())
		delete(r.turns, e.agent())
	case "model.model_call_success":
		r.compactionResponse = e.Data.Of.ModelCall.Of.Response
	}
}

func (r *reader) addSteps(e *event) {
	switch e.Type {
	case "session.start", "session.resume", "session.context_changed":
		r.context(e)
	case "user.message":
		r.input(e)
	case "session.usage_record":
		r.usage(e)
	case "assistant.message":
		r.reply(e)
	case "session.compaction_complete":
		r.compaction(e)
	case "tool.user_requested":
		r.usersCall(e)
	case "tool.execution_start":
		r.start(e)
	case "tool.execution_complete":
		r.result(e)
	case "permission.requested":
		r.permissionAsked(e)
	case "permission.completed":
		r.permissionAnswered(e)
	case "system.notification":
		r.notification(e)
	case "abort":
		r.abort(e)
	case "subagent.started", "subagent.completed", "subagent.failed":
		r.subagent(e)
	default:
		r.chatter(e)
	}
}

// add makes a step of an event. part tells the event's steps apart.
func (r *reader) add(e *event, part string, kind record.Kind, name text) *source.Step {
	s := r.steps.Add(e.key+"/"+part, kind, name)
	s.Set("source_id", e.ID)
	return s
}

func (r *reader) context(e *event) {
	d := e.Data.Of
	if e.Type == "session.start" && d.Session != "" {
		r.steps.Session = string(d.Session)
		r.copiedUntil = d.StartTime.Time()
	}
	for _, cwd := range []text{d.Context.Of.Cwd, d.Cwd} {
		if cwd != "" {
			r.steps.Cwd = cwd
		}
	}
	r.add(e, "", record.Other, e.Type).SetVersion(d.Version)
}

func (r *reader) input(e *event) {
	d := e.Data.Of
	var author string
	switch {
	case strings.HasPrefix(string(d.Origin), "agent"):
		author = source.ByAgent
	case bool(d.IsAutopilot), d.Origin != "" && d.Origin != "user":
		author = source.ByProgram
	}
	r.steps.AddInput(e.key+"/", author, d.Content).Set("source_id", e.ID)
}

func (r *reader) subagent(e *event) {
	d := e.Data.Of
	s := r.add(e, "", record.Subagent, d.AgentName)
	s.Status = "ended"
	if e.Type == "subagent.started" {
		s.Status = "started"
	}
	if e.Agent == "" {
		s.Agent = string(d.CallID) // by which older versions name it in its own events
	}
	if c := r.calls[d.CallID]; c != nil {
		c.subagent = text(s.Agent)
	}
}

func (r *reader) chatter(e *event) {
	d := e.Data.Of
	hasFailed := string(d.Success) == "false"
	if e.Type == "hook.end" && !hasFailed {
		return
	}
	if !slices.Contains(clientsNotes, e.Type) {
		r.steps.Report.NoteUnknown(e.Type)
	}
	s := r.add(e, "", record.Other, e.Type)
	switch {
	case e.Type == "session.error", e.Type == "hook.end":
		s.Status = "error"
	case e.Type == "session.permissions_changed":
		s.Name = "permission_mode_changed"
	case e.Type == "session.info" && d.InfoType == "rewind":
		s.Name = history.Rewind
	}
}
