"""Sends the writes of one run, one at a time and in the order in which they were made."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from . import _replies
from ._errors import DeedlogError
from ._jobs import Job, Queue
from ._json import clear_json
from ._replies import Receipt
from ._retry import Attempts, Connection, random_id
from ._step import Draft, given

T = TypeVar("T")

Send = Callable[[Sequence[Draft]], list[Receipt | None]]
_NewAttempts = Callable[[str | None], Attempts]


class RunWriter:
    def __init__(self, connection: Connection, run: int | str, open_key: str | None = None) -> None:
        """`run` is the id of an open run, or the request that opens one at the first write."""
        self._connection = connection
        self._run = run
        self._open_key = open_key or random_id()
        self._queue = Queue()
        self._succeeded_at = 0.0
        self._failure: DeedlogError | None = None
        self._may_have_steps = isinstance(run, int)
        self._is_sealed = False

    def check(self) -> None:
        """Raises if nothing more may be done in this run."""
        if self._failure is not None and self._has_halted():
            raise self._failure

    def open(self) -> Job[int]:
        return self._in_turn(self._opened)

    def add(self, drafts: Sequence[Draft]) -> Job[list[Receipt | None]]:
        return self._in_turn(lambda new_attempts: self._add(new_attempts, drafts, is_live=False))

    def add_live(self, work: Callable[[Send], T], outlives_caller: bool = False) -> Job[T]:
        """Lets `work` send steps in its turn. Nobody could send them again, so they go without a vault entry that is too large."""

        def in_turn(new_attempts: _NewAttempts) -> T:
            return work(lambda drafts: self._add(new_attempts, drafts, is_live=True))

        return self._in_turn(in_turn, outlives_caller)

    def seal(self, end: str | None, key: str | None = None) -> Job[Receipt]:
        request = clear_json(given(end=end), "a run's end")
        return self._in_turn(lambda new_attempts: self._seal(new_attempts, request, key))

    def close(self, end: str) -> Job[None]:
        """Seals the run, unless it is sealed or empty. A failure has just been waited out, so it is not waited out again."""

        def in_turn(new_attempts: _NewAttempts) -> None:
            if self._may_have_steps and not self._is_sealed:
                self._seal(new_attempts, clear_json({"end": end}, "a run's end"), None)

        return self._in_turn(in_turn, outlives_caller=True, is_hurried=end != "closed" and self._failure is not None)

    def flush(self) -> Job[None]:
        return self._queue.put(Job(lambda _: None))

    def _in_turn(self, work: Callable[[_NewAttempts], T], outlives_caller: bool = False, is_hurried: bool = False) -> Job[T]:
        called_at = time.monotonic()

        def run(aborted: threading.Event) -> T:
            def new_attempts(key: str | None) -> Attempts:
                # A backlog does not use the time for retries up, and an outage is not waited out anew by each write.
                since = max(called_at, self._succeeded_at)
                deadline = 0 if is_hurried or self._has_halted() else since + self._connection.retry_for
                return Attempts(self._connection, deadline, aborted, key)

            try:
                return work(new_attempts)
            except DeedlogError as error:
                if error.code != "aborted" and self._failure is None:
                    self._failure = error
                raise

        return self._queue.put(Job(run, outlives_caller))

    def _has_halted(self) -> bool:
        return False

    def _succeeded(self) -> None:
        self._succeeded_at = time.monotonic()
        if not self._has_halted():
            self._failure = None

    def _opened(self, new_attempts: _NewAttempts) -> int:
        if isinstance(self._run, str):
            self._run = new_attempts(self._open_key).write("/v1/runs", self._run, _replies.opened_run)
            self._succeeded()
        return self._run

    def _seal(self, new_attempts: _NewAttempts, request: str, key: str | None) -> Receipt:
        path = f"/v1/runs/{self._opened(new_attempts)}/seal"
        [receipt] = new_attempts(key).write(path, request, lambda reply: _replies.event_receipts(reply, 1))
        self._is_sealed = True
        return receipt

    def _add(self, new_attempts: _NewAttempts, drafts: Sequence[Draft], is_live: bool) -> list[Receipt | None]:
        path = f"/v1/runs/{self._opened(new_attempts)}/steps"
        # The key stays when the bytes must change, so that of two versions of a write at most one is recorded.
        attempts = new_attempts(None)
        try:
            receipts = self._send_or_shrink(attempts, path, drafts, is_live)
        except DeedlogError as error:
            error.may_be_recorded = attempts.may_be_recorded
            self._may_have_steps |= attempts.may_be_recorded
            raise
        self._may_have_steps |= any(receipts)
        self._succeeded()
        return receipts

    def _send_or_shrink(self, attempts: Attempts, path: str, drafts: Sequence[Draft], may_shrink: bool) -> list[Receipt | None]:
        try:
            return self._send(attempts, path, drafts, without_entries=False)
        except DeedlogError as error:
            if not (may_shrink and error.code == "too-large" and self._connection.vault.recipients):
                raise
        return self._send(attempts, path, drafts, without_entries=True)

    def _send(self, attempts: Attempts, path: str, drafts: Sequence[Draft], without_entries: bool) -> list[Receipt | None]:
        has_key = [draft.has_key for draft in drafts]
        has_content = any(draft.content for draft in drafts)
        # Servers differ for a moment while a change of the vault reaches them all.
        tries_left = 5
        while True:
            vault = self._connection.vault
            steps = [draft.as_sent(vault, without_entries) for draft in drafts]
            request = json.dumps(given(steps=steps, vault=vault.as_sent() if has_content else None))
            try:
                return attempts.write(path, request, lambda reply: _replies.step_receipts(reply, has_key))
            except DeedlogError as error:
                tries_left -= 1
                if error.code != "vault-changed" or tries_left == 0:
                    raise
            self._connection.vault = attempts.read("/v1/self", _replies.vault_setting)


class InvocationWriter(RunWriter):
    """Writes what one invocation of a framework does.

    It halts at its first failure: `check` then raises that, and no later write is retried.
    Work may outlast the invocation, as a background task does. Each of its writes gets a further run of the same session.
    """

    def __init__(self, connection: Connection, opening: str) -> None:
        super().__init__(connection, opening)
        self._opening = opening
        self._end: str | None = None

    def add_live(self, work: Callable[[Send], T], outlives_caller: bool = False) -> Job[T]:
        job = super().add_live(work, outlives_caller)
        if self._end is not None:
            self.close(self._end).detach()
        return job

    def close(self, end: str) -> Job[None]:
        self._end = end
        return super().close(end)

    def _has_halted(self) -> bool:
        return self._failure is not None

    def _opened(self, new_attempts: _NewAttempts) -> int:
        if self._is_sealed:
            self._run = self._opening
            self._open_key = random_id()
            self._may_have_steps = False
            self._is_sealed = False
        return super()._opened(new_attempts)
