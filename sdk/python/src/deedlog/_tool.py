"""The decorator that records a tool's call before it runs."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Collection, Generator
from typing import Any, TypeVar, overload

from ._call import Scope
from ._errors import UnrecordedResultError
from ._invocation import Details, Invocation, Tool

F = TypeVar("F", bound=Callable[..., Any])


class Decorator:
    """Makes a function record each call before it runs, and its result afterwards.

    If the call cannot be recorded, the function does not run and `DeedlogError` is raised.
    `deedlog.tool` records to the run of the enclosing `with` block or framework, and `run.tool` to that run.
    """

    def __init__(self, scope: Scope | None = None) -> None:
        self._scope = scope

    @overload
    def __call__(self, function: F, /) -> F: ...

    @overload
    def __call__(
        self,
        /,
        *,
        name: str | None = None,
        ignore: Collection[str] = (),
        details: Callable[..., Details] | None = None,
        on_unrecorded: Callable[[UnrecordedResultError], object] | None = None,
    ) -> Callable[[F], F]: ...

    def __call__(self, function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
        if function is None:
            return functools.partial(self, **options)
        return functools.wraps(function)(_wrap(Tool(function, self._scope, **options)))


tool = Decorator()


def _wrap(tool: Tool) -> Callable[..., Any]:
    """Returns a function of the same sort, since frameworks look at that to decide how to call it."""
    forms = (tool.function, type(tool.function).__call__)
    if any(map(inspect.isasyncgenfunction, forms)):
        return _wrap_async_generator(tool)
    if any(map(inspect.iscoroutinefunction, forms)):
        return _wrap_coroutine(tool)
    if any(map(inspect.isgeneratorfunction, forms)):
        return _wrap_generator(tool)
    return _wrap_function(tool)


def _wrap_function(tool: Tool) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with Invocation(tool, args, kwargs) as invocation:
            invocation.output = invocation.run()
        return invocation.output

    return wrapper


def _wrap_coroutine(tool: Tool) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        async with Invocation(tool, args, kwargs) as invocation:
            invocation.output = await invocation.run()
        return invocation.output

    return wrapper


def _wrap_generator(tool: Tool) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with Invocation(tool, args, kwargs, streams=True) as invocation:
            values = invocation.run()
            resume, argument = values.send, None
            while True:
                try:
                    value = resume(argument)
                except StopIteration as end:
                    return end.value
                invocation.yields(value)
                try:
                    resume, argument = values.send, (yield value)
                except GeneratorExit:
                    values.close()
                    raise
                except BaseException as thrown:
                    resume, argument = values.throw, thrown

    return wrapper


def _wrap_async_generator(tool: Tool) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        async with Invocation(tool, args, kwargs, streams=True) as invocation:
            values = invocation.run()
            resume, argument = values.asend, None
            while True:
                try:
                    value = await resume(argument)
                except StopAsyncIteration:
                    return
                invocation.yields(value)
                try:
                    resume, argument = values.asend, (yield value)
                except GeneratorExit:
                    await values.aclose()
                    raise
                except BaseException as thrown:
                    resume, argument = values.athrow, thrown

    return wrapper
