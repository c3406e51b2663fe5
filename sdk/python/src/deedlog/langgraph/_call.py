"""A tool call that may be paused by `interrupt()`, and is then started again, perhaps by another process.

Starting again must not count as a second call. But LangGraph also runs a task's finished tools again, and those are
second calls. The ledger's keys tell the two apart. Each start in a task takes the next number, and either step uses it up:

    a new call        has the key N/call, and covers N/resume
    a resumed call    has the key N/resume, and covers N/call
    a pause           covers N+1/call, so that the next start can only be recorded as resumed
"""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace

from .._call import Scope, ToolCall
from .._content import content_of
from .._jobs import Job, finished
from .._step import Draft, Step
from .._writer import Send

Ends = Callable[["GraphCall", BaseException | None, object], Job[None]]


class GraphCall(ToolCall):
    def __init__(self, scope: Scope, name: str, call_id: str, agent: str | None, task: str, ends: Ends) -> None:
        """`task` is the checkpoint namespace of the node's task, which stays the same when that is resumed."""
        super().__init__(scope, name, call_id, agent)
        self.task = task
        self._on_end = ends
        self.is_resumed = False
        self._number = 0

    def begin(self, input: object, command: object = None, attrs: Mapping[str, object] | None = None) -> Job[None]:
        new = self.step("tool_call", input=content_of(input), command=command, attrs=attrs)
        resumed = replace(new, kind="other", name="resumed")

        def work(send: Send) -> None:
            self.scope.writer.check()
            while not self._takes(send, new, "call", "resume"):
                if self._takes(send, resumed, "resume", "call"):
                    self.is_resumed = True
                    break
                self._number += 1
            self.start_clock()

        return self.begun_by(self.scope.writer.add_live(work))

    def end(self, error: BaseException | None, output: object) -> Job[None]:
        return self._on_end(self, error, output)

    def pause(self, question: object) -> Job[None]:
        """`question` is None if it is a subgraph within the tool that asks."""
        if not self.take_end():
            return finished(None)
        step = self.step("other", name="paused") if question is None else self.step("approval", status="pending", input=question)
        draft = Draft(step, self.scope.user, covers=[self._key(self._number + 1, "call")])

        def work(send: Send) -> None:
            send([draft])

        return self.scope.writer.add_live(work, outlives_caller=True)

    def _takes(self, send: Send, step: Step, key: str, covers: str) -> bool:
        keyed = replace(step, key=self._key(self._number, key))
        [receipt] = send([Draft(keyed, self.scope.user, covers=[self._key(self._number, covers)])])
        return receipt is not None

    def _key(self, number: int, role: str) -> str:
        identity = hashlib.sha256(ascii((self.task, self.name, self.id)).encode()).hexdigest()[:32]
        return f"{identity}/{number}/{role}"
