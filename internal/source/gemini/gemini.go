// Package gemini turns the chats of Gemini CLI into steps. docs/reference/import.md says which messages become which steps.
//
// A chat is a header and then a log of changes. A message is written again, whole, each time that it gets a
// further tool call. Each step comes from the first line that shows it, so that no later line changes or removes one.
package gemini

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// IsChat reports whether a file with this start is a chat, of either the present or the former kind.
func IsChat(start []byte) bool {
	dec := jsontext.NewDecoder(bytes.NewReader(start), jsontext.AllowInvalidUTF8(true))
	if token, err := dec.ReadToken(); err != nil || token.Kind() != '{' {
		return false
	}
	var hasSession, hasProject bool
	for !hasSession || !hasProject {
		name, err := dec.ReadToken()
		if err != nil || name.Kind() != '"' {
			return false
		}
		member := name.String()
		value, err := dec.ReadValue()
		if err != nil {
			return false
		}
		hasSession = hasSession || member == "sessionId" && source.As[text](value) != ""
		hasProject = hasProject || member == "projectHash"
	}
	return true
}

// NewReader returns a reader that passes a chat's steps to emit. Its first line must be that of a chat.
// The next may be any line that starts a turn.
func NewReader(emit func(source.Step) error, place Place) source.FileReader {
	return &reader{
		steps:    history.Steps{Emit: emit, Source: source.GeminiTranscript},
		place:    place,
		messages: map[text]*progress{},
	}
}

type reader struct {
	steps history.Steps
	place Place

	// A chat of the former kind is one JSON object. document collects its lines.
	isDocument bool
	document   []byte
	isTooLong  bool
	lastLine   int

	messages map[text]*progress // by id
	// latest is the latest time of any step so far.
	latest source.Time
	// isCopying is set while the client writes its history again under new ids.
	isCopying bool
	// forked is when the session was made from another's file. The messages from there keep their earlier times.
	forked time.Time
}

func (r *reader) Line(in usertext.Line) error {
	if r.lastLine == 0 {
		r.isDocument = !isHeader(in.Text)
	}
	r.lastLine = in.Number
	if !r.isDocument {
		return r.steps.ReadLine(in, history.Format{Start: `{"id":"`, Convert: r.convert})
	}
	if in.TooLong || len(r.document)+len(in.Text) > source.MaxLine {
		r.isTooLong = true
		return nil
	}
	r.document = append(append(r.document, in.Text...), '\n')
	return nil
}

func isHeader(text []byte) bool {
	var l line
	return source.Decode(text, &l) == nil && l.Session != "" && l.Messages == nil
}

func (r *reader) End() (source.Report, error) {
	if !r.isDocument {
		return r.steps.Report, nil
	}
	var chat line
	err := source.Decode(bytes.TrimSpace(r.document), &chat)
	report := &r.steps.Report
	switch {
	case r.isTooLong:
		report.Refused = []string{"the chat is one JSON document, and is over the limit of 256 MiB"}
	case err == nil && chat.Session != "":
		err = r.readDocument(&chat)
		return *report, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		report.Unfinished = r.lastLine
	default:
		report.Refused = []string{"it starts as a chat of Gemini CLI, and is not valid JSON, neither whole nor in its first line"}
	}
	return *report, nil
}

// readDocument makes steps that commit to no "source". The client rewrote such a chat whole, so no part of it stays as it was.
func (r *reader) readDocument(chat *line) error {
	r.header(chat)
	lineNumber, searched := 1, 0
	for _, raw := range source.As[[]jsontext.Value](chat.Messages) {
		start := searched + max(bytes.Index(r.document[searched:], raw), 0)
		lineNumber += bytes.Count(r.document[searched:start], []byte("\n"))
		searched = start
		if !r.convert(raw) {
			r.steps.Report.Unparsed = append(r.steps.Report.Unparsed, lineNumber)
			r.steps.AddUnparsed(r.steps.KeyOf(raw), raw)
		}
		if err := r.steps.Flush(lineNumber); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) convert(raw []byte) (isRecord bool) {
	l := new(line)
	if source.Decode(raw, l) != nil {
		return false
	}
	r.steps.IsReplay = false
	switch {
	case l.RewindTo != "":
		r.addUndated(r.steps.KeyOf([]byte(l.RewindTo)), history.Rewind)
	case l.ID != "" && l.Type != "":
		r.message(l)
	case l.Set.Kind() == '{':
		r.update(source.As[line](l.Set))
	case l.Session != "":
		r.header(l)
	default:
		return r.unknown(raw)
	}
	return true
}

// header reads the first line. A resume may write the same again.
func (r *reader) header(l *line) {
	if r.steps.Session != "" {
		return
	}
	r.steps.Session = string(l.Session)
	r.steps.Cwd = r.place.folder(l)
	r.latest = l.StartTime
	if l.Kind != "subagent" {
		return
	}
	r.steps.Agent = l.Session
	if r.place.Parent != "" {
		r.steps.Session = r.place.Parent
	}
	r.steps.Time = l.StartTime
	r.add("start", record.Subagent, "").Status = "started"
}

// update reads a change of the chat as a whole. The messages in it are copies, or a summary.
func (r *reader) update(change line) {
	if change.Messages == nil {
		return
	}
	r.isCopying = false
	// Only the context that every chat starts with stands before a summary.
	messages := source.As[[]object[line]](change.Messages)
	for _, m := range messages[:min(len(messages), 2)] {
		if m.Of.ID != "" && r.messages[m.Of.ID] == nil && isSummary(m.Of.text()) {
			r.messages[m.Of.ID] = &progress{}
			r.steps.Time = m.Of.Timestamp
			r.add(string(m.Of.ID), record.Other, history.Compaction)
		}
	}
}

// unknown keeps a change of a kind that a later client has added. Such a line has one member, whose name starts with $.
func (r *reader) unknown(raw []byte) (isRecord bool) {
	members := source.As[map[string]jsontext.Value](raw)
	for name := range members {
		if len(members) == 1 && strings.HasPrefix(name, "$") {
			r.steps.Report.NoteUnknown(text(name[1:]))
			r.addUndated(r.steps.KeyOf(raw), text(name[1:]))
			return true
		}
	}
	return false
}

func (r *reader) add(key string, kind record.Kind, name text) *source.Step {
	return r.steps.Add(r.key(key), kind, name)
}

// key keeps the steps of a session's files apart.
func (r *reader) key(inFile string) string { return fmt.Sprintf("%s/%s", r.steps.Agent, inFile) }

// addUndated makes the step of a line that has no time. It is dated as the step before it, to keep its place.
func (r *reader) addUndated(key string, name text) {
	r.add(key, record.Other, name).Time = r.latest.At
}
