"""Finds prompts, calls and their answers in a graph's state, whose form is the graph's own."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage, convert_to_messages
from langgraph.types import Command
from pydantic import BaseModel


def new_prompts(input: object) -> list[object]:
    """Returns what the user has said since the model's last turn. An input without messages is one prompt."""
    given: Any = input if isinstance(input, list) else _members(input).get("messages")
    if given is None:
        return [input]
    try:
        messages = convert_to_messages(given if isinstance(given, list) else [given])
    except (ValueError, TypeError, NotImplementedError):
        return [input]
    prompts: list[object] = []
    for message in messages:
        if isinstance(message, HumanMessage):
            prompts.append(message.content)
        elif not isinstance(message, SystemMessage):
            prompts.clear()
    return prompts


def prompts_added_by(command: Command[str]) -> list[object]:
    return new_prompts(command.update) if "messages" in _members(command.update) else []


def waiting_calls(state: object) -> list[ToolCall]:
    """Returns the calls of the model's last message that no message answers."""
    members = _members(state)
    if members.get("__type") == "tool_call_with_context":  # a task for one call
        return [members["tool_call"]]
    waiting: dict[str | None, ToolCall] = {}
    for message in _messages_in(state):
        if isinstance(message, AIMessage):
            waiting = {call["id"]: call for call in message.tool_calls if call["id"]}
        elif isinstance(message, ToolMessage):
            waiting.pop(message.tool_call_id, None)
    return list(waiting.values())


def answers_in(update: object) -> list[ToolMessage]:
    """Returns the answers that follow the model's last message in a node's output, which may hold the whole history."""
    answers: list[ToolMessage] = []
    for message in _messages_in(update):
        if isinstance(message, AIMessage) and message.tool_calls:
            answers.clear()
        elif isinstance(message, ToolMessage):
            answers.append(message)
    return answers


def as_content(message: BaseMessage) -> dict[str, object]:
    """Leaves out what only LangChain keeps of a message."""
    content: dict[str, object] = {"role": message.type.removesuffix("MessageChunk").lower(), "content": message.content}
    if isinstance(message, AIMessage) and message.tool_calls:
        content["tool_calls"] = message.tool_calls
    if isinstance(message, ToolMessage):
        content["tool_call_id"] = message.tool_call_id
    return content


def _messages_in(value: object, depth: int = 4) -> Iterator[BaseMessage]:
    """Looks as deep as a list of commands with updates goes."""
    if isinstance(value, BaseMessage):
        yield value
    elif isinstance(value, Mapping) and value.get("role") == "tool":
        status = "error" if value.get("status") == "error" else "success"
        yield ToolMessage(str(value.get("content")), tool_call_id=str(value.get("tool_call_id")), status=status)
    elif depth > 0:
        for item in value if isinstance(value, list | tuple) else _members(value).values():
            yield from _messages_in(item, depth - 1)


def _members(value: object) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, Command):
        return {"update": value.update}
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return {}
