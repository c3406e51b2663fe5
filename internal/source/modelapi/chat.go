package modelapi

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
)

// This file reads OpenAI's Chat Completions API, and its embeddings.

type chatMessage struct {
	Role    text           `json:"role"`
	Content jsontext.Value `json:"content"`
	Calls   list[chatCall] `json:"tool_calls"`
	CallID  text           `json:"tool_call_id"`
	// These two are of the older form, which has one call and no id.
	Function object[function] `json:"function_call"`
	Name     text             `json:"name"`
}

type chatCall struct {
	Index    jsontext.Value   `json:"index"`
	ID       text             `json:"id"`
	Function object[function] `json:"function"`
	Custom   object[function] `json:"custom"`
}

type function struct {
	Name      text           `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	Input     text           `json:"input"`
}

func (c chatCall) tool() text { return cmp.Or(c.Function.Of.Name, c.Custom.Of.Name) }

// input also takes an object, which some providers give in place of its text.
func (c chatCall) input() []byte {
	arguments := c.Function.Of.Arguments
	if arguments.Kind() == '{' {
		return arguments
	}
	return []byte(cmp.Or(source.As[text](arguments), c.Custom.Of.Input).Plain())
}

// calls has the older form too.
func (m chatMessage) calls() (calls []chatCall) {
	for _, c := range m.Calls {
		calls = append(calls, c.Of)
	}
	if m.Function.Of.Name != "" || m.Function.Of.Arguments != nil {
		calls = append(calls, chatCall{Function: m.Function})
	}
	return calls
}

func readChatRequest(r *Request, body []byte) error {
	var in struct {
		head
		Messages list[chatMessage] `json:"messages"`
	}
	if err := source.Decode(body, &in); err != nil {
		return err
	}
	r.takeHead(in.head)
	tools := map[text]text{}
	answered := map[string]int{} // since the model spoke, by tool
	for _, message := range in.Messages {
		switch m := message.Of; m.Role {
		case "user":
			r.open(m.Content)
		case "assistant":
			r.modelSpoke()
			clear(answered)
			for _, c := range m.calls() {
				tools[c.ID] = c.tool()
			}
		case "tool", "function":
			tool := string(cmp.Or(m.Name, tools[m.CallID]))
			answered[tool]++
			r.addResult(Result{ID: string(m.CallID), PlaceID: placeID(tool, answered[tool]), tool: tool, output: m.Content})
		}
	}
	return nil
}

type completion struct {
	ID      text `json:"id"`
	Model   text `json:"model"`
	Choices list[struct {
		Index   jsontext.Value      `json:"index"`
		Message object[chatMessage] `json:"message"`
		Delta   object[chatMessage] `json:"delta"`
		Reason  text                `json:"finish_reason"`
	}] `json:"choices"`
	Usage object[struct {
		Input   source.Number        `json:"prompt_tokens"`
		Output  source.Number        `json:"completion_tokens"`
		Details object[cacheDetails] `json:"prompt_tokens_details"`
	}] `json:"usage"`
	Error jsontext.Value `json:"error"`
}

// A streamedCall is a call as far as it has come.
type streamedCall struct {
	call
	choice, index string
	// recorded is what its last step has of it, or nil.
	recorded *callState
	isCustom bool
	braces   braces
	// hasClosed is set once its input has been a whole object, and isFollowed once its choice has begun another call.
	hasClosed, isFollowed bool
}

type callState struct {
	id, tool text
	size     int
}

func (c *streamedCall) hasNoInput() bool { return len(bytes.TrimSpace(c.input)) == 0 }

type chatReader struct {
	*Reply
	calls []*streamedCall
}

func newChatReader(r *Reply) reader { return &chatReader{Reply: r} }

func (r *chatReader) whole(body []byte) bool {
	c := source.As[completion](body)
	r.takeCompletion(c)
	return c.Choices != nil && isJSON(body)
}

func (r *chatReader) event(data []byte) bool {
	var c completion
	if source.Decode(data, &c) != nil {
		return false
	}
	r.takeCompletion(c)
	return c.Choices != nil || c.Error != nil || c.ID != "" || !c.Usage.Of.Input.IsZero()
}

func (r *chatReader) takeCompletion(c completion) {
	r.identify(c.ID, c.Model)
	usage := c.Usage.Of
	r.count(usage.Input, usage.Output, usage.Details.Of.Read, usage.Details.Of.Written)
	for _, each := range c.Choices {
		choice := each.Of
		r.say(text(wordsOf(choice.Message.Of.Content) + wordsOf(choice.Delta.Of.Content)))
		for _, whole := range choice.Message.Of.calls() {
			r.ask(call{id: whole.ID, tool: whole.tool(), input: whole.input()})
		}
		for _, piece := range choice.Delta.Of.calls() {
			r.extend(string(choice.Index), piece)
		}
		if choice.Reason != "" {
			r.finishCalls(func(c *streamedCall) bool { return c.choice == string(choice.Index) })
			r.isFinished = true
		}
	}
	// Its input may still come, between the pieces of the next.
	r.isMidCall = slices.ContainsFunc(r.calls, func(c *streamedCall) bool { return c.isFollowed && c.recorded == nil && c.hasNoInput() })
	if c.Error.Kind() == '{' {
		r.fail()
	}
}

// extend adds a piece to its call. No event ends a call, and some clients run one as soon as its input parses, or the next begins.
func (r *chatReader) extend(choice string, piece chatCall) {
	c := r.callOf(choice, piece)
	if c == nil {
		r.finishCalls(func(c *streamedCall) bool { return c.choice == choice && c.isCustom })
		for _, earlier := range r.calls {
			earlier.isFollowed = earlier.isFollowed || earlier.choice == choice
		}
		c = &streamedCall{choice: choice, index: string(piece.Index)}
		r.calls = append(r.calls, c)
	}
	c.id = cmp.Or(c.id, piece.ID)
	// Some providers repeat the name with each piece, and some send it in pieces.
	if name := piece.tool(); name != c.tool {
		c.tool += text(r.keep(nil, []byte(name)))
	}
	c.isCustom = c.isCustom || piece.Custom.Of.Name != ""
	more := piece.input()
	c.input = r.keep(c.input, more)
	closes := !c.isCustom && c.braces.closeIn(more)
	c.hasClosed = c.hasClosed || closes
	if c.tool != "" && (closes || c.hasClosed && len(more) == 0) {
		r.finish(c)
	}
}

// callOf returns the call that a piece goes on with, or nil. Some providers give all calls one index.
func (r *chatReader) callOf(choice string, piece chatCall) *streamedCall {
	for i := len(r.calls) - 1; i >= 0; i-- {
		c := r.calls[i]
		if c.choice != choice || c.index != string(piece.Index) {
			continue
		}
		hasOtherID := piece.ID != "" && c.id != "" && piece.ID != c.id
		startsAnew := piece.ID == "" && piece.tool() != "" && c.recorded != nil && len(piece.input()) > 0
		if hasOtherID || startsAnew {
			return nil
		}
		return c
	}
	return nil
}

// finish records a call again if it has grown since, as the client may have run either.
func (r *chatReader) finish(c *streamedCall) {
	now := callState{c.id, c.tool, len(bytes.TrimSpace(c.input))}
	if c.recorded == nil || *c.recorded != now {
		c.recorded = &now
		r.ask(c.call)
	}
}

func (r *chatReader) finishCalls(isWanted func(*streamedCall) bool) {
	for _, c := range r.calls {
		if isWanted(c) {
			r.finish(c)
		}
	}
}

// end leaves out only a call that was cut off in the midst of its JSON, which no client can run.
func (r *chatReader) end() {
	r.finishCalls(func(c *streamedCall) bool { return r.isLast || c.isCustom || c.hasClosed || c.hasNoInput() })
}

// braces follows JSON that comes in pieces, without reading any twice.
type braces struct {
	depth              int
	inString, inEscape bool
}

// closeIn reports whether the outermost object closes in the next piece.
func (b *braces) closeIn(piece []byte) (closes bool) {
	for _, c := range piece {
		switch {
		case b.inEscape:
			b.inEscape = false
		case b.inString:
			b.inEscape = c == '\\'
			b.inString = c != '"'
		case c == '"':
			b.inString = true
		case c == '{':
			b.depth++
		case c == '}':
			b.depth--
			closes = closes || b.depth == 0
		}
	}
	return closes
}
