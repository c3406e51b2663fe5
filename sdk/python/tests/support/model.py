"""A scripted model, which speaks OpenAI's Responses and Chat Completions, streamed or not, and counts what it serves."""

import json
from collections import Counter

from .http import Server

FAILURE = object()


def call(call_id, tool, **arguments):
    return {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": tool, "arguments": json.dumps(arguments)}


class Model(Server):
    def __init__(self):
        super().__init__()
        self.served = Counter(model_calls=0, tool_calls=0, input_tokens=0, output_tokens=0, cache_read_tokens=0)
        self._replies = []

    def will_say(self, *replies):
        """A reply is a text, a list of items of the Responses API, FAILURE, or a function that returns one of those."""
        self._replies += replies

    def answer(self, method, path, headers, body):
        request = json.loads(body)
        self.served["model_calls"] += 1
        number = self.served["model_calls"]
        reply = self._replies.pop(0)
        reply = reply() if callable(reply) else reply
        if reply is FAILURE:
            return 400, {"content-type": "application/json"}, b'{"error": {"message": "the model refuses"}}'
        usage = {"input_tokens": 100 * number, "output_tokens": 10 + number, "cache_read_tokens": 30 * number}
        calls = [] if isinstance(reply, str) else [item for item in reply if item["type"].endswith(("_call", "_request"))]
        self.served.update(usage, tool_calls=sum("approval_request_id" not in item for item in calls))
        whole, events = (_response if path.endswith("/responses") else _completion)(reply, number, usage)
        if not request.get("stream"):
            return 200, {"content-type": "application/json"}, json.dumps(whole).encode()
        return 200, {"content-type": "text/event-stream"}, "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


def _response(reply, number, usage):
    if isinstance(reply, str):
        text = {"type": "output_text", "text": reply, "annotations": []}
        reply = [{"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed", "content": [text]}]
    response = {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 0,
        "model": "gpt-4.1",
        "status": "completed",
        "output": reply,
        "usage": {
            "input_tokens": usage["input_tokens"],
            "output_tokens": usage["output_tokens"],
            "total_tokens": usage["input_tokens"] + usage["output_tokens"],
            "input_tokens_details": {"cached_tokens": usage["cache_read_tokens"]},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
    events = [{"type": "response.output_item.done", "output_index": index, "item": item} for index, item in enumerate(reply)]
    return response, [*events, {"type": "response.completed", "response": response}]


def _completion(reply, number, usage):
    message = {"role": "assistant", "content": reply if isinstance(reply, str) else None}
    if not isinstance(reply, str):
        message["tool_calls"] = [
            {"index": index, "id": item["call_id"], "type": "function", "function": {"name": item["name"], "arguments": item["arguments"]}}
            for index, item in enumerate(reply)
        ]
    choice = {"index": 0, "finish_reason": "stop" if isinstance(reply, str) else "tool_calls"}
    head = {"id": f"chatcmpl-{number}", "created": 0, "model": "gpt-4.1"}
    counts = {
        "prompt_tokens": usage["input_tokens"],
        "completion_tokens": usage["output_tokens"],
        "total_tokens": usage["input_tokens"] + usage["output_tokens"],
        "prompt_tokens_details": {"cached_tokens": usage["cache_read_tokens"]},
    }
    chunk = {**head, "object": "chat.completion.chunk"}
    chunks = [{**chunk, "choices": [{**choice, "delta": message}]}, {**chunk, "choices": [], "usage": counts}]
    return {**head, "object": "chat.completion", "choices": [{**choice, "message": message}], "usage": counts}, chunks
