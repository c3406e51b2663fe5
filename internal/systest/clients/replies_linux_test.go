package clients

import "fmt"

// This file puts a reply into the form of each API.

const lastWords = "All done."

func emptyMessage(r reply, outputTokens uint64) object {
	usage := object{
		"input_tokens": r.fresh, "cache_read_input_tokens": r.cacheRead, "cache_creation_input_tokens": r.cacheCreation,
		"output_tokens": outputTokens,
	}
	return object{
		"id": fmt.Sprint("msg_", r.serial), "type": "message", "role": "assistant", "model": "claude-sonnet-4-5",
		"content": []any{}, "usage": usage,
	}
}

// anthropicMessage is a reply that is not streamed, which Claude Code may ask for after a stream has broken off.
func anthropicMessage(r reply) object {
	message := emptyMessage(r, r.output)
	message["content"], message["stop_reason"] = []object{{"type": "text", "text": lastWords}}, "end_turn"
	var blocks []object
	for _, call := range r.calls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.id, "name": call.name, "input": call.input})
	}
	if blocks != nil {
		message["content"], message["stop_reason"] = blocks, "tool_use"
	}
	return message
}

func anthropicEvents(r reply) []object {
	events := []object{{"type": "message_start", "message": emptyMessage(r, 1)}}
	addBlock := func(index int, block, delta object) {
		events = append(events,
			object{"type": "content_block_start", "index": index, "content_block": block},
			object{"type": "content_block_delta", "index": index, "delta": delta},
			object{"type": "content_block_stop", "index": index})
	}
	stop := "tool_use"
	if len(r.calls) == 0 {
		stop = "end_turn"
		addBlock(0, object{"type": "text", "text": ""}, object{"type": "text_delta", "text": lastWords})
	}
	for i, call := range r.calls {
		block := object{"type": "tool_use", "id": call.id, "name": call.name, "input": object{}}
		addBlock(i, block, object{"type": "input_json_delta", "partial_json": jsonOf(call.input)})
	}
	return append(events,
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": r.output}},
		object{"type": "message_stop"})
}

func openAIEvents(r reply) []object {
	id := fmt.Sprint("resp_", r.serial)
	events := []object{{"type": "response.created", "response": object{"id": id}}}
	addItem := func(item object) { events = append(events, object{"type": "response.output_item.done", "item": item}) }
	if len(r.calls) == 0 {
		content := []object{{"type": "output_text", "text": lastWords}}
		addItem(object{"type": "message", "role": "assistant", "id": fmt.Sprint("msg_", r.serial), "content": content})
	}
	for _, call := range r.calls {
		addItem(openAIItem(call))
	}
	input := r.fresh + r.cacheRead
	usage := object{
		"input_tokens": input, "input_tokens_details": object{"cached_tokens": r.cacheRead},
		"output_tokens": r.output, "total_tokens": input + r.output,
	}
	return append(events, object{"type": "response.completed", "response": object{"id": id, "usage": usage}})
}

func openAIItem(call toolCall) object {
	if text, isText := call.input.(string); isText {
		return object{"type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": text}
	}
	arguments := jsonOf(call.input)
	return object{"type": "function_call", "call_id": call.id, "name": call.name, "namespace": call.namespace, "arguments": arguments}
}

func geminiEvents(r reply) []object {
	var parts []object
	for _, call := range r.calls {
		asked := object{"id": call.id, "name": call.name, "args": call.input}
		if call.lacksID {
			delete(asked, "id")
		}
		parts = append(parts, object{"functionCall": asked})
	}
	if parts == nil {
		parts = []object{{"text": lastWords}}
	}
	input := r.fresh + r.cacheRead
	usage := object{
		"promptTokenCount": input, "cachedContentTokenCount": r.cacheRead, "candidatesTokenCount": r.output, "totalTokenCount": input + r.output,
	}
	candidate := object{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}
	return []object{{"responseId": fmt.Sprint("gem_", r.serial), "candidates": []object{candidate}, "usageMetadata": usage}}
}

func openAIResponse(r reply) object {
	events := openAIEvents(r)
	response := events[len(events)-1]["response"].(object)
	var output []any
	for _, event := range events[1 : len(events)-1] {
		item := event["item"].(object)
		delete(item, "namespace")
		output = append(output, item)
	}
	response["model"], response["output"] = "gpt-4.1", output
	response["usage"].(object)["output_tokens_details"] = object{"reasoning_tokens": 0}
	return response
}

func chatCompletion(r reply) object {
	message := object{"role": "assistant", "content": lastWords}
	var calls []object
	for _, call := range r.calls {
		calls = append(calls, object{"id": call.id, "type": "function", "function": object{"name": call.name, "arguments": jsonOf(call.input)}})
	}
	if calls != nil {
		message["content"], message["tool_calls"] = nil, calls
	}
	input := r.fresh + r.cacheRead
	usage := object{
		"prompt_tokens": input, "prompt_tokens_details": object{"cached_tokens": r.cacheRead},
		"completion_tokens": r.output, "total_tokens": input + r.output,
	}
	return object{"id": fmt.Sprint("chat_", r.serial), "model": "gpt-4.1", "choices": []object{{"index": 0, "message": message}}, "usage": usage}
}
