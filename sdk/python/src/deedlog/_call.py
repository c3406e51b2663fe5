"""The record of one tool call, and where the calls of decorated tools go."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from ._errors import DeedlogError, status_of
from ._jobs import Job, finished
from ._retry import random_id
from ._step import Draft, Kind, Step
from ._writer import RunWriter, Send

T = TypeVar("T")


class Scope:
    """A run to which tool calls go. A framework's scope also knows the calls that the framework makes."""

    def __init__(self, writer: RunWriter, user: str | None) -> None:
        self.writer = writer
        self.user = user

    def enclosing_call(self) -> "ToolCall | None":
        """Returns the framework's call within which the current code runs."""
        return None

    def new_call(self, name: str, input: object, call_id: str | None) -> "ToolCall":
        return ToolCall(self, name, call_id or random_id())


current_scope: ContextVar[Scope | None] = ContextVar("deedlog.scope", default=None)


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Unlike `ContextVar.reset`, this may end in another context than it began in, as a web framework's dependency does."""
    before = variable.get()
    variable.set(value)
    try:
        yield
    finally:
        variable.set(before)


class ToolCall:
    def __init__(self, scope: Scope, name: str, call_id: str, agent: str | None = None) -> None:
        self.scope = scope
        self.name = name
        self.id = call_id
        self.agent = agent
        self.user: str | None = None
        self.is_claimed = False
        """The framework makes this call, and a decorated function has found that it is the tool."""
        self._begun: Job[None] | None = None
        self._started_at: float | None = None
        self._ends = iter([True])  # which one thread alone can take

    def step(self, kind: Kind, **fields: Any) -> Step:
        shared: dict[str, Any] = {"name": self.name, "call_id": self.id, "agent": self.agent, "user": self.user}
        return Step(kind, **(shared | fields))

    def draft(self, kind: Kind, **fields: Any) -> Draft:
        return Draft(self.step(kind, **fields), self.scope.user)

    def begin(self, input: object, command: object = None, attrs: Mapping[str, object] | None = None) -> Job[None]:
        """Records the call. The tool may run only if this succeeds."""
        # The step has no key: if an id came twice, the second call would be skipped and yet run.
        draft = self.draft("tool_call", input=input, command=command, attrs=attrs)

        def work(send: Send) -> None:
            self.scope.writer.check()
            send([draft])
            self.start_clock()

        return self.begun_by(self.scope.writer.add_live(work))

    def begun_by(self, job: Job[None]) -> Job[None]:
        """Notes the job that records the call. If that certainly fails, the call gets no result."""
        self._begun = job
        return job

    def start_clock(self) -> None:
        self._started_at = time.monotonic()

    def take_end(self) -> bool:
        """Returns true to the first who asks."""
        return next(self._ends, False)

    def end(self, error: BaseException | None, output: object) -> Job[None]:
        """Records that the tool has returned, or has raised `error`."""
        return self.finish(status_of(error), output)

    def finish(self, status: str | None, output: object = None, attrs: Mapping[str, object] | None = None) -> Job[None]:
        """Records the result, unless the call has one or was never recorded."""
        if not self.take_end():
            return finished(None)
        return self._record_result(status, output, attrs)

    def _record_result(self, status: str | None, output: object = None, attrs: Mapping[str, object] | None = None) -> Job[None]:
        attrs = dict(attrs or {})
        if self._started_at is not None:
            attrs["duration_ms"] = round((time.monotonic() - self._started_at) * 1000)
        draft = self.draft("tool_result", status=status, output=output, attrs=attrs)

        def work(send: Send) -> None:
            if self._may_be_recorded():
                send([draft])

        return self.scope.writer.add_live(work, outlives_caller=True)

    def _may_be_recorded(self) -> bool:
        error = self._begun.error() if self._begun else None
        return error is None or (isinstance(error, DeedlogError) and error.may_be_recorded)


class ClaimedCall(ToolCall):
    """A decorated tool's call that its framework records already. Only what the decorator knows besides is added."""

    def __init__(self, call: ToolCall) -> None:
        super().__init__(call.scope, call.name, call.id, call.agent)
        call.is_claimed = True
        self.take_end()

    def begin(self, input: object, command: object = None, attrs: Mapping[str, object] | None = None) -> Job[None]:
        if command is None and not attrs:
            return finished(None)
        draft = self.draft("other", name="details", command=command, attrs=attrs)

        def work(send: Send) -> None:
            send([draft])

        return self.scope.writer.add_live(work)
