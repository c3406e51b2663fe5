"""Turns what happens in one call of the runner into steps.

The calls that a model asks for are recorded with its reply, in one write. The SDK starts none of them before that hook
has returned, whatever their type, so this is what keeps an unrecorded tool from running.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from agents import (
    Agent,
    InputGuardrailTripwireTriggered,
    ModelBehaviorError,
    ModelResponse,
    OutputGuardrailTripwireTriggered,
    RunContextWrapper,
    RunState,
    ToolApprovalItem,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputGuardrailTripwireTriggered,
)

from .._call import Scope, ToolCall
from .._errors import DeedlogError, not_run, status_of
from .._jobs import Job
from .._recording import ModelCall, Recording, clear_id, clear_name, distinct_id, subagent, subagent_start
from .._retry import random_id
from .._run import end_of
from .._step import Step, approval, given
from . import _state
from ._items import Ask, Item, as_items, ask_in, call_id_of, is_hosted_result, new_prompts, result_in


class AskedCall(ToolCall):
    def __init__(self, recorder: "Recorder", ask: Ask, call_id: str, agent: str | None) -> None:
        super().__init__(recorder, clear_name(ask.tool), call_id, agent)
        self.ask = ask
        self.has_started = False
        self.has_decision = False
        self.is_waiting = False
        """It has paused a run, or a subagent that it runs has."""


# The call within whose tool the current code runs.
running_call: ContextVar[AskedCall | None] = ContextVar("deedlog.running_call", default=None)


class Recorder(Scope):
    def __init__(self, recording: Recording, parent: "Recorder | None", starting_agent: Agent[Any]) -> None:
        """A recorder with a `parent` is a subagent's, such as an agent that is used as a tool, and writes to the same run."""
        super().__init__(recording.writer, recording.user)
        self.recording = recording
        self.has_ended = False
        self._parent = parent
        self._host_call = running_call.get() if parent else None
        self._starting_agent = starting_agent
        self._agent = self._label(starting_agent)
        self._context: RunContextWrapper[Any] = RunContextWrapper(None)
        self._model_call: ModelCall | None = None
        self._open: list[AskedCall] = []
        # The recorders that write to the run. The last to end seals it.
        self._writing: list[Recorder] = parent._writing if parent else []
        self._writing.append(self)

    def enclosing_call(self) -> ToolCall | None:
        return running_call.get()

    def new_call(self, name: str, input: object, call_id: str | None) -> ToolCall:
        return ToolCall(self, name, call_id or random_id(), self._agent)

    def begin(self, input: str | list[Any]) -> None:
        if self._parent:
            steps = subagent_start(clear_name(self._starting_agent.name), self._parent._agent, input)
        else:
            steps = [Step("prompt", input=prompt) for prompt in new_prompts(input)] or [Step("other", name="input", input=input)]
        self._begun = self.recording.add(*steps)

    def resume(self, state: RunState[Any], given_context: object) -> None:
        agent = _state.agent_of(state, self._starting_agent)
        self._agent = self._label(agent)
        self._context = _state.context_of(state, given_context)
        steps = [Step("other", name="resumed", agent=self._agent)]
        interrupted = {item.call_id for item in state.get_interruptions()}
        for call in [self._open_call(ask) for ask in _state.waiting_calls(state, agent)]:
            call.is_waiting = True
            # The account joins this to the call that waits. If the state was resumed before, it is a second call.
            steps.append(_call_step(call, resumed=True))
            allowed = self._decision_on(call) if call.ask.id in interrupted else None
            if allowed is not None:
                steps.append(self._decide(call, allowed))
        self._begun = self.recording.add(*steps)

    async def ready(self) -> None:
        """Raises unless all that has happened so far is on record, and the agent may go on."""
        await self._begun.wait_async()
        self.writer.check()
        if self.has_ended:
            raise DeedlogError("the agent's run has ended", "run-sealed")

    async def model_starts(self, context: RunContextWrapper[Any], agent: Agent[Any], model: str | None, input: Item) -> None:
        await self.ready()
        self._context = context
        self._agent = self._label(agent)
        await self.recording.add(*self._hosted_decisions(as_items(input["input"])), *self._passed_over()).wait_async()
        self._model_call = ModelCall(model, self._agent, input)

    async def model_ends(self, agent: Agent[Any], response: ModelResponse) -> None:
        await self.ready()
        model_call, self._model_call = self._model_call, None
        assert model_call is not None
        items = as_items(response.output)
        steps = [model_call.answered(items, **_counts_of(response))]
        asked = []
        for item in items:
            call = self._find(call_id_of(item)) if is_hosted_result(item) else None
            ask = ask_in(item, agent)
            if call is None and ask is not None:
                call = self._open_call(ask)
                asked.append(call)
                steps.append(_call_step(call))
            if call is not None and is_hosted_result(item):
                status, exit_code = result_in(item, default=None)
                steps.append(self._close(call, status, item, hosted=True, exit_code=exit_code))
        job = self.recording.add(*steps)
        for call in asked:
            call.begun_by(job)
        await job.wait_async()

    async def tool_starts(self, call_id: str, tool: str) -> AskedCall:
        try:
            await self.ready()
            call = self._find(call_id, tool) or self._find(call_id)
            if call is None:
                raise DeedlogError("it is not among the calls that the model asked for")
            if not call.has_decision and self._decision_on(call):
                await self.recording.add(self._decide(call, True, how="config")).wait_async()
        except DeedlogError as error:
            raise not_run(tool, error) from None
        call.has_started = True
        call.is_waiting = False
        call.start_clock()
        return call

    def guardrail_denies(self, call_id: str, tool: str) -> None:
        call = self._find(call_id, tool)
        if call is not None:
            self.recording.add(self._decide(call, False, how="guardrail")).detach()

    def tool_ends(self, call: AskedCall, status: str | None, output: object, exit_code: int | None = None) -> Job[None]:
        if call in self._open:
            self._open.remove(call)
        return call.finish(status, output, given(exit_code=exit_code))

    async def hands_off(self, to_agent: Agent[Any]) -> None:
        await self.ready()
        # The SDK follows the first handoff of a reply.
        first = next((call for call in self._open if call.ask.type == "handoff"), None)
        steps = [self._close(first, "ok", to_agent.name)] if first else []
        self._agent = self._label(to_agent)
        steps.append(Step("subagent", name=clear_name(to_agent.name), agent=self._agent, status="handoff"))
        await self.recording.add(*steps).wait_async()

    def end(self, error: BaseException | None, interruptions: Sequence[ToolApprovalItem] = ()) -> list[Job[None]]:
        """Records how the run has ended, and returns the writes that are then under way."""
        if self.has_ended:
            return []
        self.has_ended = True
        jobs = []
        steps = [self._model_call.failed(error)] if self._model_call else []
        steps += _tripped_guardrail(error, self._agent)
        if error is not None:
            jobs += [self._abandon(call, error) for call in self._open]
        elif interruptions:
            steps += self._pause(interruptions)
        else:
            steps += self._passed_over()
        is_paused = error is None and bool(interruptions)
        if self._host_call is not None and self._host_call.scope is self._parent:
            self._host_call.is_waiting = is_paused
        if self._parent is not None:
            status = "paused" if is_paused else "ended" if error is None else status_of(error)
            steps.append(subagent(clear_name(self._starting_agent.name), status))
        jobs.append(self.recording.add(*steps))
        self._writing.remove(self)
        if not self._writing:
            jobs.append(self.writer.close("paused" if is_paused else end_of(error)))
        return jobs

    def _label(self, agent: Agent[Any]) -> str | None:
        """The agent with which the conversation starts is no subagent."""
        is_main = self._parent is None and agent.name == self._starting_agent.name
        return None if is_main else clear_name(agent.name)

    def _open_call(self, ask: Ask) -> AskedCall:
        taken = {call.id for recorder in self._writing for call in recorder._open if call.ask.tool == ask.tool}
        call = AskedCall(self, ask, distinct_id(ask.id, taken), self._agent)
        self._open.append(call)
        return call

    def _find(self, call_id: str, tool: str | None = None) -> AskedCall | None:
        fitting = (call for call in self._open if call.ask.id == call_id and tool in (None, call.ask.tool) and not call.has_started)
        return next(fitting, None)

    def _close(self, call: AskedCall, status: str | None, output: object = None, **attrs: object) -> Step:
        self._open.remove(call)
        call.take_end()
        return call.step("tool_result", status=status, output=output, attrs=given(**attrs))

    def _decision_on(self, call: AskedCall) -> bool | None:
        return self._context.is_tool_approved(call.ask.tool, call.ask.id)

    def _decide(self, call: AskedCall, allowed: bool, how: str | None = None) -> Step:
        """Without `how`, the decision is that of whoever has resumed the run."""
        call.has_decision = True
        if not allowed:
            self._open.remove(call)
        return approval(call.id, allowed, call.name, how=how) if how else self.recording.answer(call.id, call.name, allowed)

    def _hosted_decisions(self, input: list[Item]) -> list[Step]:
        """Returns what the callback of a hosted MCP tool has decided."""
        steps = []
        for item in input:
            call = self._find(call_id_of(item)) if item.get("type") == "mcp_approval_response" else None
            if call is not None and not call.has_decision:
                steps.append(self._decide(call, bool(item.get("approve")), how="config"))
        return steps

    def _passed_over(self, calls: Sequence[AskedCall] | None = None) -> list[Step]:
        """Says why the SDK has gone on without starting these calls, for which it has no hook."""
        steps = []
        for call in list(self._open if calls is None else calls):
            if call.has_started:
                continue
            if self._decision_on(call) is False:
                steps.append(self._decide(call, False, how="config"))
            elif call.ask.type == "handoff":
                steps.append(self._close(call, "error", not_run=True))
        return steps

    def _pause(self, interruptions: Sequence[ToolApprovalItem]) -> list[Step]:
        _state.note_session(self._context, self._starting_agent, self.recording.session)
        interrupted = {item.call_id for item in interruptions}
        steps = [call.step("approval", status="pending") for call in self._open if call.ask.id in interrupted]
        # A handoff waits for the calls beside it.
        goes_on = [call for call in self._open if call.ask.id in interrupted or call.is_waiting or call.ask.type == "handoff"]
        return steps + self._passed_over([call for call in self._open if call not in goes_on])

    def _abandon(self, call: AskedCall, error: BaseException) -> Job[None]:
        if call.has_started:
            return call.finish("interrupted")
        return call.finish("error" if isinstance(error, ModelBehaviorError) else "interrupted", attrs={"not_run": True})


def _call_step(call: AskedCall, **attrs: object) -> Step:
    return call.step("tool_call", input=call.ask.input, command=call.ask.command, attrs=attrs)


def _counts_of(response: ModelResponse) -> dict[str, object]:
    # For a streamed reply of Chat Completions the SDK makes an id up.
    response_id = response.response_id if response.response_id != "__fake_id__" else None
    attrs: dict[str, object] = {"response_id": clear_id(response_id) if response_id else None}
    usage = response.usage
    if usage.input_tokens or usage.output_tokens:
        cached = usage.input_tokens_details.cached_tokens
        attrs.update(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens, cache_read_tokens=cached)
    return attrs


def _tripped_guardrail(error: BaseException | None, agent: str | None) -> list[Step]:
    if isinstance(error, InputGuardrailTripwireTriggered | OutputGuardrailTripwireTriggered):
        name = error.guardrail_result.guardrail.get_name()
    elif isinstance(error, ToolInputGuardrailTripwireTriggered | ToolOutputGuardrailTripwireTriggered):
        name = error.guardrail.get_name()
    else:
        return []
    return [Step("guardrail", name=clear_name(name), agent=agent, status="denied")]
