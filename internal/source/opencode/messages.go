package opencode

import (
	"bytes"
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
	"github.com/deedlog/deedlog/record"
)

func (r *reader) message(m *message) error {
	if m.Role == "assistant" && r.unfinished != nil {
		// OpenCode was ended during that request, since it makes one at a time.
		r.enter(r.unfinished)
		r.modelCalls(r.unfinished)
		r.unfinished = nil
		if err := r.flush(); err != nil {
			return err
		}
	}
	r.enter(m)
	switch m.Role {
	case "user":
		r.input(m)
	case "assistant":
		r.reply(m)
	case "":
		r.addUnparsed(m.ID, m.raw)
	default:
		r.steps.Report.NoteUnknown(m.Role)
		r.add(m.ID, "", record.Other, m.Role)
	}
	if err := r.flush(); err != nil {
		return err
	}
	for _, p := range m.parts {
		r.part(m, p)
		if err := r.flush(); err != nil {
			return err
		}
	}
	return nil
}

// enter sets what all steps of a message have.
func (r *reader) enter(m *message) {
	r.steps.Time = m.Time.Of.Created.Time
	r.steps.IsReplay = r.isCopy(m)
	if m.Path.Of.Cwd != "" {
		r.steps.Cwd = m.Path.Of.Cwd
	}
}

// isCopy reports whether a fork has copied the message. It then has its old time, and an id from the time of the fork.
func (r *reader) isCopy(m *message) bool {
	forked, created := r.session.Time.Of.Created.At, m.Time.Of.Created.At
	if created.IsZero() || !created.Before(forked) {
		return false
	}
	copied, isKnown := timeInID(m.ID, forked)
	return isKnown && !copied.Before(forked)
}

func (m *message) partsOf(partType text) []*part {
	return slices.DeleteFunc(slices.Clone(m.parts), func(p *part) bool { return p.Type != partType })
}

// textOf returns the texts of some parts as they are written, joined by LF.
func textOf(parts []*part) []byte {
	var texts [][]byte
	for _, p := range parts {
		texts = append(texts, p.Text)
	}
	if texts == nil {
		return nil
	}
	return bytes.Join(texts, []byte("\n"))
}

const beforeUsersShell = `"The following tool was executed by the user"`

func (r *reader) input(m *message) {
	texts := m.partsOf("text")
	typed := slices.DeleteFunc(slices.Clone(texts), func(p *part) bool { return bool(p.IsSynthetic || p.IsIgnored) })
	isRepeated := r.repeatsPrompt
	r.repeatsPrompt = false
	// The parts are written one by one. So a message may be read before it has its typed text, and the keys differ for that.
	switch {
	case !isRepeated && (len(typed) > 0 || len(m.partsOf("file")) > 0):
		s := r.addInput(m, "prompt", "", typed)
		s.Set("prompt_id", m.ID)
		if len(typed) > 0 {
			s.Commit("source", listOf(typed[0].Text))
		}
	case len(typed) == 0 && string(textOf(texts)) == beforeUsersShell:
		r.usersShell = m.ID
	case len(texts) > 0:
		r.addInput(m, "input", source.ByProgram, texts).Set("prompt_id", m.ID)
	}
	if at, isKnown := timeInID(m.revertedBy, m.Time.Of.Created.At); isKnown {
		r.add(m.ID, "reverted", record.Other, history.Rewind).Time = at
	}
}

func (r *reader) addInput(m *message, part, author string, texts []*part) *source.Step {
	s := r.steps.AddInput(string(m.ID)+"/"+part, author, textOf(texts))
	s.Set("source_id", m.ID)
	return s
}

func (r *reader) reply(m *message) {
	// OpenCode also writes a reply of its own, to hold a person's command or to start a subagent.
	tokens := m.Tokens.Of
	hasFailed := m.Error.Kind() == '{'
	isRequest := len(m.partsOf("step-start")) > 0 || hasFailed || !tokens.Input.IsZero() || !tokens.Output.IsZero()
	switch {
	case !isRequest:
	case m.hasEnded():
		r.modelCalls(m)
	default:
		r.unfinished = m
	}
}

func (m *message) hasEnded() bool {
	return m.Time.Of.Completed != millis{} || m.Error.Kind() == '{'
}

// modelCalls makes a step for each request of a reply. Older versions made several for one, and noted each in a part.
func (r *reader) modelCalls(m *message) {
	s := r.add(m.ID, "", record.LLMCall, "")
	s.Commit("output", textOf(m.partsOf("text")))
	requests := m.partsOf("step-finish")
	if len(requests) > 1 {
		m.requestIn(requests[0]).Describe(s)
		for _, p := range requests[1:] {
			further := r.add(p.id, "", record.LLMCall, "")
			m.requestIn(p).Describe(further)
			further.Set("source_id", p.id)
		}
		return
	}
	m.Describe(s)
	switch {
	case !m.hasEnded():
		s.Status = ""
	case m.Time.Of.Completed != millis{}:
		s.Commit("source", listOf(m.counts))
	}
}

func (m *message) requestIn(p *part) Reply {
	return Reply{ID: m.ID, Model: m.Model, Tokens: source.As[Reply](p.raw).Tokens}
}

// bookkeeping lists the types of part that make no step of their own.
var bookkeeping = []text{"text", "reasoning", "file", "agent", "step-start", "step-finish", "snapshot", "patch"}

func (r *reader) part(m *message, p *part) {
	r.steps.Time = m.Time.Of.Created.Time
	name := p.Type
	switch p.Type {
	case "":
		r.addUnparsed(p.id, p.raw)
		return
	case "tool":
		r.toolCall(m, p)
		return
	case "compaction":
		name = history.Compaction
		r.repeatsPrompt = bool(p.IsAutomatic && p.Overflowed)
	case "subtask":
		name = "slash_command"
	case "retry":
	default:
		if slices.Contains(bookkeeping, p.Type) {
			return
		}
		r.steps.Report.NoteUnknown(p.Type)
	}
	r.add(p.id, "", record.Other, name).Commit("input", p.raw)
}

func (r *reader) toolCall(m *message, p *part) {
	state := p.State.Of
	if state.Status == "pending" {
		return // the model is still writing its input
	}
	// OpenCode may set the start again while the tool runs. The part was first stored when the model asked for the call.
	r.steps.Time = state.Time.Of.Start.Time
	if !p.stored.IsZero() && (r.steps.Time.At.IsZero() || p.stored.Before(r.steps.Time.At)) {
		r.steps.Time.At = p.stored
	}
	tool, callID := source.As[text](p.Tool), string(source.As[text](p.CallID))
	call := r.add(p.id, "", record.ToolCall, tool)
	call.UsesAs(source.OpenCode, state.Input)
	if r.usersShell != "" && m.Answers == r.usersShell {
		call.Kind, call.Name = record.Other, history.UserShell
		return
	}
	call.CallID = callID
	switch state.Status {
	case "completed", "error":
	case "running":
		return
	default:
		r.steps.Report.NoteUnknown("tool." + state.Status)
		return
	}
	result := r.add(p.id, "result", record.ToolResult, tool)
	result.CallID = callID
	result.SetTime(state.Time.Of.End.Time)
	state.Describe(result)
	result.Commit("source", listOf(p.Tool, p.CallID, state.Input, state.Output, state.Error, state.Metadata.Of.Exit))
}
