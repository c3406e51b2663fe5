package modelapi

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/codex"
)

// This file reads OpenAI's Responses API.

type item struct {
	Type      text           `json:"type"`
	ID        text           `json:"id"`
	Role      text           `json:"role"`
	Content   jsontext.Value `json:"content"`
	CallID    text           `json:"call_id"`
	Name      text           `json:"name"`
	Namespace text           `json:"namespace"`
	Status    text           `json:"status"`
	Arguments jsontext.Value `json:"arguments"`
	Input     jsontext.Value `json:"input"`
	Action    jsontext.Value `json:"action"`
	Actions   jsontext.Value `json:"actions"`
	Operation jsontext.Value `json:"operation"`
	Code      jsontext.Value `json:"code"`
	Queries   jsontext.Value `json:"queries"`
	Output    jsontext.Value `json:"output"`
	Error     jsontext.Value `json:"error"`
	// These two say where some tools run.
	Execution   text `json:"execution"`
	Environment object[struct {
		Type text `json:"type"`
	}] `json:"environment"`

	streamed []byte // the input, as far as it has come
}

func (it *item) isCall() bool   { return strings.HasSuffix(string(it.Type), "_call") }
func (it *item) isResult() bool { return strings.HasSuffix(string(it.Type), "_output") }

func (it *item) runsAtProvider() bool {
	isForClient := it.CallID != "" || it.Type == "function_call" || it.Type == "custom_tool_call"
	return !isForClient || it.Execution == "server" || strings.HasPrefix(string(it.Environment.Of.Type), "container")
}

// input returns JSON, or free text.
func (it *item) input() []byte {
	for _, value := range []jsontext.Value{it.Arguments, it.Input, it.Action, it.Actions, it.Operation, it.Code, it.Queries} {
		if words := source.As[text](value); words != "" {
			return []byte(words.Plain())
		}
		if value.Kind() == '{' || value.Kind() == '[' {
			return value
		}
	}
	return it.streamed
}

// toolOf names a tool of Codex as its hooks do.
func (c Caller) toolOf(it *item) string {
	name := cmp.Or(string(it.Name), strings.TrimSuffix(string(it.Type), "_call"))
	switch {
	case c.is(source.Codex):
		return codex.HookName(string(it.Namespace), name)
	case it.Namespace != "":
		return string(it.Namespace) + "." + name
	}
	return name
}

var errInBackground = errors.New("with background set, the model's tool calls would be fetched by a route that the gateway does not read")

func readResponsesRequest(r *Request, body []byte) error {
	var in struct {
		head
		Input        place          `json:"input"`
		Background   source.Flag    `json:"background"`
		Previous     text           `json:"previous_response_id"`
		Conversation jsontext.Value `json:"conversation"`
		CacheKey     text           `json:"prompt_cache_key"`
	}
	if err := source.Decode(body, &in); err != nil {
		return err
	}
	if in.Background && !in.Stream {
		return errInBackground
	}
	r.takeHead(in.head)
	r.Continues = string(in.Previous)
	if r.is(source.Codex) {
		r.Session = cmp.Or(r.Session, string(in.CacheKey))
	}
	r.Session = cmp.Or(r.Session, string(source.As[text](in.Conversation)), string(source.As[item](in.Conversation).ID))
	input := in.Input.in(body)
	if input.Kind() == '"' {
		r.open(input)
	}
	calls := map[text]*item{}
	items := source.As[list[item]](input)
	for i := range items {
		switch it := &items[i].Of; {
		case it.isResult() && it.CallID != "":
			r.addOutput(it, calls[it.CallID])
		case it.isCall():
			calls[it.CallID] = it
			r.modelSpoke()
		case it.Role == "assistant":
			r.modelSpoke()
		case it.Role == "user":
			r.open(it.Content)
		}
	}
	return nil
}

// addOutput takes a result, with its call if the history has that.
func (r *Request) addOutput(output, call *item) {
	result := Result{ID: string(output.CallID), output: output.Output}
	switch {
	case call == nil:
	case call.runsAtProvider():
		return // the reply had it
	default:
		result.tool = r.toolOf(call)
	}
	switch {
	case call != nil && r.is(source.Codex):
		result.judge = func(s *source.Step) { codex.ReadResult(s, call.input(), output.Output) }
	case output.Status == "failed":
		result.judge = func(s *source.Step) { s.Status = "error" }
	}
	r.addResult(result)
}

type response struct {
	ID     text       `json:"id"`
	Model  text       `json:"model"`
	Status text       `json:"status"`
	Output list[item] `json:"output"`
	Usage  object[struct {
		Input   source.Number        `json:"input_tokens"`
		Output  source.Number        `json:"output_tokens"`
		Details object[cacheDetails] `json:"input_tokens_details"`
	}] `json:"usage"`
}

