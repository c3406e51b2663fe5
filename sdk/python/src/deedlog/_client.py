"""The clients of a server."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING, Literal
from weakref import WeakSet, WeakValueDictionary

from . import _reading, _replies
from ._endpoint import Endpoint
from ._errors import DeedlogError
from ._jobs import Job, Queue
from ._json import clear_json
from ._reading import CallFilter, Capsule, Grouping, Item, Listing, Selection, SessionFilter
from ._replies import Receipt
from ._retry import Attempts, Connection
from ._run import AsyncRun, Run, checked_key
from ._step import ActorKind, Event, given
from ._vault import Vault
from ._writer import InvocationWriter, RunWriter

if TYPE_CHECKING:
    from typing_extensions import TypedDict, Unpack

    class RunOptions(TypedDict, total=False):
        session: str | None
        source: str
        actor: str
        actor_kind: ActorKind
        suite: Literal["blake3-keccak256", "sha256"]


_RUN_OPTIONS = ("session", "source", "actor", "actor_kind", "suite")


class ClientBase:
    def __init__(
        self,
        server: str | None = None,
        token: str | None = None,
        *,
        tenant: str | None = None,
        retry_for: float = 30,
        timeout: float = 10,
        allow_http: bool = False,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        """Makes no request. The server and the token are by default those in DEEDLOG_SERVER and DEEDLOG_TOKEN.

        Args:
            tenant: Makes every call fail unless this is the token's tenant.
            retry_for: For how many seconds a call starts new attempts.
            timeout: How many seconds one attempt may take, and one more for each MiB that it sends.
            allow_http: Lets the token go to another host over plain HTTP, where anyone on the way can read it.
            ca_file: The certificates of a private authority, which are then the only ones trusted.
        """
        if not (0 <= retry_for < math.inf and 0 < timeout < math.inf):
            raise DeedlogError("retry_for and timeout must be finite numbers of seconds, and only the first may be 0")
        server = _from_environment("DEEDLOG_SERVER", "server") if server is None else server
        token = _from_environment("DEEDLOG_TOKEN", "token") if token is None else token
        self._connection = Connection(Endpoint(server, token, tenant, allow_http, ca_file), retry_for, timeout, Vault())
        self._lock = threading.Lock()
        self._writers: WeakSet[RunWriter] = WeakSet()
        self._writer_of_run: WeakValueDictionary[int, RunWriter] = WeakValueDictionary()

    def __repr__(self) -> str:
        return f"<deedlog.{type(self).__name__} of {self._connection.endpoint.url}>"

    def _new_writer(self, options: RunOptions, key: str | None) -> RunWriter:
        for name in options:
            if name not in _RUN_OPTIONS:
                raise DeedlogError(f"{name} is no option of a run; use user, {', '.join(_RUN_OPTIONS)}")
        return self._track(RunWriter(self._connection, clear_json(given(**options), "a run"), checked_key(key)))

    def _new_invocation_writer(self, session: str, source: str) -> RunWriter:
        return self._track(InvocationWriter(self._connection, clear_json({"session": session, "source": source}, "a run")))

    def _track(self, writer: RunWriter) -> RunWriter:
        """Lets `close` wait for the writer."""
        with self._lock:
            self._writers.add(writer)
        return writer

    def _shared_writer(self, run_id: int, writer: RunWriter | None = None) -> RunWriter:
        """All handles on a run have one writer, which keeps their writes in order."""
        with self._lock:
            writer = self._writer_of_run.setdefault(_checked_id(run_id), writer or RunWriter(self._connection, run_id))
        return self._track(writer)

    def _append(self, events: tuple[Event, ...], key: str | None) -> Job[list[Receipt]]:
        if not events or not all(isinstance(event, Event) for event in events):
            raise DeedlogError("append needs one deedlog.Event or more")
        request = clear_json({"events": [given(**vars(event)) for event in events]}, "an event")
        key = checked_key(key)

        def work(aborted: threading.Event) -> list[Receipt]:
            attempts = Attempts(self._connection, time.monotonic() + self._connection.retry_for, aborted, key)
            return attempts.write("/v1/events", request, lambda reply: _replies.event_receipts(reply, len(events)))

        return Queue().put(Job(work))

    def _calls(self, filters: CallFilter) -> Listing:
        return Listing(self._connection, "/v1/calls", filters, CallFilter)

    def _summary(self, by: Grouping | None, selection: Selection) -> Listing:
        return Listing(self._connection, "/v1/summary", selection, Selection, by=by)

    def _sessions(self, filters: SessionFilter) -> Listing:
        return Listing(self._connection, "/v1/sessions", filters, SessionFilter)

    def _timeline(self, session: str, chatter: bool) -> Listing:
        return Listing(self._connection, "/v1/timeline", {"session": session}, Selection, chatter=chatter)

    def _close(self) -> Job[None]:
        with self._lock:
            flushes = [writer.flush() for writer in self._writers]

        def work(_: threading.Event) -> None:
            for flush in flushes:
                flush.wait()
            self._connection.endpoint.close()

        return Queue().put(Job(work, outlives_caller=True))


class Client(ClientBase):
    """Talks to one server with one token, from any number of threads.

    A write that returns is durable. One that meets a busy or unreachable server is sent again, and is never recorded twice.
    Listings and evidence need a token with the scope `read`.
    """

    def open_run(self, *, user: str | None = None, idempotency_key: str | None = None, **options: Unpack[RunOptions]) -> Run:
        """Opens a new run. `user` is for whom the agent acts, and `source` becomes the client's name in the account."""
        writer = self._new_writer(options, idempotency_key)
        run_id = writer.open().wait()
        return Run(run_id, self._shared_writer(run_id, writer), user)

    def run(self, run_id: int, *, user: str | None = None) -> Run:
        """Returns a handle on an open run, without looking it up."""
        return Run(run_id, self._shared_writer(run_id), user)

    def append(self, *events: Event, idempotency_key: str | None = None) -> list[Receipt]:
        """Appends up to 10,000 events, all or none."""
        return self._append(events, idempotency_key).wait()

    def calls(self, **filters: Unpack[CallFilter]) -> Iterator[Item]:
        """Lists tool calls in order of time, each once."""
        return iter(self._calls(filters))

    def summary(self, by: Grouping | None = None, **selection: Unpack[Selection]) -> list[Item]:
        """Counts sessions, prompts, calls and tokens. Without `by` there is exactly one summary."""
        return list(self._summary(by, selection))

    def sessions(self, **filters: Unpack[SessionFilter]) -> Iterator[Item]:
        """Lists sessions, oldest first."""
        return iter(self._sessions(filters))

    def timeline(self, session: str, *, chatter: bool = False) -> Iterator[Item]:
        """Lists what happened in a session, in order of time."""
        return iter(self._timeline(session, chatter))

    def capsule(self, run_id: int, *, only: str | None = None, checkpoint: str | None = None) -> Capsule:
        """Gets the file that proves a sealed run. `only` names the steps to show, as "3,7-9" or "none"."""
        return _reading.capsule(self._connection, _checked_id(run_id), only, checkpoint).wait()

    def trust(self) -> bytes:
        """Gets the tenant's trust file."""
        return _reading.trust(self._connection).wait()

    def close(self) -> None:
        """Waits for the writes that are under way, and closes the connections."""
        self._close().wait()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(ClientBase):
    """Is `Client` for asyncio. It belongs to no event loop, so it can be made at import and used from several."""

    async def open_run(self, *, user: str | None = None, idempotency_key: str | None = None, **options: Unpack[RunOptions]) -> AsyncRun:
        """Opens a new run. `user` is for whom the agent acts, and `source` becomes the client's name in the account."""
        writer = self._new_writer(options, idempotency_key)
        run_id = await writer.open().wait_async()
        return AsyncRun(run_id, self._shared_writer(run_id, writer), user)

    def run(self, run_id: int, *, user: str | None = None) -> AsyncRun:
        """Returns a handle on an open run, without looking it up."""
        return AsyncRun(run_id, self._shared_writer(run_id), user)

    async def append(self, *events: Event, idempotency_key: str | None = None) -> list[Receipt]:
        """Appends up to 10,000 events, all or none."""
        return await self._append(events, idempotency_key).wait_async()

    def calls(self, **filters: Unpack[CallFilter]) -> AsyncIterator[Item]:
        """Lists tool calls in order of time, each once."""
        return aiter(self._calls(filters))

    async def summary(self, by: Grouping | None = None, **selection: Unpack[Selection]) -> list[Item]:
        """Counts sessions, prompts, calls and tokens. Without `by` there is exactly one summary."""
        return [group async for group in self._summary(by, selection)]

    def sessions(self, **filters: Unpack[SessionFilter]) -> AsyncIterator[Item]:
        """Lists sessions, oldest first."""
        return aiter(self._sessions(filters))

    def timeline(self, session: str, *, chatter: bool = False) -> AsyncIterator[Item]:
        """Lists what happened in a session, in order of time."""
        return aiter(self._timeline(session, chatter))

    async def capsule(self, run_id: int, *, only: str | None = None, checkpoint: str | None = None) -> Capsule:
        """Gets the file that proves a sealed run. `only` names the steps to show, as "3,7-9" or "none"."""
        return await _reading.capsule(self._connection, _checked_id(run_id), only, checkpoint).wait_async()

    async def trust(self) -> bytes:
        """Gets the tenant's trust file."""
        return await _reading.trust(self._connection).wait_async()

    async def close(self) -> None:
        """Waits for the writes that are under way, and closes the connections."""
        await self._close().wait_async()

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _from_environment(variable: str, argument: str) -> str:
    if not os.environ.get(variable):
        raise DeedlogError(f"give the client a {argument}, or set {variable}")
    return os.environ[variable]


def _checked_id(run_id: int) -> int:
    if not _replies.is_seq(run_id):
        raise DeedlogError("a run's id is a whole number from 1")
    return run_id
