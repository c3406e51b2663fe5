"""A tool call that may be paused by `interrupt()`, and is then started again, perhaps by another process.

Starting again must not count as a second call. But LangGraph also runs a task's finished tools again, and those are
second calls. The ledger's keys tell the two apart. Each start in a task takes the next number, and either step uses it up:

    a new call        has the key N/call, and covers N/resume
    a resumed call    has the key N/resume, and covers N/call
    a pause           covers N+1/call, so that the next start can only be recorded as resumed

A resumed node may also return the answer to a call that ran within it before the pause, as in a subgraph or a `@task`.
So a call covers a key for its own task and each task around it, and an answer that no tool was seen to give needs that key.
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

    def presume_interrupted(self) -> Job[None]:
        """LangChain says nothing of a tool that is cancelled. If the tool goes on after all, its own result follows and counts."""
        return self._record_result("interrupted")

    def answered_unobserved(self, input: object, status: str | None, output: object, is_replay: bool) -> Job[None]:
        """Records a call that its node has answered without a tool. A replay repeats the task, and so the call."""
        keys = self._keys_of_tasks()
        step = self.step("tool_call", input=input, attrs={"unobserved": True}, key=None if is_replay else keys[-1])
        call = Draft(step, self.scope.user, covers=keys[:-1])
        result = self.draft("tool_result", status=status, output=output)

        def work(send: Send) -> None:
            [receipt] = send([call])
            if receipt is not None:
                send([result])

        return self.scope.writer.add_live(work, outlives_caller=True)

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
        [receipt] = send([Draft(keyed, self.scope.user, covers=[self._key(self._number, covers), *self._keys_of_tasks()])])
        return receipt is not None

    def _key(self, number: int, role: str) -> str:
        return f"{digest(self.task, self.name, self.id)}/{number}/{role}"

    def _keys_of_tasks(self) -> list[str]:
        """The outermost task comes first. A tool may have another name than the model gave, so only the id counts."""
        parts = self.task.split("|")
        return [digest(parts[:depth], self.id) for depth in range(1, len(parts) + 1)]


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]
