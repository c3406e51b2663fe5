"""Sends a request until the server takes or refuses it."""

import random
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ._endpoint import Endpoint, Failure, Request
from ._errors import DeedlogError
from ._replies import Reply
from ._vault import Vault

T = TypeVar("T")

_MIB = 1 << 20


@dataclass
class Connection:
    """A server, and the patience that a client has with it."""

    endpoint: Endpoint
    retry_for: float
    timeout: float
    vault: Vault
    """As last heard. The server refuses a wrong guess, so there is no need to ask first."""


def random_id() -> str:
    return secrets.token_hex(16)


class Attempts:
    """One operation, with one idempotency key and one deadline, however many requests it takes."""

    def __init__(self, connection: Connection, deadline: float, aborted: threading.Event, key: str | None = None) -> None:
        self._connection = connection
        self._deadline = deadline
        self._aborted = aborted
        self._key = key or random_id()
        self.may_be_recorded = False
        """Some attempt has ended in doubt. A later refusal, as of a revoked token, does not undo that."""

    def write(self, path: str, json: str, read: Callable[[Reply], T]) -> T:
        body = json.encode()
        if len(body) > 64 * _MIB:
            raise self._error(Failure("too-large", "the call is over the limit of 64 MiB for a request; record less at a time"))
        return self._send(Request(path, read, body, self._key), self._connection.timeout + len(body) / _MIB)

    def read(self, path: str, read: Callable[[Reply], T], json: str | None = None, work: float = 0) -> T:
        """`work` is how many seconds the server may need to make its answer."""
        body = None if json is None else json.encode()
        return self._send(Request(path, read, body), self._connection.timeout + work)

    def _send(self, request: Request[T], timeout: float) -> T:
        backoff = 0.05
        while not self._aborted.is_set():
            result = self._connection.endpoint.attempt(request, timeout)
            if not isinstance(result, Failure):
                return result
            if request.key is not None and not result.is_harmless:
                self.may_be_recorded = True
            left = self._deadline - time.monotonic()
            if result.retry_after is None or result.retry_after >= left:
                raise self._error(result)
            # The jitter comes on top of Retry-After, which is the same for every client of a full server.
            self._aborted.wait(min(result.retry_after + backoff * random.uniform(0.5, 1.5), left))
            backoff = min(backoff * 2, 2)
        raise self._error(Failure("aborted", "the call was cancelled"))

    def _error(self, failure: Failure) -> DeedlogError:
        doubt = "; the write may have been recorded" if self.may_be_recorded else ""
        return DeedlogError(failure.message + doubt, failure.code, failure.status, self.may_be_recorded)
