package claude

import (
	"maps"
	"slices"

	"github.com/deedlog/deedlog/record"
)

// A reply is one message of the model. The client writes a line for each of its
// blocks, and repeats the usage on each.
type reply struct {
	id   replyID
	call *heldStep

	counts   tokens
	fellBack bool
	passes   map[int]bool // the places of the iterations that have a step of their own

	// The first release read the first line's model, and only the figures at the top of the usage.
	model text
	atTop tokens
}

type replyID struct {
	session          string
	message, request text
	isRepeated       bool
}

// endRepliesWithoutRequest is called between turns. A gateway may give every
// message the same id, so that alone joins only lines that are adjacent.
func (r *reader) endRepliesWithoutRequest() {
	maps.DeleteFunc(r.replies, func(id replyID, _ *reply) bool { return id.request == "" && !id.isRepeated })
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
	id := replyID{r.session, m.ID, l.Request, l.isRepeated}
	s := r.add(l, "", record.LLMCall, m.Model)
	s.Commit("output", slices.Clip(m.Content))
	s.Set("response_id", m.ID)
	s.Set("request_id", l.Request)
	open := r.replies[id]
	if open == nil || m.ID == "" {
		s.reply = &reply{id: id, call: s, counts: tokens{}, passes: map[int]bool{}, model: m.Model, atTop: tokens{}}
		s.Commit("source", slices.Clip(l.raw))
		r.replies[id] = s.reply
		r.count(s.reply, l, s)
		return
	}
	// The call covers this line, so s is recorded only if the call was imported
	// before the line was written.
	s.Kind, s.Name = record.Other, "llm_call_continued"
	s.Attrs["message_output_tokens"] = m.Usage.Of.counts(&s.Step)["output_tokens"]
	if call := open.call; s.Key != call.Key && !slices.Contains(call.Covers, s.Key) {
		call.Covers = append(call.Covers, s.Key)
		if !l.isRepeated {
			call.Content["source"] = append(append(call.Content["source"], '\n'), l.raw...)
		}
		call.Content["output"] = append(append(call.Content["output"], '\n'), m.Content...)
		r.count(open, l, s)
		call.MarkUnreadableAs(&s.Step)
	}
}
