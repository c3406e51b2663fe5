package models

import (
	"fmt"

	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
)

type object = map[string]any

func jsonOf(v any) string { return string(Must(json.Marshal(v, json.Deterministic(true)))) }

// A Reply is what a model says: some words, and then its calls of the tool bash.
// It has taken 100 fresh tokens and 40 from a cache, and given 10.
type Reply struct {
	ID, Words string
	Calls     []Call
}

// A Call asks for a command. Gemini's has no id.
type Call struct{ ID, Command string }

// Model is the name under which every reply comes.
const Model = "model-1"

func (c Call) input() object { return object{"command": c.Command} }

// halves splits a call's input, as a stream does.
func (c Call) halves() []string {
	text := jsonOf(c.input())
	return []string{text[:len(text)/2], text[len(text)/2:]}
}

func named(events []object) (frames []string) {
	for _, e := range events {
		frames = append(frames, fmt.Sprintf("event: %s\ndata: %s\n\n", e["type"], jsonOf(e)))
	}
	return frames
}

func (r Reply) message(content []object) object {
	usage := object{"input_tokens": 100, "cache_read_input_tokens": 40, "output_tokens": 10}
	return object{"id": r.ID, "type": "message", "role": "assistant", "model": Model, "content": content, "usage": usage}
}

func (r Reply) wholeMessage() object {
	content := []object{{"type": "text", "text": r.Words}}
	for _, c := range r.Calls {
		content = append(content, object{"type": "tool_use", "id": c.ID, "name": "bash", "input": c.input()})
	}
	return r.message(content)
}

func (r Reply) messageEvents() []string {
	start := r.message(nil)
	start["usage"].(object)["output_tokens"] = 1
	events := []object{
		{"type": "message_start", "message": start},
		{"type": "content_block_start", "index": 0, "content_block": object{"type": "text", "text": ""}},
		{"type": "ping"},
		{"type": "content_block_delta", "index": 0, "delta": object{"type": "text_delta", "text": r.Words}},
		{"type": "content_block_stop", "index": 0},
	}
	for i, c := range r.Calls {
		block := object{"type": "tool_use", "id": c.ID, "name": "bash", "input": object{}}
		events = append(events, object{"type": "content_block_start", "index": i + 1, "content_block": block})
		for _, half := range c.halves() {
			delta := object{"type": "input_json_delta", "partial_json": half}
			events = append(events, object{"type": "content_block_delta", "index": i + 1, "delta": delta})
		}
		events = append(events, object{"type": "content_block_stop", "index": i + 1})
	}
	return named(append(events,
		object{"type": "message_delta", "delta": object{"stop_reason": "end_turn"}, "usage": object{"output_tokens": 10}},
		object{"type": "message_stop"}))
}

func (r Reply) response(status string, output []object) object {
	usage := object{"input_tokens": 140, "input_tokens_details": object{"cached_tokens": 40}, "output_tokens": 10}
	return object{"id": r.ID, "object": "response", "model": Model, "status": status, "output": output, "usage": usage}
}

func (r Reply) messageItem(content ...object) object {
	return object{"type": "message", "id": "msg_" + r.ID, "role": "assistant", "content": content}
}

func outputText(words string) object { return object{"type": "output_text", "text": words} }

func (c Call) item(arguments string) object {
	return object{"type": "function_call", "id": "fc_" + c.ID, "call_id": c.ID, "name": "bash", "arguments": arguments}
}

func (r Reply) wholeResponse() object {
	output := []object{r.messageItem(outputText(r.Words))}
	for _, c := range r.Calls {
		output = append(output, c.item(jsonOf(c.input())))
	}
	return r.response("completed", output)
}

