"""The runner that gives each run of the SDK a recorder."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing
from typing import Any, cast

from agents import Agent, InputGuardrailTripwireTriggered, RunResult, RunResultStreaming, RunState, StreamEvent, UserError
from agents.run import AgentRunner, get_default_agent_runner, set_default_agent_runner
from agents.run_internal.turn_preparation import validate_run_hooks

from .._call import current_scope, setting
from .._client import ClientBase
from .._errors import DeedlogError
from .._jobs import Job
from .._recording import Recording
from . import _state, _watch
from ._hooks import Hooks
from ._recorder import Recorder

_Input = str | list[Any] | RunState[Any]


def install(client: ClientBase) -> None:
    _watch.install()
    runner = get_default_agent_runner()
    if isinstance(runner, RecordingRunner):
        runner = runner.inner
    set_default_agent_runner(RecordingRunner(client, runner))


class RecordingRunner(AgentRunner):
    """Inherits `run_sync`, which calls `run`."""

    def __init__(self, client: ClientBase, inner: AgentRunner) -> None:
        self._client = client
        self.inner = inner

    async def run(self, starting_agent: Agent[Any], input: _Input, **options: Any) -> RunResult:
        recorder = self._begin(starting_agent, input, options)
        try:
            with setting(current_scope, recorder):
                await recorder.ready()
                result = await self.inner.run(starting_agent, input, **options)
        except BaseException as error:
            await _wait_despite(error, recorder.end(error))
            _raise_recording_failure(error)
            raise
        await _wait(recorder, recorder.end(None, result.interruptions))
        return result

    def run_streamed(self, starting_agent: Agent[Any], input: _Input, **options: Any) -> RunResultStreaming:
        recorder = self._begin(starting_agent, input, options)
        try:
            with setting(current_scope, recorder):  # which the run's task inherits
                result = self.inner.run_streamed(starting_agent, input, **options)
        except BaseException as error:
            _detach(recorder.end(error))
            raise
        _Stream(recorder, result).attach()
        return result

    def _begin(self, starting_agent: Agent[Any], input: _Input, options: dict[str, Any]) -> Recorder:
        """Starts the record, and puts its hooks into the options."""
        callers_hooks = validate_run_hooks(options.get("hooks"))
        outer = current_scope.get()
        if isinstance(outer, Recorder) and not outer.has_ended:
            recorder = Recorder(outer.recording, outer, starting_agent)
        else:
            recorder = Recorder(Recording(self._client, "openai-agents", _session_of(input, options)), None, starting_agent)
        if isinstance(input, RunState):
            recorder.resume(input, options.get("context"))
        else:
            recorder.begin(input)
        options["hooks"] = Hooks(recorder, options.get("run_config"), callers_hooks)
        return recorder


class _Stream:
    """Ends the record when a streamed run's task does, whether or not anyone reads its events."""

    def __init__(self, recorder: Recorder, result: RunResultStreaming) -> None:
        assert result.run_loop_task is not None
        self._recorder = recorder
        self._result = result
        self._task = result.run_loop_task
        self._sdk_events = result.stream_events
        self._closing: list[Job[None]] = []

    def attach(self) -> None:
        self._task.add_done_callback(lambda _: self._end())
        self._result.stream_events = self._events  # type: ignore[method-assign]

    def _end(self) -> None:
        jobs = self._recorder.end(self._error(), self._result.interruptions)
        _detach(jobs)
        self._closing += jobs

    def _error(self) -> BaseException | None:
        """The SDK raises some errors only to the reader of the events."""
        if self._task.done() and not self._task.cancelled() and self._task.exception() is not None:
            return self._task.exception()
        for verdict in self._result.input_guardrail_results:
            if verdict.output.tripwire_triggered:
                return InputGuardrailTripwireTriggered(verdict)
        if self._result._stored_exception is not None:
            return self._result._stored_exception
        return asyncio.CancelledError() if self._task.cancelled() or not self._task.done() else None

    async def _events(self) -> AsyncIterator[StreamEvent]:
        try:
            async with aclosing(cast(AsyncGenerator[StreamEvent, None], self._sdk_events())) as events:
                async for event in events:
                    yield event
        except Exception as error:
            self._end()
            await _wait_despite(error, self._closing)
            _raise_recording_failure(error)
            raise
        self._end()
        await _wait(self._recorder, self._closing)


def _session_of(input: _Input, options: dict[str, Any]) -> str | None:
    names = (
        _state.noted_session(input) if isinstance(input, RunState) else None,
        getattr(options.get("session"), "session_id", None),
        options.get("conversation_id"),
        getattr(options.get("run_config"), "group_id", None),
    )
    return next((name for name in names if name), None)


def _raise_recording_failure(error: BaseException) -> None:
    """The SDK wraps what is raised around a tool."""
    if isinstance(error, UserError) and isinstance(error.__cause__, DeedlogError):
        raise error.__cause__ from None


async def _wait(recorder: Recorder, jobs: Sequence[Job[None]]) -> None:
    for job in jobs:
        await job.wait_async()
    recorder.writer.check()


async def _wait_despite(error: BaseException, jobs: Sequence[Job[None]]) -> None:
    """Does not hide the run's own error, and does not keep a cancelled caller waiting."""
    _detach(jobs)
    if isinstance(error, Exception):
        await asyncio.gather(*[job.wait_async() for job in jobs], return_exceptions=True)


def _detach(jobs: Sequence[Job[None]]) -> None:
    for job in jobs:
        job.detach()
