"""Reads the items of the Responses API, in which the SDK keeps the input and the output of every model."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from agents import Agent, ApplyPatchTool, ComputerTool, Handoff, LocalShellTool, ShellTool

Item = dict[str, Any]

_LOCAL_TOOLS = {
    "shell_call": ShellTool,
    "local_shell_call": LocalShellTool,
    "apply_patch_call": ApplyPatchTool,
    "computer_call": ComputerTool,
}
_HOSTED_CALLS = ("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call")
_INPUT_MEMBERS = ("arguments", "input", "action", "operation", "queries", "code")
_ENDS = {"completed": "ok", "failed": "error", "incomplete": "interrupted"}


def as_items(values: Iterable[Any]) -> list[Item]:
    return [value if isinstance(value, dict) else value.model_dump(exclude_none=True, warnings=False) for value in values]


def new_prompts(input: str | list[Any]) -> list[object]:
    """Returns what the user has said since the model's last turn. The rest of a list is history."""
    if isinstance(input, str):
        return [input]
    prompts: list[object] = []
    for item in as_items(input):
        if item.get("role") == "user":
            prompts.append(item.get("content"))
        elif item.get("role") not in ("system", "developer"):
            prompts.clear()
    return prompts


def call_id_of(item: Item) -> str:
    """A hosted MCP call that needed approval goes by the id of its request."""
    if item.get("call_id") is not None:
        return str(item["call_id"])
    return str(item.get("approval_request_id") or item.get("id"))


@dataclass(frozen=True)
class Ask:
    """A call that a model has asked for."""

    id: str
    type: str
    """The item's, or "handoff"."""
    tool: str
    input: object = field(repr=False)
    command: str | None = field(repr=False)


def ask_in(item: Item, agent: Agent[Any]) -> Ask | None:
    kind = str(item.get("type"))
    if not kind.endswith("_call") and kind != "mcp_approval_request":
        return None
    tool = item.get("name") or _local_tool_name(kind, agent) or kind.removesuffix("_call")
    if kind == "function_call" and tool in map(_handoff_name, agent.handoffs):
        kind = "handoff"
    input = next((item[member] for member in _INPUT_MEMBERS if member in item), None)
    return Ask(call_id_of(item), kind, tool, input, _command_in(item))


def _local_tool_name(kind: str, agent: Agent[Any]) -> str | None:
    return next((tool.name for tool in agent.tools if isinstance(tool, _LOCAL_TOOLS.get(kind, ()))), None)


def _handoff_name(handoff: Agent[Any] | Handoff[Any, Any]) -> str:
    return handoff.tool_name if isinstance(handoff, Handoff) else Handoff.default_tool_name(handoff)


def _command_in(item: Item) -> str | None:
    action = item.get("action") or {}
    if item["type"] == "shell_call":
        return "\n".join(map(str, action.get("commands") or []))
    if item["type"] == "local_shell_call":
        return shlex.join(map(str, action.get("command") or []))
    return None


def is_hosted_result(item: Item) -> bool:
    """Reports whether an item of a model's output says how a call has ended that the provider ran."""
    return item.get("type") in (*_HOSTED_CALLS, "shell_call_output")


def result_in(item: Item, default: str | None) -> tuple[str | None, int | None]:
    """Returns the status and the exit code of a result. Of several commands, the first that failed counts."""
    if item.get("error"):
        return "error", None
    status = _ENDS.get(item.get("status", ""), default)
    if item.get("type") != "shell_call_output" or status == "error":
        return status, None
    exit_code = None
    # `shell_output` is what a local executor gave. In `output` the SDK fills a missing exit code in with 0.
    for output in item.get("shell_output") or item.get("output") or []:
        outcome = output.get("outcome")
        if not isinstance(outcome, dict):
            continue
        exit_code = outcome.get("exit_code")
        if exit_code or outcome.get("type") == "timeout":
            return "error", exit_code
    return status, exit_code