func (r Reply) responseEvents() []string {
	events := []object{
		{"type": "response.created", "response": r.response("in_progress", nil)},
		{"type": "response.output_item.added", "output_index": 0, "item": r.messageItem()},
		{"type": "response.content_part.added", "output_index": 0, "item_id": "msg_" + r.ID, "content_index": 0, "part": outputText("")},
		{"type": "response.output_text.delta", "output_index": 0, "item_id": "msg_" + r.ID, "content_index": 0, "delta": r.Words},
		{"type": "response.output_item.done", "output_index": 0, "item": r.messageItem(outputText(r.Words))},
	}
	for i, c := range r.Calls {
		add := func(kind, member string, value any) {
			events = append(events, object{"type": "response." + kind, "output_index": i + 1, "item_id": "fc_" + c.ID, member: value})
		}
		add("output_item.added", "item", c.item(""))
		for _, half := range c.halves() {
			add("function_call_arguments.delta", "delta", half)
		}
		add("function_call_arguments.done", "arguments", jsonOf(c.input()))
		add("output_item.done", "item", c.item(jsonOf(c.input())))
	}
	return named(append(events, object{"type": "response.completed", "response": r.wholeResponse()}))
}

var chatUsage = object{"prompt_tokens": 140, "prompt_tokens_details": object{"cached_tokens": 40}, "completion_tokens": 10}

func (c Call) chatCall(index int, arguments string) object {
	return object{"index": index, "id": c.ID, "type": "function", "function": object{"name": "bash", "arguments": arguments}}
}

func (r Reply) wholeCompletion() object {
	var calls []object
	for i, c := range r.Calls {
		calls = append(calls, c.chatCall(i, jsonOf(c.input())))
	}
	choice := object{"index": 0, "finish_reason": "stop", "message": object{"role": "assistant", "content": r.Words, "tool_calls": calls}}
	return object{"id": r.ID, "model": Model, "choices": []object{choice}, "usage": chatUsage}
}

func (r Reply) completionEvents() []string {
	frames := []string{": ping\n\n"}
	add := func(usage any, choices ...object) {
		frames = append(frames, "data: "+jsonOf(object{"id": r.ID, "model": Model, "choices": choices, "usage": usage})+"\n\n")
	}
	delta := func(members object) { add(nil, object{"index": 0, "delta": members}) }
	delta(object{"role": "assistant", "content": r.Words})
	for i, c := range r.Calls {
		delta(object{"tool_calls": []object{c.chatCall(i, "")}})
		for _, half := range c.halves() {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}})
		}
	}
	add(nil, object{"index": 0, "delta": object{}, "finish_reason": "stop"})
	add(chatUsage)
	return append(frames, "data: [DONE]\n\n")
}

func (r Reply) generated(isLast bool, parts ...object) object {
	candidate := object{"content": object{"role": "model", "parts": parts}}
	all := object{"responseId": r.ID, "modelVersion": Model, "candidates": []object{candidate}}
	if isLast {
		candidate["finishReason"] = "STOP"
		all["usageMetadata"] = object{"promptTokenCount": 140, "cachedContentTokenCount": 40, "candidatesTokenCount": 7, "thoughtsTokenCount": 3}
	}
	return all
}

func (r Reply) callParts() (parts []object) {
	for _, c := range r.Calls {
		parts = append(parts, object{"functionCall": object{"name": "bash", "args": c.input()}})
	}
	return parts
}

func (r Reply) wholeGenerated() object {
	return r.generated(true, append([]object{{"text": r.Words}}, r.callParts()...)...)
}

func (r Reply) generatedPieces() (words, calls string) {
	return jsonOf(r.generated(false, object{"text": r.Words})), jsonOf(r.generated(true, r.callParts()...))
}

func (r Reply) generatedEvents() []string {
	words, calls := r.generatedPieces()
	return []string{"data: " + words + "\r\n\r\n", "data: " + calls + "\r\n\r\n"}
}

func (r Reply) generatedArray() []string {
	words, calls := r.generatedPieces()
	return []string{"[" + words, "\n,\r\n" + calls, "\n]"}
}
