"""Reads decisions on tool calls in the answers to `interrupt()`, which may be any value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from langchain_core.messages import ToolCall
from langgraph.types import Interrupt

from .._content import content_of

_ALLOWING = ("approve", "approved", "accept", "allow", "yes")
_DENYING = ("reject", "rejected", "deny", "denied", "no")
_MEMBERS = ("approved", "decision", "type", "action")


@dataclass(frozen=True)
class Answer:
    question: object = field(repr=False)
    value: object = field(repr=False)

    @property
    def allows(self) -> bool | None:
        """Is None unless the answer plainly allows or denies."""
        return _verdict(self.value)

    def decisions(self, waiting: Sequence[ToolCall]) -> list[tuple[ToolCall, bool]]:
        """Returns the decisions on those waiting calls that the question is certainly about."""
        if isinstance(self.question, Mapping) and isinstance(self.value, Mapping) and "action_requests" in self.question:
            return _reviewed(self.question["action_requests"], self.value.get("decisions"), waiting)
        if self.allows is None:
            return []
        question = content_of([self.question]).data or b""
        named = [call for call in waiting if (content_of([call["id"]]).data or b"")[1:-1] in question]
        about = waiting if len(waiting) == 1 else named
        return [(call, self.allows) for call in about]


def answers_by_id(interrupts: Sequence[Interrupt], resume: object) -> dict[str, Answer]:
    """`resume` is the answer to the one interrupt that waits, or has an answer under the id of each."""
    if isinstance(resume, Mapping) and any(interrupt.id in resume for interrupt in interrupts):
        return {interrupt.id: Answer(interrupt.value, resume[interrupt.id]) for interrupt in interrupts if interrupt.id in resume}
    if len(interrupts) == 1:
        return {interrupts[0].id: Answer(interrupts[0].value, resume)}
    return {}


def interrupt_id(task: str) -> str:
    """Returns the id of any interrupt in the task that has this checkpoint namespace."""
    return Interrupt.from_ns(None, task).id


def _verdict(answer: object) -> bool | None:
    if isinstance(answer, Mapping):
        verdicts = {_verdict(answer[member]) for member in _MEMBERS if member in answer} - {None}
        return verdicts.pop() if len(verdicts) == 1 else None
    if isinstance(answer, bool):
        return answer
    word = answer.strip().lower() if isinstance(answer, str) else None
    if word in _ALLOWING:
        return True
    return False if word in _DENYING else None


def _reviewed(requests: object, decisions: object, waiting: Sequence[ToolCall]) -> list[tuple[ToolCall, bool]]:
    """Reads the form of LangChain's HumanInTheLoopMiddleware: a decision for each request, which has a name and arguments."""
    if not isinstance(requests, list) or not isinstance(decisions, list) or len(requests) != len(decisions):
        return []
    left = list(waiting)
    decided = []
    for request, decision in zip(requests, decisions, strict=True):
        if not isinstance(request, Mapping):
            continue
        call = next((call for call in left if (call["name"], call["args"]) == (request.get("name"), request.get("args"))), None)
        if call is None:
            continue
        left.remove(call)
        is_edit = isinstance(decision, Mapping) and decision.get("type") == "edit"
        allows = True if is_edit else _verdict(decision)
        if allows is not None:
            decided.append((call, allows))
    return decided
