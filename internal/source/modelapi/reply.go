package modelapi

import (
	"bytes"
	"cmp"
	"net/http"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A reader takes in one API's reply. Its methods report whether they could read what they got.
type reader interface {
	// whole takes a reply that is not streamed.
	whole(body []byte) bool
	// event takes the data of one of a stream's events.
	event(data []byte) bool
	// end adds what only the end of the reply settles, such as a call that it has cut off.
	end()
}

// A Reply follows a model's answer. Each method returns the steps that must be durable before the client
// gets the bytes that it was given.
type Reply struct {
	route  Route
	caller Caller
	reader reader

	call  source.Step // the model call
	words []byte
	ready []source.Step
	size  int // of the words and the inputs so far
	// asked counts the calls of each tool.
	asked map[string]int

	// isFinished is set once the model has said all, and isLast by the event that closes the stream.
	isFinished, isLast bool
	// isMidCall is set while the client could take a call for whole that is not in ready yet.
	isMidCall            bool
	isUnread, isRecorded bool
}

// NewReply returns the reply to a request that is sent now. It keeps nothing of the request's history.
func (r *Request) NewReply() *Reply {
	reply := &Reply{route: r.Route, caller: r.Caller, asked: map[string]int{}}
	reply.call = source.NewStep(record.LLMCall, text(r.model))
	reply.call.Time = time.Now()
	reply.reader = r.API.dialect().newReader(reply)
	return reply
}

// Begin takes the provider's status and headers.
func (r *Reply) Begin(status int, header http.Header) {
	r.call.Set("request_id", text(cmp.Or(header.Get("Request-Id"), header.Get("X-Request-Id"))))
	if status/100 != 2 {
		r.call.Attrs["http_status"] = status
		r.call.Status = "error"
	}
}

// Whole takes a reply that is not streamed.
func (r *Reply) Whole(body []byte) []source.Step {
	isRead := r.reader.whole(body)
	if !isRead && r.route.Purpose == Conversation {
		r.noteUnread(body)
	}
	r.isFinished = isRead || r.route.Purpose != Conversation
	return r.End("")
}

// Event takes the data of one of a stream's events.
func (r *Reply) Event(data []byte) []source.Step {
	data = bytes.TrimSpace(data)
	switch {
	case len(data) == 0:
	case string(data) == "[DONE]":
		r.isLast = true
	case !r.reader.event(data):
		r.noteUnread(data)
	}
	if r.isLast {
		return r.End("")
	}
	return r.take()
}

// IsMidCall reports whether the events so far must wait for the next, because they let a client run a call that has no step yet.
func (r *Reply) IsMidCall() bool { return r.isMidCall }

// End returns the model call, unless an event has closed the stream before. status is for a reply that is not finished.
func (r *Reply) End(status string) []source.Step {
	r.reader.end()
	r.isMidCall, r.isLast = false, false // whatever still comes is read as before
	if r.isRecorded {
		return r.take()
	}
	r.isRecorded = true
	if r.isFinished {
		status = record.OutcomeOK
	}
	r.call.Status = cmp.Or(r.call.Status, status)
	r.call.Attrs["duration_ms"] = time.Since(r.call.Time).Milliseconds()
	r.call.Commit("output", r.words)
	r.ready = append([]source.Step{r.call}, r.ready...)
	return r.take()
}

func (r *Reply) take() []source.Step {
	steps := r.ready
	r.ready = nil
	for i := range steps {
		r.caller.sign(&steps[i])
	}
	return steps
}

func (r *Reply) noteUnread(part []byte) {
	if r.isUnread {
		return
	}
	r.isUnread = true
	s := source.NewStep(record.Other, source.UnreadReply)
	s.Status = "error"
	s.Commit("source", bytes.Clone(part))
	r.ready = append(r.ready, s)
}

// identify takes what the reply says of itself. That outranks the model which was asked for, as that may be an alias.
func (r *Reply) identify(id, model text) {
	r.call.Set("response_id", id)
	r.call.Name = cmp.Or(string(model), r.call.Name)
}

func (r *Reply) say(words text) { r.words = r.keep(r.words, []byte(words.Plain())) }

// keep is append for what comes in pieces.
func (r *Reply) keep(kept, more []byte) []byte {
	r.size += len(more)
	return append(kept, more...)
}

// Size is about how much of a stream has been kept.
func (r *Reply) Size() int { return r.size }

func (r *Reply) fail() {
	r.call.Status = "error"
	r.isLast = true
}

// count takes the numbers of tokens, of which the input includes the cached ones. Those that come later stand.
func (r *Reply) count(input, output, cacheRead, cacheCreation source.Number) {
	counts := source.Counts(&r.call, map[string]source.Number{
		"input_tokens":          input,
		"output_tokens":         output,
		"cache_read_tokens":     cacheRead,
		"cache_creation_tokens": cacheCreation,
	})
	for attr, n := range counts {
		r.call.Attrs[attr] = n
	}
}
