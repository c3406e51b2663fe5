"""Turns what happens in one invocation of a graph into steps. Its methods are called from many threads."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import ToolCall as Ask
from langchain_core.runnables import ensure_config
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.types import Command, Interrupt

from .._call import Scope, ToolCall
from .._errors import status_of
from .._jobs import Job
from .._recording import ModelCall, Recording, clear_id, clear_name, distinct_id
from .._retry import random_id
from .._run import end_of
from .._step import Step
from ._answers import Answer, answers_by_id, interrupt_id
from ._call import GraphCall, digest
from ._messages import answers_in, new_prompts, prompts_added_by, waiting_calls
from ._tree import Branch, Tree, task_of


class Recorder(Scope):
    def __init__(self, recording: Recording, is_replay: bool) -> None:
        super().__init__(recording.writer, recording.user)
        self.recording = recording
        self.tree = Tree()
        self.model_calls: dict[object, ModelCall] = {}
        self.has_ended = False
        self._is_replay = is_replay
        self._lock = threading.RLock()
        self._asked: dict[str, Ask] = {}
        """The calls that a model has asked for, and that no tool has started."""
        self._handled: set[str] = set()
        self._open: set[GraphCall] = set()
        self._unnamed: Counter[tuple[str, str]] = Counter()
        self._answers: dict[str, Answer] = {}
        self._decided: dict[str, bool] = {}
        self._interrupts: set[str] = set()

    def begin(self, input: object, waiting: Sequence[Interrupt]) -> Job[None]:
        if input is None:
            return self.recording.add(Step("other", name="resumed"))
        if not isinstance(input, Command):
            prompts = [Step("prompt", input=prompt) for prompt in new_prompts(input)]
            return self.recording.add(*(prompts or [Step("other", name="input", input=input)]))
        self._answers = answers_by_id(waiting, input.resume)
        prompts = [Step("prompt", input=prompt) for prompt in prompts_added_by(input)]
        return self.recording.add(Step("other", name="resumed", input=input.resume), *prompts)

    def has_open_calls(self) -> bool:
        with self._lock:
            return bool(self._open)

    def model_asks(self, asks: Sequence[Ask]) -> None:
        with self._lock:
            for ask in asks:
                if ask["id"]:
                    self._asked[ask["id"]] = ask
                    # Some providers use an id again.
                    self._handled.discard(ask["id"])
                    self._decided.pop(clear_id(ask["id"]), None)

    def node_starts(self, node: Branch, state: object) -> list[Step]:
        """Returns the decisions with which the node is resumed."""
        waiting = waiting_calls(state)
        answer = self._answers.get(interrupt_id(node.task)) if self._answers else None
        decisions = answer.decisions(waiting) if answer else []
        with self._lock:
            # The model may have asked in an earlier invocation, and a person may have edited the call since.
            self._asked.update({str(ask["id"]): ask for ask in waiting if ask["id"] not in self._handled})
            return [self._decide(clear_id(ask["id"]), clear_name(ask["name"]), allows) for ask, allows in decisions]

    def node_ends(self, node: Branch, update: object) -> list[Job[None]]:
        """Records the calls that the node has answered without a tool, such as one of a tool that does not exist."""
        jobs = []
        with self._lock:
            for answer in answers_in(update) if self._asked else []:
                ask = self._asked.pop(answer.tool_call_id, None)
                if ask is None:
                    continue
                self._handled.add(answer.tool_call_id)
                call = GraphCall(self, clear_name(ask["name"]), clear_id(answer.tool_call_id), node.agent, node.task, self._call_ends)
                # The node may have done the work itself, or have refused it.
                status = "error" if answer.status == "error" else None
                jobs.append(call.answered_unobserved(ask["args"], status, answer.content, self._is_replay))
        return jobs

    def new_interrupts(self, interrupts: Sequence[Interrupt]) -> list[Interrupt]:
        """Returns those that have not been seen yet, since each passes through all the runs above it."""
        with self._lock:
            new = [interrupt for interrupt in interrupts if interrupt.id not in self._interrupts]
            self._interrupts.update(interrupt.id for interrupt in new)
        return new

    def enclosing_call(self) -> ToolCall | None:
        branch = self._current_branch()
        return branch.call if branch else None

    def new_call(self, name: str, input: object, call_id: str | None) -> ToolCall:
        branch = self._current_branch()
        return self.open_call(name, input, call_id, branch.agent if branch else None, task_of(ensure_config().get("metadata")))

    def open_call(self, name: str, input: object, call_id: str | None, agent: str | None, task: str) -> GraphCall:
        with self._lock:
            self.writer.check()
            call_id = call_id or self._id_of_ask(name, input) or self._made_up_id(name, task)
            self._asked.pop(call_id, None)
            self._handled.add(call_id)
            taken = {other.id for other in self._open if other.name == clear_name(name)}
            call = GraphCall(self, clear_name(name), distinct_id(call_id, taken), agent, task, self._call_ends)
            self._open.add(call)
        return call

    def call_returns(self, call: GraphCall, status: str, output: object) -> Job[None]:
        with self._lock:
            self._open.discard(call)
            answer = self._answers.get(interrupt_id(call.task)) if call.is_resumed else None
            # Of several calls in one task, only now is it known which has taken the answer.
            if answer is not None and answer.allows is not None and call.id not in self._decided:
                self.recording.add(self._decide(call.id, call.name, answer.allows)).detach()
            has_refused_itself = answer is not None and self._decided.get(call.id) is False
            return call.finish("denied" if has_refused_itself else status, output)

    def end(self, error: BaseException | None) -> list[Job[None]]:
        """Records how the invocation has ended, and returns the writes that are then under way."""
        with self._lock:
            self.has_ended = True
            jobs = [call.presume_interrupted() for call in self._open]
            unanswered = [self.model_calls.pop(run_id, None) for run_id in list(self.model_calls)]
            jobs.append(self.recording.add(*[call.failed(None) for call in unanswered if call]))
            is_paused = bool(self._interrupts) and (error is None or isinstance(error, GraphInterrupt))
            jobs.append(self.writer.close("paused" if is_paused else end_of(error)))
        return jobs

    def _call_ends(self, call: GraphCall, error: BaseException | None, output: object) -> Job[None]:
        if not isinstance(error, GraphInterrupt):
            # A command to the parent graph is raised, and is no failure.
            return self.call_returns(call, "ok" if isinstance(error, GraphBubbleUp) else status_of(error), output)
        interrupts = interrupts_in(error)
        own = [interrupt.value for interrupt in interrupts if interrupt.id == interrupt_id(call.task)]
        with self._lock:
            self.new_interrupts(interrupts)
            self._open.discard(call)
            return call.pause(own[0] if own else None)

    def _decide(self, call_id: str, tool: str, allows: bool) -> Step:
        self._decided[call_id] = allows
        return self.recording.answer(call_id, tool, allows)

    def _current_branch(self) -> Branch | None:
        return self.tree.get(getattr(ensure_config().get("callbacks"), "parent_run_id", None))

    def _id_of_ask(self, name: str, input: object) -> str | None:
        """Finds the call for a tool that a node has given only arguments. Among several, those must include the model's."""
        asks = [ask for ask in self._asked.values() if ask["name"] == name]
        if len(asks) > 1:
            asks = [ask for ask in asks if isinstance(input, dict) and _has_all(input, ask["args"])]
        return asks[0]["id"] if asks else None

    def _made_up_id(self, name: str, task: str) -> str:
        """Is the same when the task is resumed."""
        if not task:
            return random_id()
        self._unnamed[task, name] += 1
        return digest(task, name, self._unnamed[task, name])


def interrupts_in(error: GraphInterrupt) -> list[Interrupt]:
    return list(error.args[0]) if error.args else []


def _has_all(input: dict[str, Any], arguments: dict[str, Any]) -> bool:
    return all(name in input and (input[name] == value) is True for name, value in arguments.items())
