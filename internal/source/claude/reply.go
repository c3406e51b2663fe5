package claude

import (
	"maps"
	"slices"
)

// A reply is one message of the model. The client writes a line for each of its
// blocks, and repeats the usage on each.
type reply struct {
	id    replyID
	call  *heldStep
	usage usage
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
		s := r.add(l, "", "other", "client_message")
		if s.Commit("output", m.Content); l.APIError {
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
	s := r.add(l, "", "llm_call", m.Model)
	s.Commit("output", slices.Clip(m.Content))
	open := r.replies[id]
	if open == nil || m.ID == "" {
		s.reply = &reply{id: id, call: s}
		s.reply.count(m.Usage.Of)
		s.Content["source"] = slices.Clip(l.raw)
		r.replies[id] = s.reply
		return
	}
	// The call covers this line, so s is recorded only if the call was imported
	// before the line was written.
	s.Kind, s.Name = "other", "llm_call_continued"
	s.Attrs["message_output_tokens"] = m.Usage.Of.Output
	if call := open.call; s.Key != call.Key && !slices.Contains(call.Covers, s.Key) {
		call.Covers = append(call.Covers, s.Key)
		call.Content["source"] = append(append(call.Content["source"], '\n'), l.raw...)
		call.Content["output"] = append(append(call.Content["output"], '\n'), m.Content...)
		open.count(m.Usage.Of)
	}
}

// count keeps the largest of each number, because output grows from line to line.
func (p *reply) count(u usage) {
	p.usage = usage{
		max(p.usage.Input, u.Input), max(p.usage.Output, u.Output),
		max(p.usage.CacheRead, u.CacheRead), max(p.usage.CacheCreation, u.CacheCreation),
	}
	for attr, n := range map[string]count{
		"input_tokens": p.usage.Input, "output_tokens": p.usage.Output,
		"cache_read_tokens": p.usage.CacheRead, "cache_creation_tokens": p.usage.CacheCreation,
	} {
		if n > 0 {
			p.call.Attrs[attr] = n
		}
	}
}
