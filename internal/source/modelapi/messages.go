package modelapi

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/claude"
)

// This file reads Anthropic's Messages API.

type block struct {
	Type    text        `json:"type"`
	ID      text        `json:"id"`
	Name    text        `json:"name"`
	CallID  text        `json:"tool_use_id"`
	IsError source.Flag `json:"is_error"`
}

type historyBlock struct {
	block
	Content place `json:"content"`
}

func readMessagesRequest(r *Request, body []byte) error {
	var in struct {
		head
		Metadata object[struct {
			User text `json:"user_id"`
		}] `json:"metadata"`
		Messages list[struct {
			Role    text  `json:"role"`
			Content place `json:"content"`
		}] `json:"messages"`
	}
	if err := source.Decode(body, &in); err != nil {
		return err
	}
	r.takeHead(in.head)
	if r.is(source.Claude) {
		r.Session = cmp.Or(r.Session, sessionInUser(string(in.Metadata.Of.User)))
	}
	if len(in.Messages) > 0 {
		r.open(in.Messages[0].Of.Content.in(body))
	}
	tools := map[text]text{}
	for _, message := range in.Messages {
		if message.Of.Role == "assistant" {
			r.modelSpoke()
		}
		content := message.Of.Content.in(body)
		for _, item := range source.As[list[historyBlock]](content) {
			switch b := item.Of; b.Type {
			case "tool_use":
				tools[b.ID] = b.Name
			case "tool_result":
				output := b.Content.in(content)
				r.addResult(Result{ID: string(b.CallID), tool: string(tools[b.CallID]), output: output, judge: r.judgeOf(output, bool(b.IsError))})
			}
		}
	}
	return nil
}

// sessionInUser is for versions of Claude Code that name the session only there.
func sessionInUser(user string) string {
	_, session, _ := strings.Cut(user, "_session_")
	return cmp.Or(string(source.As[struct {
		Session text `json:"session_id"`
	}]([]byte(user)).Session), session)
}

func (r *Request) judgeOf(output jsontext.Value, isError bool) func(*source.Step) {
	if r.is(source.Claude) {
		return func(s *source.Step) { claude.ReadResult(s, output, isError) }
	}
	return func(s *source.Step) { s.Status = okUnless(isError) }
}

func okUnless(failed bool) string {
	if failed {
		return "error"
	}
	return "ok"
}

type replyBlock struct {
	block
	Content jsontext.Value `json:"content"`
	Text    text           `json:"text"`
	Input   jsontext.Value `json:"input"`

	streamed []byte // the input, as far as it has come
}

type message struct {
	ID      text             `json:"id"`
	Model   text             `json:"model"`
	Content list[replyBlock] `json:"content"`
	Usage   jsontext.Value   `json:"usage"`
}

type messagesReader struct {
	*Reply
	open   map[string]*replyBlock // the calls that have not ended, by index
	usages []jsontext.Value
}

func newMessagesReader(r *Reply) reader {
	r.call.Attrs["input_excludes_cache"] = true
	return &messagesReader{Reply: r, open: map[string]*replyBlock{}}
}

func (r *messagesReader) whole(body []byte) bool {
	m := source.As[message](body)
	r.begin(m)
	return m.Content != nil && isJSON(body)
}

func (r *messagesReader) begin(m message) {
	r.identify(m.ID, m.Model)
	r.noteUsage(m.Usage)
	for _, b := range m.Content {
		r.finish(&b.Of)
	}
}

func (r *messagesReader) noteUsage(usage jsontext.Value) {
	if usage.Kind() == '{' {
		r.usages = append(r.usages[:min(len(r.usages), 1)], usage) // the first has the input, and the last the rest
	}
}

func (r *messagesReader) event(data []byte) bool {
	var e struct {
		Type    text               `json:"type"`
		Index   jsontext.Value     `json:"index"`
		Message object[message]    `json:"message"`
		Block   object[replyBlock] `json:"content_block"`
		Usage   jsontext.Value     `json:"usage"`
		Delta   object[struct {
			Text text `json:"text"`
			JSON text `json:"partial_json"`
		}] `json:"delta"`
	}
	if source.Decode(data, &e) != nil {
		return false
	}
	index := string(e.Index)
	switch e.Type {
	case "message_start":
		r.begin(e.Message.Of)
	case "content_block_start":
		r.close(index)
		r.open[index] = &e.Block.Of
	case "content_block_delta":
		r.say(e.Delta.Of.Text)
		if b := r.open[index]; b != nil {
			b.streamed = r.keep(b.streamed, []byte(e.Delta.Of.JSON.Plain()))
		}
	case "content_block_stop":
		r.close(index)
	case "message_delta":
		r.noteUsage(e.Usage)
		r.closeAll()
		r.isFinished = true
	case "message_stop":
		r.closeAll()
		r.isFinished, r.isLast = true, true
	case "error":
		r.fail()
	}
	return e.Type != ""
}

func (r *messagesReader) close(index string) {
	if b := r.open[index]; b != nil {
		r.finish(b)
		delete(r.open, index)
	}
}

func (r *messagesReader) closeAll() {
	for _, index := range slices.Sorted(maps.Keys(r.open)) {
		r.close(index)
	}
}

func (r *messagesReader) finish(b *replyBlock) {
	switch kind := string(b.Type); {
	case kind == "text":
		r.say(b.Text)
	case strings.HasSuffix(kind, "tool_use"):
		input := b.streamed
		if len(input) == 0 {
			input = b.Input
		}
		r.ask(call{id: b.ID, tool: b.Name, input: input, atProvider: kind != "tool_use"})
	case strings.HasSuffix(kind, "tool_result"):
		claude.ReadProvidersResult(r.providerAnswered(b.CallID, b.Content, okUnless(bool(b.IsError))), b.Content)
	}
}

// end keeps a call that was cut off only if the client has got all of its input.
func (r *messagesReader) end() {
	maps.DeleteFunc(r.open, func(_ string, b *replyBlock) bool {
		beganWhole := len(b.streamed) == 0 && len(source.As[map[string]jsontext.Value](b.Input)) > 0
		return !beganWhole && !isJSON(b.streamed)
	})
	r.closeAll()
	if r.isRecorded {
		return
	}
	for _, pass := range claude.Count(&r.call, r.usages) {
		pass.Attrs["input_excludes_cache"] = true
		r.ready = append(r.ready, pass)
	}
}
