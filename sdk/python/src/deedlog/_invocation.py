"""One call of a decorated function: what is recorded before it runs, and after."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, cast

from ._call import ClaimedCall, Scope, ToolCall, current_scope, setting
from ._content import Content, content_of
from ._errors import DeedlogError, UnrecordedResultError, describe, not_run, status_of, unrecorded
from ._jobs import Job


@dataclass(frozen=True, kw_only=True)
class Details:
    """More about one call. `command` is content, and the rest is stored in clear."""

    command: str | None = field(default=None, repr=False)
    attrs: Mapping[str, object] | None = None
    agent: str | None = None
    user: str | None = None


# A list, so that the first call can take the id from those that it makes in turn.
_offered_id: ContextVar[list[str] | None] = ContextVar("deedlog.call_id", default=None)


@contextmanager
def call_id(value: str) -> Iterator[None]:
    """Gives this id, such as the model's, to the first decorated tool that runs in the block."""
    with setting(_offered_id, [value]):
        yield


class Tool:
    def __init__(
        self,
        function: Callable[..., Any],
        scope: Scope | None,
        name: str | None = None,
        ignore: Collection[str] = (),
        details: Callable[..., Details] | None = None,
        on_unrecorded: Callable[[UnrecordedResultError], object] | None = None,
    ) -> None:
        if not callable(function) or isinstance(function, type | staticmethod):
            raise DeedlogError("a tool must be a function; give its name as name=, and put @staticmethod above the decorator")
        self.function = function
        self.scope = scope
        self.name = name or str(getattr(function, "__name__", ""))
        if not self.name:
            raise DeedlogError("this tool needs a name")
        self.details = details
        self.on_unrecorded = on_unrecorded
        self.signature = inspect.signature(function)
        parameters = list(self.signature.parameters)
        if not set(ignore) <= set(parameters):
            raise DeedlogError(f"ignore must list parameters of the tool {self.name}")
        self.ignored = set(ignore) | ({"self", "cls"} & set(parameters[:1]))


class Invocation:
    """One call of a decorated function."""

    def __init__(self, tool: Tool, args: tuple[Any, ...], kwargs: dict[str, Any], streams: bool = False) -> None:
        self._tool = tool
        self._args = args
        self._kwargs = kwargs
        bound = tool.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        self._arguments = {name: value for name, value in bound.arguments.items() if name not in tool.ignored}
        self._yielded: list[Content] | None = [] if streams else None
        self.output: Any = None

    def run(self) -> Any:
        return self._tool.function(*self._args, **self._kwargs)

    def yields(self, value: object) -> None:
        assert self._yielded is not None
        self.output = value
        self._yielded.append(content_of([value]))

    def __enter__(self) -> "Invocation":
        with self._beginning() as job:
            job.wait()
        return self

    async def __aenter__(self) -> "Invocation":
        with self._beginning() as job:
            await job.wait_async()
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        job = self._finish(error)
        if job is not None:
            with self._finishing(error):
                job.wait()

    async def __aexit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        job = self._finish(error)
        if job is not None:
            with self._finishing(error):
                await job.wait_async()

    @contextmanager
    def _beginning(self) -> Iterator[Job[None]]:
        try:
            details = self._details()
            self._call = self._new_call(details)
            # A framework records the model's arguments, and passes its own context besides, which other tools may change.
            recorded = None if isinstance(self._call, ClaimedCall) else content_of(self._arguments)
            job = self._call.begin(recorded, details.command, details.attrs)
        except DeedlogError as error:
            raise not_run(self._tool.name, error) from error.__cause__
        try:
            yield job
        except DeedlogError as error:
            raise not_run(self._tool.name, error) from None
        except BaseException:
            self._call.finish("interrupted", attrs={"not_run": True}).detach()
            raise
        if recorded is not None and self._input_differs_from(recorded):
            self._call.finish("interrupted", attrs={"not_run": True}).detach()
            raise not_run(self._tool.name, DeedlogError("its input was changed meanwhile", may_be_recorded=True))

    def _input_differs_from(self, recorded: Content) -> bool:
        """The repr of an object may change by itself, so only exact content is compared."""
        return not recorded.is_inexact and content_of(self._arguments) != recorded

    def _details(self) -> Details:
        if self._tool.details is None:
            return Details()
        try:
            details = self._tool.details(*self._args, **self._kwargs)
        except Exception as error:
            raise DeedlogError(f"its details function raised {type(error).__name__}") from error
        if not isinstance(details, Details):
            raise DeedlogError("its details function must return a deedlog.Details")
        return details

    def _new_call(self, details: Details) -> ToolCall:
        current = current_scope.get()
        enclosing = current.enclosing_call() if current else None
        if enclosing and enclosing.name == self._tool.name and not enclosing.is_claimed:
            return ClaimedCall(enclosing)
        scope = self._tool.scope or current
        if scope is None:
            raise DeedlogError("no run is open here; call it within `with client.open_run():`, or decorate it with run.tool", "no-run")
        offered = _offered_id.get()
        call = scope.new_call(self._tool.name, self._arguments, offered.pop() if offered else None)
        call.agent = details.agent or call.agent
        call.user = details.user
        return call

    def _finish(self, error: BaseException | None) -> Job[None] | None:
        """Records the result, and returns the job to wait for. A caller that was interrupted is not kept waiting."""
        if self._yielded is not None:
            job = self._call.end(error, _stream_content(self._yielded, error))
        elif error is not None:
            job = self._call.end(error, describe(error))
        elif _is_still_to_come(self.output):
            job = self._call.finish(None, attrs={"uncommitted": "not-json"})
        else:
            job = self._call.end(None, self.output)
        if status_of(error) == "interrupted":
            job.detach()
            return None
        return job

    @contextmanager
    def _finishing(self, error: BaseException | None) -> Iterator[None]:
        try:
            yield
        except DeedlogError as cause:
            failure = unrecorded(self._tool.name, cause, self.output, error)
            if self._tool.on_unrecorded is None:
                raise failure from error
            try:
                self._tool.on_unrecorded(failure)
            except Exception as raised:
                # A failure of the handler must not take the output with it.
                raise failure from (error if raised is failure else raised)


def _is_still_to_come(output: object) -> bool:
    return inspect.isgenerator(output) or inspect.isasyncgen(output) or inspect.isawaitable(output)


def _stream_content(lists: list[Content], error: BaseException | None) -> Content:
    """Joins lists of one value each into {"error":...,"values":[...]}."""
    if any(item.data is None for item in lists):
        return Content(None)
    values = b",".join(cast(bytes, item.data)[1:-1] for item in lists)
    start = b"{"
    if isinstance(error, Exception):
        start = cast(bytes, content_of({"error": describe(error)}).data)[:-1] + b","
    return Content(start + b'"values":[' + values + b"]}", any(item.is_inexact for item in lists))
