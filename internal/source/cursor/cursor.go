// Package cursor turns Cursor's agent transcripts into steps. docs/reference/import.md says which lines become which steps.
//
// Cursor publishes no schema for them, and cannot be run against a mock model, so this follows what its users
// have described. A line has a role and a message, and no id, time, model or count. Results are left out.
package cursor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

type (
	text          = source.Text
	object[T any] = source.Object[T]
)

type line struct {
	Role    text `json:"role"`
	Type    text `json:"type"`
	Status  text `json:"status"`
	Message object[struct {
		Content jsontext.Value `json:"content"`
	}] `json:"message"`
}

// A block is one element of a message's content.
type block struct {
	Type  text           `json:"type"`
	Text  text           `json:"text"`
	ID    text           `json:"id"`
	Name  text           `json:"name"`
	Input jsontext.Value `json:"input"`
}

const turnEnded = "turn_ended"

// IsFirstLine reports whether a transcript can start with a line.
func IsFirstLine(raw []byte) bool {
	var l line
	if source.Decode(raw, &l) != nil {
		return false
	}
	isMessage := l.Type == "" && (l.Role == "user" || l.Role == "assistant") && l.Message.Of.Content != nil
	return isMessage || l.Type == turnEnded && l.Status != ""
}

// NewReader returns a reader that passes a transcript's steps to emit.
func NewReader(emit func(source.Step) error, place Place) source.FileReader {
	return &reader{steps: history.Steps{
		Emit:    emit,
		Source:  source.CursorTranscript,
		Session: place.Session,
		Agent:   text(place.Agent),
		Cwd:     text(place.Project),
	}}
}

type reader struct {
	steps history.Steps
	// turn is the key of the latest user's message, and asked its time.
	turn  string
	asked time.Time
	// replies counts the assistant's messages since then.
	replies int
}

func (r *reader) Line(in usertext.Line) error {
	return r.steps.ReadLine(in, history.Format{Start: `{"role":"`, Convert: r.convert})
}

func (r *reader) End() (source.Report, error) { return r.steps.Report, nil }

func (r *reader) convert(raw []byte) (isRecord bool) {
	var l line
	if source.Decode(raw, &l) != nil || l.Role == "" && l.Type == "" {
		return false
	}
	content := l.Message.Of.Content
	switch {
	case l.Role == "user":
		r.input(content)
	case l.Role == "assistant":
		r.reply(content)
	case l.Type != turnEnded:
		name := cmp.Or(l.Role, l.Type)
		r.steps.Report.NoteUnknown(name)
		r.add(r.keyOf(raw), record.Other, name)
	case l.Status == "aborted":
		r.add("end", record.Other, "turn_aborted")
	case l.Status == "error":
		r.add("end", record.Other, turnEnded).Status = "error"
	case l.Status != "success":
		r.steps.Report.NoteUnknown(turnEnded + "." + l.Status)
		r.add("end", record.Other, turnEnded)
	}
	return true
}

// add makes a step of the turn. Cursor writes a transcript anew, and may then drop earlier turns. So keys count only within one.
func (r *reader) add(inTurn string, kind record.Kind, name text) *source.Step {
	s := r.steps.Add(r.key(inTurn), kind, name)
	s.Time = r.asked
	if !s.Time.IsZero() {
		s.Attrs["time_of_prompt"] = true
	}
	return s
}

func (r *reader) key(inTurn string) string {
	return fmt.Sprintf("%s/%s/%s", r.steps.Agent, r.turn, inTurn)
}

// keyOf returns a key within the turn for a JSON value, however that is spelled.
func (r *reader) keyOf(value jsontext.Value) string {
	return r.steps.KeyOf(slices.Concat([]byte(r.turn), history.Canonical(value)))
}

func blocksOf(content jsontext.Value) (blocks []block) {
	if content.Kind() == '"' {
		return []block{{Type: "text", Text: source.As[text](content)}}
	}
	for _, b := range source.As[[]object[block]](content) {
		blocks = append(blocks, b.Of)
	}
	return blocks
}

func (r *reader) input(content jsontext.Value) {
	var words string
	for _, b := range blocksOf(content) {
		words += b.Text.Plain()
	}
	r.turn = r.steps.KeyOf([]byte(words))
	r.replies = 0
	if at := timeIn(words); !at.IsZero() {
		r.asked = at
	}
	r.steps.AddInput(r.key(""), authorOf(words), content).Time = r.asked
}

func (r *reader) reply(content jsontext.Value) {
	r.replies++
	r.add(fmt.Sprint(r.replies), record.LLMCall, "").Commit("output", content)
	for _, b := range blocksOf(content) {
		if b.Type != "tool_use" {
			continue
		}
		s := r.add(string(b.Name)+"/"+r.keyOf(b.Input), record.ToolCall, b.Name)
		s.CallID = string(b.ID)
		s.UsesAs(source.Cursor, b.Input)
	}
}
