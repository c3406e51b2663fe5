"""What the adapters of frameworks share: a run for each invocation, and the steps that all frameworks have."""

import hashlib
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime

from ._call import setting
from ._client import ClientBase
from ._content import content_of
from ._errors import describe, status_of
from ._jobs import Job, finished
from ._retry import random_id
from ._step import Draft, Step, approval, given, now
from ._writer import Send


@dataclass(frozen=True)
class _Context:
    session: str | None = None
    user: str | None = None
    approver: str | None = None


_context: ContextVar[_Context | None] = ContextVar("deedlog.context", default=None)


@contextmanager
def context(*, session: str | None = None, user: str | None = None, approver: str | None = None) -> Iterator[None]:
    """Says more about the runs that a recorded framework starts in the block. All of it is stored in clear.

    Args:
        session: The id of the conversation, in place of the framework's own.
        user: For whom the agent acts.
        approver: Who made the decisions with which a run is resumed.
    """
    outer = _context.get() or _Context()
    with setting(_context, _Context(session or outer.session, user or outer.user, approver or outer.approver)):
        yield


class Recording:
    """The run of one invocation. Once a write has failed, `check` raises, so that the agent does nothing more."""

    def __init__(self, client: ClientBase, source: str, session: object) -> None:
        about = _context.get() or _Context()
        self.session = clear_id(about.session or session or random_id())
        self.user = about.user
        self.approver = about.approver
        self.writer = client._new_invocation_writer(self.session, source)

    def add(self, *steps: Step) -> Job[None]:
        if not steps:
            return finished(None)
        drafts = [Draft(step, self.user) for step in steps]

        def work(send: Send) -> None:
            send(drafts)

        return self.writer.add_live(work, outlives_caller=True)

    def answer(self, call_id: str, tool: str, allowed: bool) -> Step:
        """Returns the step for a decision with which the caller has resumed the agent."""
        return approval(call_id, allowed, tool, self.approver, "user" if self.approver else "caller")


@dataclass
class ModelCall:
    """A request to a model that is under way."""

    model: str | None
    agent: str | None
    input: object = field(repr=False)
    began: datetime = field(default_factory=now)

    def __post_init__(self) -> None:
        self.input = content_of(self.input)

    def answered(self, output: object, **attrs: object) -> Step:
        return self._step("ok", output, attrs)

    def failed(self, error: BaseException | None) -> Step:
        if error is None:
            return self._step("interrupted", None, {})
        return self._step(status_of(error), describe(error), {})

    def _step(self, status: str, output: object, attrs: dict[str, object]) -> Step:
        attrs = given(**attrs, duration_ms=max(round((now() - self.began).total_seconds() * 1000), 0))
        name = clear_name(self.model) if self.model else None
        return Step("llm_call", name=name, agent=self.agent, status=status, time=self.began, attrs=attrs, input=self.input, output=output)


def subagent_start(name: str, parent: str | None, input: object) -> list[Step]:
    """Returns what the parent gave a subagent, which is no person's prompt, and the subagent's start."""
    attrs = given(author="agent", subagent=name if name != parent else None)
    return [Step("other", name="subagent_prompt", agent=parent, attrs=attrs, input=input), subagent(name, "started")]


def subagent(name: str, status: str) -> Step:
    return Step("subagent", name=name, agent=name, status=status)


def clear_name(name: object) -> str:
    """A model may put any text in the place of a tool's name. Only what has the form of a name is stored in clear."""
    text = str(name)
    is_one_word = re.fullmatch(r"[\w.,:/@+&'()\[\]-]{1,200}", text) and ":/" not in text
    is_plain_words = re.fullmatch(r"[\w .,/+&()-]{1,64}", text) and " -" not in text
    return text if is_one_word or is_plain_words else "…"


def distinct_id(call_id: str, taken: Collection[str]) -> str:
    """Some providers give several calls one id, or none. The account would take calls that overlap in time for one."""
    first = clear_id(call_id or "no-id")
    distinct = first
    number = 1
    while distinct in taken:
        number += 1
        distinct = f"{first}#{number}"
    return distinct


def clear_id(value: object) -> str:
    """Returns an id as it is, or its hash if it is too long, is ill formed or may be a URL with a secret."""
    text = str(value)
    if len(text) <= 200 and text.isprintable() and "://" not in text:
        return text
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]
