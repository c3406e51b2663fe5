"""Gives each invocation of a graph a recorder. All of a graph's entry points lead to `stream` or `astream`.

A callback in `graph.with_config` would not do. LangGraph drops it when the caller passes callbacks of its own.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator, Sequence
from contextlib import aclosing, closing, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager, Callbacks
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tracers.context import register_configure_hook
from langgraph.types import Command, Interrupt, StateSnapshot

from .._call import current_scope, setting
from .._client import ClientBase
from .._errors import DeedlogError
from .._jobs import Job
from .._recording import Recording
from ._handler import Handler
from ._recorder import Recorder

# LangChain adds this handler also to a model or a tool that a node calls with other callbacks.
_active: ContextVar[Handler | None] = ContextVar("deedlog.handler", default=None)
register_configure_hook(_active, inheritable=True)

_END = object()


def recording_class(base: Any, client: ClientBase) -> Any:
    """Returns a subclass, so that the copies which `with_config` makes record too."""

    class Recorded(base):  # type: ignore[misc]
        def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
            if _is_recorded_already(config):
                yield from super().stream(input, config, **options)
                return
            invocation = _Invocation(client, self.config, config)
            waiting = _unanswered(self.get_state(invocation.thread)) if invocation.resumes(self, input) else ()
            yield from invocation.record(input, waiting, super().stream(input, invocation.config, **options))

        async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
            if _is_recorded_already(config):
                chunks = super().astream(input, config, **options)
            else:
                invocation = _Invocation(client, self.config, config)
                waiting = _unanswered(await self.aget_state(invocation.thread)) if invocation.resumes(self, input) else ()
                chunks = invocation.record_async(input, waiting, super().astream(input, invocation.config, **options))
            async with aclosing(chunks):
                async for chunk in chunks:
                    yield chunk

    Recorded.__name__ = Recorded.__qualname__ = base.__name__
    return Recorded


class _Invocation:
    def __init__(self, client: ClientBase, graphs: RunnableConfig | None, callers: RunnableConfig | None) -> None:
        # LangGraph takes each setting from the first of these that has it.
        configs = [callers or {}, graphs or {}, ensure_config()]
        configurables = [_configurable_in(config) for config in configs]
        configurable = next((given for given in configurables if given.get("thread_id") is not None), {})
        self.thread: RunnableConfig = {"configurable": configurable}
        recording = Recording(client, "langgraph", str(configurable.get("thread_id", "")))
        self._recorder = Recorder(recording, is_replay=bool(configurable.get("checkpoint_id")))
        self._handler = Handler(self._recorder)
        callbacks = next((config["callbacks"] for config in configs if config.get("callbacks")), None)
        self.config: RunnableConfig = {**configs[0], "callbacks": _with_handler(callbacks, self._handler)}

    def resumes(self, graph: Any, input: object) -> bool:
        """Reports whether the input answers interrupts, which the graph's checkpointer then has."""
        has_checkpoints = bool(self.thread["configurable"]) and not isinstance(graph.checkpointer, bool | None)
        return has_checkpoints and isinstance(input, Command) and input.resume is not None

    def record(self, input: object, waiting: Sequence[Interrupt], chunks: Generator[Any, None, None]) -> Iterator[Any]:
        try:
            self._recorder.begin(input, waiting).wait()
            with closing(chunks):
                while True:
                    with self._active():
                        chunk = next(chunks, _END)
                    if chunk is _END:
                        break
                    yield chunk
        except BaseException as error:
            for job in self._fail(error):
                with suppress(DeedlogError):
                    job.wait()
            raise
        for job in self._recorder.end(None):
            job.wait()
        self._recorder.writer.check()

    async def record_async(self, input: object, waiting: Sequence[Interrupt], chunks: AsyncGenerator[Any, None]) -> AsyncIterator[Any]:
        try:
            await self._recorder.begin(input, waiting).wait_async()
            async with aclosing(chunks):
                while True:
                    with self._active():
                        chunk = await anext(chunks, _END)
                    if chunk is _END:
                        break
                    yield chunk
            await self._let_tools_end()
        except BaseException as error:
            for job in self._fail(error):
                with suppress(DeedlogError):
                    await job.wait_async()
            raise
        for job in self._recorder.end(None):
            await job.wait_async()
        self._recorder.writer.check()

    async def _let_tools_end(self) -> None:
        """When one tool pauses an async graph, LangGraph returns and leaves the others of its node running."""
        for _ in range(100):
            if not self._recorder.has_open_calls():
                return
            await asyncio.sleep(0.01)

    @contextmanager
    def _active(self) -> Iterator[None]:
        """Is entered for each chunk, since a generator shares its context with the code that reads it."""
        with setting(_active, self._handler), setting(current_scope, self._recorder):
            yield

    def _fail(self, error: BaseException) -> Sequence[Job[None]]:
        """Ends the record, and returns the writes to wait for. A caller that was interrupted is not kept waiting."""
        jobs = self._recorder.end(error)
        for job in jobs:
            job.detach()
        return jobs if isinstance(error, Exception) else []


def _is_recorded_already(config: RunnableConfig | None) -> bool:
    """Reports whether this graph runs as a subgraph of a recorded one. On a plain thread, only its config shows that."""
    handlers = [_active.get(), *_handlers_in((config or {}).get("callbacks"))]
    return any(isinstance(handler, Handler) and not handler.recorder.has_ended for handler in handlers)


def _unanswered(state: StateSnapshot) -> list[Interrupt]:
    """A task that has been answered and has finished still lists its interrupt. One that has asked again has an empty result."""
    return [interrupt for task in state.tasks if not task.result for interrupt in task.interrupts]


def _configurable_in(config: RunnableConfig) -> dict[str, Any]:
    """LangGraph also takes a thread's id from the top of a config."""
    return {"thread_id": config.get("thread_id"), **config.get("configurable", {})}


def _handlers_in(callbacks: Callbacks) -> list[BaseCallbackHandler]:
    return callbacks.handlers if isinstance(callbacks, BaseCallbackManager) else callbacks or []


def _with_handler(callbacks: Callbacks, handler: Handler) -> Callbacks:
    """Leaves out the handler of an invocation that has ended, which a background task inherits."""
    if not isinstance(callbacks, BaseCallbackManager):
        return [*(other for other in callbacks or [] if not isinstance(other, Handler)), handler]
    manager = callbacks.copy()
    for other in callbacks.handlers:
        if isinstance(other, Handler):
            manager.remove_handler(other)
    manager.add_handler(handler, inherit=True)
    return manager
