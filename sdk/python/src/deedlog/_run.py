"""Handles on a run."""

import os
from typing import cast

from ._call import Scope, current_scope
from ._endpoint import header_value
from ._errors import DeedlogError, status_of
from ._jobs import Job, finished
from ._replies import Receipt
from ._step import Draft, Step, approval
from ._tool import Decorator
from ._writer import RunWriter


def end_of(error: BaseException | None) -> str:
    """Returns what a seal says of a run that has ended so."""
    return "closed" if error is None else status_of(error)


def checked_key(key: str | None) -> str | None:
    return None if key is None else header_value(key, "an idempotency key")


class _RunBase:
    def __init__(self, run_id: int, writer: RunWriter, user: str | None) -> None:
        self.id = run_id
        """The seq of the event that opened the run."""
        self._scope = Scope(writer, user)
        self._outer_scope: Scope | None = None
        self.tool = Decorator(self._scope)
        """Is `deedlog.tool` for this run, whichever thread or task calls the tool."""

    def __repr__(self) -> str:
        return f"<deedlog.{type(self).__name__} {self.id}>"

    def _add(self, steps: tuple[Step, ...]) -> Job[list[Receipt | None]]:
        if not steps:
            raise DeedlogError("add needs a step")
        return self._scope.writer.add([Draft(step, self._scope.user) for step in steps])

    def _enter(self) -> None:
        self._entered_by = os.getpid()
        self._outer_scope = current_scope.get()
        current_scope.set(self._scope)

    def _exit(self, error: BaseException | None) -> Job[None]:
        current_scope.set(self._outer_scope)
        if os.getpid() != self._entered_by:  # a forked child leaves the run to its parent
            return finished(None)
        job = self._scope.writer.close(end_of(error))
        if error is not None:
            job.detach()  # a failure to seal must not hide the block's own exception
        return job


class Run(_RunBase):
    """A run, to which only the token that opened it can add. Its writes are sent in the order in which they were made.

    In a `with` block it takes the calls of `deedlog.tool`, and it is sealed when the block ends.
    """

    def add(self, *steps: Step) -> list[Receipt | None]:
        """Adds steps, all or none, and returns once they are durable. A step that is skipped for its key gets None."""
        return self._add(steps).wait()

    def decide(self, call_id: str, *, allowed: bool, tool: str | None = None, by: str | None = None, how: str | None = None) -> Receipt:
        """Records who allowed or denied a call. It does not keep a denied tool from running."""
        [receipt] = self.add(approval(call_id, allowed, tool, by, how))
        return cast(Receipt, receipt)

    def seal(self, end: str | None = None, *, idempotency_key: str | None = None) -> Receipt:
        """Ends the run, which must have a step. `end` says why, and is "closed" by default."""
        return self._scope.writer.seal(end, checked_key(idempotency_key)).wait()

    def __enter__(self) -> "Run":
        self._enter()
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        job = self._exit(error)
        try:
            job.wait()
        except DeedlogError:
            if error is None:
                raise


class AsyncRun(_RunBase):
    """Is `Run` for asyncio."""

    async def add(self, *steps: Step) -> list[Receipt | None]:
        """Adds steps, all or none, and returns once they are durable. A step that is skipped for its key gets None."""
        return await self._add(steps).wait_async()

    async def decide(
        self, call_id: str, *, allowed: bool, tool: str | None = None, by: str | None = None, how: str | None = None
    ) -> Receipt:
        """Records who allowed or denied a call. It does not keep a denied tool from running."""
        [receipt] = await self.add(approval(call_id, allowed, tool, by, how))
        return cast(Receipt, receipt)

    async def seal(self, end: str | None = None, *, idempotency_key: str | None = None) -> Receipt:
        """Ends the run, which must have a step. `end` says why, and is "closed" by default."""
        return await self._scope.writer.seal(end, checked_key(idempotency_key)).wait_async()

    async def __aenter__(self) -> "AsyncRun":
        self._enter()
        return self

    async def __aexit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        job = self._exit(error)
        if status_of(error) == "interrupted":
            return
        try:
            await job.wait_async()
        except DeedlogError:
            if error is None:
                raise
