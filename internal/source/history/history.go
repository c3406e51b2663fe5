// Package history holds what the readers of Copilot CLI's, OpenCode's, Gemini CLI's and Cursor's histories share.
//
// A reader takes one record at a time. It makes that record's steps with [Steps.Add], fills them in, and
// passes them on with [Steps.Flush]. Where a record is a line, [Steps.ReadLine] does the rest.
package history

import (
	"crypto/sha256"
	"fmt"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// The names of steps of the kind "other" that several clients have, and that the account knows.
const (
	// Compaction is where a client replaced the conversation with a summary.
	Compaction = "compaction"
	// Rewind is where a person took the conversation back to an earlier point.
	Rewind = "thread_rolled_back"
	// UserShell is a command that a person ran.
	UserShell = "user_shell"
	// TokenUsage has the counts of the model call before it.
	TokenUsage = "token_usage"
)

// NotRecorded starts the reason with which a call is blocked if deedlog's hook cannot even be run.
const NotRecorded = "deedlog did not record this tool call"

// Steps makes the steps of one history.
type Steps struct {
	Emit   func(source.Step) error
	Report source.Report

	// Each new step gets these.
	Source, Session string
	Agent, Cwd      source.Text
	Time            source.Time
	// Record, if set, is what the step commits to as its "source".
	Record []byte

	// IsReplay is set while the records are a fork's copy of another session.
	IsReplay bool

	made    []*source.Step
	repeats map[[sha256.Size]byte]int
}

// Add makes a step, which the caller may change until the next [Steps.Flush].
func (h *Steps) Add(key string, kind record.Kind, name source.Text) *source.Step {
	s := source.NewStep(kind, name)
	s.Source = h.Source
	s.Session = h.Session
	s.Agent = string(h.Agent)
	s.Key = key
	s.SetTime(h.Time)
	s.Set("cwd", h.Cwd)
	s.Commit("source", h.Record)
	h.made = append(h.made, &s)
	return &s
}

// AddInput makes the step for text that stands where a prompt does. author is "" if a person wrote it.
func (h *Steps) AddInput(key, author string, content []byte) *source.Step {
	s := h.Add(key, record.Prompt, "")
	s.Commit("input", content)
	switch {
	case h.Agent != "":
		s.Kind, s.Name = record.Other, "subagent_prompt"
		s.Attrs["author"] = source.ByAgent
	case author != "":
		s.Kind, s.Name = record.Other, "client_input"
		s.Attrs["author"] = author
	}
	return s
}

// KeyOf returns a key for what has no id. It goes by the content, and by how often that has occurred.
func (h *Steps) KeyOf(content []byte) string {
	if h.repeats == nil {
		h.repeats = map[[sha256.Size]byte]int{}
	}
	sum := sha256.Sum256(content)
	h.repeats[sum]++
	return fmt.Sprintf("%x#%d", sum, h.repeats[sum])
}

// Flush passes on the steps that were made of the record with this number.
func (h *Steps) Flush(number int) error {
	made := h.made
	h.made = nil
	for _, s := range made {
		h.Report.NoteValues(number, h.Time, s)
		if h.IsReplay && s.Name != unparsedLine && s.Name != oversizedLine {
			demoteToReplay(s)
		}
		if err := s.Emit(h.Emit); err != nil {
			return err
		}
	}
	return nil
}

// demoteToReplay keeps a step on record, and keeps it from being counted as done again.
func demoteToReplay(s *source.Step) {
	if s.Kind == record.ToolCall || s.Kind == record.ToolResult {
		s.Set("tool", source.Text(s.Name))
	}
	s.Name = "replayed_" + string(s.Kind)
	s.Kind = record.Other
	s.Status = ""
	s.CallID = ""
	for _, attr := range []string{"author", "decision", "decided_by", "exit_code", "subagent"} {
		delete(s.Attrs, attr)
	}
}
