"""Asks for the account and for evidence."""

import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypedDict, TypeVar
from urllib.parse import urlencode

from . import _replies
from ._errors import DeedlogError
from ._jobs import Job, Queue
from ._json import clear_json
from ._retry import Attempts, Connection
from ._step import given, timestamp

T = TypeVar("T")

Item = dict[str, Any]
Grouping = Literal["person", "client", "model", "tool", "day"]

# The server may first have to bring its index up to date, or to ask witnesses.
_WORK_SECONDS = 600


class Selection(TypedDict, total=False):
    session: str
    person: str
    client: str
    host: str
    since: datetime
    until: datetime


class CallFilter(Selection, total=False):
    tool: str
    program: str
    path: str
    outcome: Literal["ok", "error", "denied", "interrupted", "unknown"]


class SessionFilter(Selection, total=False):
    project: str
    min_calls: int
    min_denied: int
    min_failed: int


@dataclass(frozen=True)
class Capsule:
    """The file that proves a sealed run."""

    file: bytes = field(repr=False)
    warnings: list[str]


class Listing:
    """Fetches each page when it is reached."""

    def __init__(self, connection: Connection, path: str, filters: Mapping[str, object], known: type, **more: object) -> None:
        # A filter that is misspelled or empty would select everything.
        for name, value in filters.items():
            if name not in known.__annotations__:
                raise DeedlogError(f"{name} is no filter here; use {', '.join(known.__annotations__)}")
            if value == "":
                raise DeedlogError(f"the filter {name} is empty")
        self._connection = connection
        self._path = path
        self._query = {name: _parameter(value) for name, value in given(**filters, **more).items()}

    def __iter__(self) -> Iterator[Item]:
        cursor = None
        while cursor != "":
            items, cursor = self._page(cursor).wait()
            yield from items

    async def __aiter__(self) -> AsyncIterator[Item]:
        cursor = None
        while cursor != "":
            items, cursor = await self._page(cursor).wait_async()
            for item in items:
                yield item

    def _page(self, cursor: str | None) -> Job[tuple[list[Item], str]]:
        path = f"{self._path}?{urlencode(given(**self._query, cursor=cursor))}"
        return _start(self._connection, lambda attempts: attempts.read(path, _replies.page, work=_WORK_SECONDS))


def capsule(connection: Connection, run: int, only: str | None, checkpoint: str | None) -> Job[Capsule]:
    # The server takes an empty one for none, and would show every step.
    if "" in (only, checkpoint):
        raise DeedlogError('only and checkpoint cannot be empty; "none" shows no step')
    request = clear_json(given(only=only, checkpoint=checkpoint), "a capsule's options")

    def work(attempts: Attempts) -> Capsule:
        reply = attempts.read(f"/v1/runs/{run}/capsule", _replies.evidence, request, _WORK_SECONDS)
        return Capsule(reply.body, reply.warnings)

    return _start(connection, work)


def trust(connection: Connection) -> Job[bytes]:
    return _start(connection, lambda attempts: attempts.read("/v1/trust", _replies.evidence).body)


def _start(connection: Connection, work: Callable[[Attempts], T]) -> Job[T]:
    def run(aborted: threading.Event) -> T:
        return work(Attempts(connection, time.monotonic() + connection.retry_for, aborted))

    return Queue(delays_exit=False).put(Job(run))


def _parameter(value: object) -> str:
    if isinstance(value, datetime):
        return timestamp(value)
    json = clear_json(value, "a filter")
    return value if isinstance(value, str) else json
