"""Does the client's work on threads of its own.

So one implementation serves blocking and async callers, on any thread and any event loop, and a caller that is
cancelled cannot cut a write in half.
"""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from ._errors import log

T = TypeVar("T")


class Job(Generic[T]):
    """Work that is given an event, which is set if it should start no further request."""

    def __init__(self, work: Callable[[threading.Event], T], outlives_caller: bool = False) -> None:
        """If its caller stops waiting, the job is aborted unless it `outlives_caller`."""
        self._work: Callable[[threading.Event], T] | None = work
        self._outlives_caller = outlives_caller
        self._is_detached = False
        self._aborted = threading.Event()
        self._future: Future[T] = Future()
        self._future.set_running_or_notify_cancel()  # so that asyncio cannot cancel it

    def run(self) -> None:
        work, self._work = self._work, None  # which frees the content that it holds
        assert work is not None
        try:
            self._future.set_result(work(self._aborted))
        except BaseException as error:
            self._future.set_exception(error)

    def wait(self) -> T:
        try:
            return self._future.result()
        finally:
            self._leave()

    async def wait_async(self) -> T:
        try:
            return await asyncio.wrap_future(self._future)
        finally:
            self._leave()

    def error(self) -> BaseException | None:
        """Waits for the job, and returns what it has raised."""
        return self._future.exception()

    def detach(self) -> None:
        """Lets the job go on with nobody waiting for it, and logs its failure."""
        if not self._is_detached:
            self._is_detached = True
            self._future.add_done_callback(_log_failure)

    def _leave(self) -> None:
        if self._future.done():
            return
        if self._outlives_caller:
            self.detach()
        else:
            self._aborted.set()


def _log_failure(future: "Future[Any]") -> None:
    if future.exception() is not None:
        log.warning("deedlog could not record how something ended: %s", future.exception())


def finished(value: T) -> Job[T]:
    job = Job(lambda _: value)
    job.run()
    return job


class Queue:
    """Runs jobs one at a time, in order. It has a thread only while it has jobs."""

    def __init__(self, delays_exit: bool = True) -> None:
        self._delays_exit = delays_exit
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._lock = threading.RLock()  # the garbage collector may close a tool's generator while this is held
        self._jobs: deque[Job[Any]] = deque()
        self._is_draining = False

    def put(self, job: Job[T]) -> Job[T]:
        if self._pid != os.getpid():
            self._reset()  # after a fork, the jobs and their thread are the parent's
        with self._lock:
            self._jobs.append(job)
            if self._is_draining:
                return job
            self._is_draining = True
        if not self._start_thread():
            self._drain()
        return job

    def _start_thread(self) -> bool:
        # Once the main program has ended, Python waits for no new thread, and before 3.12 starting one may never return.
        main = threading.main_thread()
        if threading.current_thread() is main and not main.is_alive():
            return False
        try:
            threading.Thread(target=self._drain, name="deedlog", daemon=not self._delays_exit).start()
        except RuntimeError:  # the interpreter is shutting down, or has no thread left
            return False
        return True

    def _drain(self) -> None:
        while True:
            with self._lock:
                if not self._jobs:
                    self._is_draining = False
                    return
                job = self._jobs.popleft()
            job.run()