type cacheDetails struct {
	Read    source.Number `json:"cached_tokens"`
	Written source.Number `json:"cache_write_tokens"`
}

type responsesReader struct {
	*Reply
	open map[text]*item // the calls that have not ended, by the items' ids
	// isWhole has those of them whose input has ended.
	isWhole map[text]bool
	// isTaken has the calls and results that have a step, since the last event repeats them.
	isTaken map[string]bool
}

func newResponsesReader(r *Reply) reader {
	return &responsesReader{Reply: r, open: map[text]*item{}, isWhole: map[text]bool{}, isTaken: map[string]bool{}}
}

func (r *responsesReader) whole(body []byte) bool {
	all := source.As[response](body)
	r.takeResponse(all)
	return all.Output != nil && isJSON(body)
}

func (r *responsesReader) takeResponse(all response) {
	r.identify(all.ID, all.Model)
	usage := all.Usage.Of
	r.count(usage.Input, usage.Output, usage.Details.Of.Read, usage.Details.Of.Written)
	hasWords := r.words != nil
	for _, it := range all.Output {
		if it.Of.Type != "message" || !hasWords {
			r.finish(&it.Of)
		}
	}
	if all.Status == "failed" {
		r.fail()
	}
}

func (r *responsesReader) event(data []byte) bool {
	var e struct {
		Type     text             `json:"type"`
		Response object[response] `json:"response"`
		Item     object[item]     `json:"item"`
		ItemID   text             `json:"item_id"`
		Delta    text             `json:"delta"`
		// A call's last event has one of these.
		Arguments text `json:"arguments"`
		Input     text `json:"input"`
	}
	if source.Decode(data, &e) != nil {
		return false
	}
	it := &e.Item.Of
	switch e.Type {
	case "response.created":
		r.identify(e.Response.Of.ID, e.Response.Of.Model)
	case "response.output_item.added":
		if it.isCall() {
			r.open[it.ID] = it
		}
	case "response.function_call_arguments.delta", "response.custom_tool_call_input.delta":
		if call := r.open[e.ItemID]; call != nil {
			call.streamed = r.keep(call.streamed, []byte(e.Delta.Plain()))
		}
	case "response.function_call_arguments.done", "response.custom_tool_call_input.done":
		if call := r.open[e.ItemID]; call != nil {
			if whole := cmp.Or(e.Arguments, e.Input).Plain(); whole != "" && whole != string(call.streamed) {
				call.streamed = r.keep(nil, []byte(whole))
			}
			r.isWhole[e.ItemID] = true
		}
	case "response.output_item.done":
		delete(r.open, it.ID)
		delete(r.isWhole, it.ID)
		r.finish(it)
	case "response.completed", "response.incomplete", "response.failed":
		r.takeResponse(e.Response.Of)
		r.isFinished, r.isLast = true, true
		if e.Type == "response.failed" {
			r.fail()
		}
	case "error":
		r.fail()
	}
	r.isMidCall = len(r.isWhole) > 0
	return e.Type != ""
}

func (r *responsesReader) finish(it *item) {
	id := cmp.Or(it.CallID, it.ID)
	brief := string(it.Type + " " + id + " " + it.Name)
	key := brief
	// Some providers give several calls one id, and some leave the input out where they repeat a call.
	if input := it.input(); len(input) > 0 && (id == "" || it.isCall() && !it.runsAtProvider()) {
		key += " " + string(input)
	}
	switch {
	case it.Type == "message":
		r.say(text(wordsOf(it.Content)))
	case r.isTaken[key]:
	case it.isCall():
		c := call{id: id, tool: text(r.caller.toolOf(it)), input: it.input(), atProvider: it.runsAtProvider()}
		if c.atProvider && (it.Status == "completed" || it.Status == "failed") {
			c.status = okUnless(it.Status == "failed" || it.Error.Kind() == '"' || it.Error.Kind() == '{')
		}
		r.ask(c)
	case it.isResult() && it.CallID != "" && r.route.Purpose == Conversation:
		r.providerAnswered(it.CallID, it.Output, "")
	}
	r.isTaken[key] = true
	r.isTaken[brief] = true
}

// end keeps a call that was cut off only if the client has got all of its input.
func (r *responsesReader) end() {
	for _, id := range slices.Sorted(maps.Keys(r.open)) {
		if it := r.open[id]; !it.runsAtProvider() && (r.isWhole[id] || isJSON(it.input())) {
			r.finish(it)
		}
	}
	clear(r.open)
	clear(r.isWhole)
}
