"""Wraps the functions by which the SDK runs tools.

Its hooks cannot tell how a call has ended. They get a failure as the text for the model, miss an exception, and have
no call id for a shell, a patch or a computer action.
"""

import functools
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import agents.tool
from agents import FunctionTool, RunContextWrapper, ToolCallOutputItem, ToolInputGuardrailTripwireTriggered, ToolTimeoutError
from agents.mcp.util import MCPUtil
from agents.run_internal import tool_actions, tool_execution

from .._call import current_scope, setting
from .._errors import DeedlogError, describe, status_of, unrecorded
from ._items import as_items, call_id_of, result_in
from ._recorder import AskedCall, Recorder, running_call

_Async = Callable[..., Awaitable[Any]]


@dataclass
class Watched:
    """What is learned of a call while the SDK handles it."""

    call_id: str
    call: AskedCall | None = None
    """Is set once the tool starts."""
    failure: BaseException | None = None
    """What the SDK has turned into text for the model."""
    mcp_failed: bool = False


watched: ContextVar[Watched | None] = ContextVar("deedlog.watched", default=None)


@functools.cache
def install() -> None:
    """Outside a recorded run, each wrapper only calls the SDK's function."""
    _wrap(tool_execution, "invoke_function_tool", _invoke_function)
    _wrap(tool_execution, "_execute_tool_input_guardrails", _guard_input)
    _wrap(agents.tool, "maybe_invoke_function_tool_failure_error_function", _describe_failure)
    _wrap(MCPUtil, "invoke_mcp_tool", _invoke_mcp_tool)
    for action in (tool_actions.ShellAction, tool_actions.LocalShellAction, tool_actions.ApplyPatchAction, tool_actions.ComputerAction):
        _wrap(action, "execute", _execute_action)


def _wrap(owner: object, name: str, wrapper: _Async) -> None:
    original = getattr(owner, name)

    async def replacement(*args: Any, **kwargs: Any) -> Any:
        recorder = current_scope.get()
        if not isinstance(recorder, Recorder):
            return await original(*args, **kwargs)
        return await wrapper(recorder, original, *args, **kwargs)

    setattr(owner, name, staticmethod(replacement) if isinstance(owner, type) else replacement)


async def _invoke_function(recorder: Recorder, invoke: _Async, *, function_tool: FunctionTool, context: Any, arguments: str) -> Any:
    call = await recorder.tool_starts(context.tool_call_id, function_tool.name)
    watch = Watched(context.tool_call_id, call)
    with _watching(recorder, watch), setting(running_call, call):
        output = await invoke(function_tool=_WatchedTool(function_tool, watch), context=context, arguments=arguments)
    if watch.failure is not None:
        await _record_result(recorder, call, "error", describe(watch.failure))
    elif not (call.is_waiting and function_tool._is_agent_tool):
        await _record_result(recorder, call, "error" if watch.mcp_failed else "ok", output)
    return output


async def _guard_input(recorder: Recorder, guard: _Async, *, func_tool: FunctionTool, tool_context: Any, **kwargs: Any) -> Any:
    try:
        rejection = await guard(func_tool=func_tool, tool_context=tool_context, **kwargs)
    except ToolInputGuardrailTripwireTriggered:
        recorder.guardrail_denies(tool_context.tool_call_id, func_tool.name)
        raise
    if rejection is not None:
        recorder.guardrail_denies(tool_context.tool_call_id, func_tool.name)
    return rejection


async def _describe_failure(_: Recorder, to_text: _Async, *, function_tool: FunctionTool, context: Any, error: BaseException) -> Any:
    """A tool may invoke another itself, whose failure is not its own."""
    watch = watched.get()
    if watch is not None and watch.call is not None and watch.call.ask.tool == function_tool.name:
        watch.failure = error
    return await to_text(function_tool=function_tool, context=context, error=error)


async def _execute_action(recorder: Recorder, execute: _Async, **kwargs: Any) -> Any:
    """The action may first ask for approval. It is the hook `on_tool_start` that finds its call."""
    [item] = as_items([(kwargs.get("call") or kwargs["action"]).tool_call])
    watch = Watched(call_id_of(item))
    with _watching(recorder, watch):
        result = await execute(**kwargs)
    if watch.call is not None and isinstance(result, ToolCallOutputItem):
        [output] = as_items([result.raw_item])
        status, exit_code = result_in(output, default="ok")
        await _record_result(recorder, watch.call, status, result.output, exit_code)
    return result


async def _invoke_mcp_tool(_: Recorder, invoke: _Async, server: Any, *args: Any, **kwargs: Any) -> Any:
    watch = watched.get()
    return await invoke(server if watch is None else _WatchedServer(server, watch), *args, **kwargs)


class _WatchedTool:
    """Sees a time-out, which the SDK turns into text. A copy of the tool would not do, since that fails for most subclasses."""

    def __init__(self, tool: FunctionTool, watch: Watched) -> None:
        self._tool = tool
        self._watch = watch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tool, name)

    def timeout_error_function(self, context: RunContextWrapper[Any], error: ToolTimeoutError) -> Any:
        self._watch.failure = error
        if self._tool.timeout_error_function is not None:
            return self._tool.timeout_error_function(context, error)
        return agents.tool.default_tool_timeout_error_message(tool_name=error.tool_name, timeout_seconds=error.timeout_seconds)


class _WatchedServer:
    """Sees an MCP server's `isError`, which the SDK drops."""

    def __init__(self, server: Any, watch: Watched) -> None:
        self._server = server
        self._watch = watch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._server, name)

    async def call_tool(self, *args: Any, **kwargs: Any) -> Any:
        result = await self._server.call_tool(*args, **kwargs)
        self._watch.mcp_failed = bool(result.isError)
        return result


@contextmanager
def _watching(recorder: Recorder, watch: Watched) -> Iterator[None]:
    """Records the result of a call that raises."""
    try:
        with setting(watched, watch):
            yield
    except BaseException as error:
        if watch.call is not None:
            recorder.tool_ends(watch.call, status_of(error), describe(error)).detach()
        raise


async def _record_result(recorder: Recorder, call: AskedCall, status: str | None, output: object, exit_code: int | None = None) -> None:
    try:
        await recorder.tool_ends(call, status, output, exit_code).wait_async()
    except DeedlogError as cause:
        raise unrecorded(call.name, cause, output, None) from None
