"""The hooks that tell the recorder what happens, and then the caller's own hooks."""

from typing import Any

from agents import Agent, FunctionTool, Model, ModelResponse, RunConfig, RunContextWrapper, Tool
from agents.lifecycle import RunHooksBase
from agents.models import get_default_model

from .._step import given
from ._recorder import Recorder
from ._watch import watched


class Hooks(RunHooksBase[Any, Agent[Any]]):
    def __init__(self, recorder: Recorder, config: RunConfig | None, callers: RunHooksBase[Any, Agent[Any]]) -> None:
        self._recorder = recorder
        self._config = config
        self._callers = callers

    async def on_agent_start(self, context: Any, agent: Agent[Any]) -> None:
        await self._recorder.ready()
        await self._callers.on_agent_start(context, agent)

    async def on_agent_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        await self._callers.on_agent_end(context, agent, output)

    async def on_llm_start(self, context: RunContextWrapper[Any], agent: Agent[Any], system_prompt: str | None, input_items: Any) -> None:
        await self._callers.on_llm_start(context, agent, system_prompt, input_items)
        await self._recorder.model_starts(context, agent, self._model_of(agent), given(instructions=system_prompt, input=input_items))

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        await self._recorder.model_ends(agent, response)
        await self._callers.on_llm_end(context, agent, response)

    async def on_handoff(self, context: RunContextWrapper[Any], from_agent: Agent[Any], to_agent: Agent[Any]) -> None:
        await self._recorder.hands_off(to_agent)
        await self._callers.on_handoff(context=context, from_agent=from_agent, to_agent=to_agent)

    async def on_tool_start(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool) -> None:
        await self._callers.on_tool_start(context, agent, tool)
        watch = watched.get()
        if watch is not None and not isinstance(tool, FunctionTool):
            watch.call = await self._recorder.tool_starts(watch.call_id, tool.name)

    async def on_tool_end(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool, result: str) -> None:
        await self._callers.on_tool_end(context, agent, tool, result)

    def _model_of(self, agent: Agent[Any]) -> str | None:
        model = (self._config.model if self._config else None) or agent.model or get_default_model()
        name = getattr(model, "model", None) if isinstance(model, Model) else model
        return name if isinstance(name, str) else None
