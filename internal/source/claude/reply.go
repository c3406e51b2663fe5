package claude

import (
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A reply is one message of the model. The client writes a line for each of its
// blocks, and repeats the usage on each.
type reply struct {
	id   replyID
	call *heldStep
}

type replyID struct {
	session          string
	message, request text
}

// endRepliesWithoutRequest is called between turns. A gateway may give every
// message the same id, so that alone joins only lines that are adjacent.
func (r *reader) endRepliesWithoutRequest() {
	maps.DeleteFunc(r.replies, func(id replyID, _ *reply) bool { return id.request == "" })
}

func (r *reader) assistant(l *line) {
	m := l.Message.Of
	if m.Model == "<synthetic>" {
		s := r.add(l, "", record.Other, "client_message")
		s.Commit("output", m.Content)
		if l.APIError {
			s.Status = "error"
		}
	} else {
		r.extendReply(l)
	}
	r.toolBlocks(l, blocks(m.Content))
}

func (r *reader) extendReply(l *line) {
	m := l.Message.Of
	id := replyID{r.session, m.ID, l.Request}
	s := r.add(l, "", record.LLMCall, m.Model)
	s.Commit("output", slices.Clip(m.Content))
	counts := m.Usage.Of.counts(s)
	open := r.replies[id]
	if open == nil || m.ID == "" {
		s.reply = &reply{id: id, call: s}
		s.reply.count(counts)
		s.Content["source"] = slices.Clip(l.raw)
		r.replies[id] = s.reply
		return
	}
	// The call covers this line, so s is recorded only if the call was imported
	// before the line was written.
	s.Kind, s.Name = record.Other, "llm_call_continued"
	s.Attrs["message_output_tokens"] = counts["output_tokens"]
	if call := open.call; s.Key != call.Key && !slices.Contains(call.Covers, s.Key) {
		call.Covers = append(call.Covers, s.Key)
		call.Content["source"] = append(append(call.Content["source"], '\n'), l.raw...)
		call.Content["output"] = append(append(call.Content["output"], '\n'), m.Content...)
		open.count(counts)
		call.MarkUnreadableAs(&s.Step)
	}
}

// counts returns the numbers by their attrs, and marks the line's step with those that are unreadable.
func (u usage) counts(s *heldStep) map[string]uint32 {
	return source.Counts(&s.Step, map[string]source.Number{
		"input_tokens":          u.Input,
		"output_tokens":         u.Output,
		"cache_read_tokens":     u.CacheRead,
		"cache_creation_tokens": u.CacheCreation,
	})
}

// count keeps the largest of each number, because output grows from line to line.
func (p *reply) count(counts map[string]uint32) {
	for attr, n := range counts {
		soFar, _ := p.call.Attrs[attr].(uint32)
		p.call.Attrs[attr] = max(soFar, n)
	}
}
