"""Steps and events, as the caller gives them and as they are sent."""

import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime, timezone
from typing import Any, Literal

from ._content import commitment, content_of
from ._errors import DeedlogError
from ._json import clear_json
from ._vault import Vault

Kind = Literal["prompt", "llm_call", "tool_call", "tool_result", "retrieval", "subagent", "approval", "guardrail", "other"]
ActorKind = Literal["agent", "user", "system"]

_ROLES = ("command", "input", "output", "source")
# The content of one step that fits a request, encrypted and in base64.
_MAX_VAULTED = 44 << 20


@dataclass(frozen=True)
class Step:
    """One thing that an agent did. `input`, `output`, `command` and `source` are content, and the rest is stored in clear."""

    kind: Kind
    _: KW_ONLY
    name: str | None = None
    """Of the tool or the model."""
    call_id: str | None = None
    """Pairs a call with its result."""
    status: str | None = None
    """Such as "ok", "error", "denied" or "interrupted"."""
    agent: str | None = None
    """The subagent that acted."""
    user: str | None = None
    """By default the run's. In an approval it is who decided, and has no default."""
    time: datetime | None = None
    """Your claim of when it happened, with a time zone. By default the time at which it is added."""
    attrs: Mapping[str, object] | None = None
    """Such as `paths`, `program`, `input_tokens` and `output_tokens`."""
    key: str | None = None
    """Names the step within its session and source. A step whose key is recorded is skipped."""
    input: object = field(default=None, repr=False)
    output: object = field(default=None, repr=False)
    command: object = field(default=None, repr=False)
    source: object = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened outside a run. All of it is stored in clear, and only `meta` can be erased."""

    actor: str
    actor_kind: ActorKind
    action: str
    target_kind: str | None = None
    target_id: str | None = None
    meta: Mapping[str, object] | None = None
    payload_hash: str | None = None


def approval(call_id: str, allowed: bool, tool: str | None = None, by: str | None = None, how: str | None = None) -> Step:
    """Returns the step that records who allowed or denied a call."""
    if not isinstance(call_id, str) or not call_id:
        raise DeedlogError("a decision needs the id of its call")
    # The text "false" must not be recorded as an approval.
    if not isinstance(allowed, bool):
        raise DeedlogError("a decision's allowed must be True or False")
    attrs = given(decision="allow" if allowed else "deny", decided_by=how or ("user" if by else None))
    return Step("approval", name=tool, call_id=call_id, user=by, status="approved" if allowed else "denied", attrs=attrs)


def given(**members: object) -> dict[str, object]:
    """Leaves out the members that are None."""
    return {name: value for name, value in members.items() if value is not None}


def now() -> datetime:
    return datetime.now(timezone.utc)


def timestamp(moment: datetime) -> str:
    if not isinstance(moment, datetime) or moment.utcoffset() is None:
        raise DeedlogError("a time must be a datetime with a time zone")
    return moment.astimezone(timezone.utc).isoformat().replace("+00:00", "Z")


class Draft:
    """A step as it was when it was added, with commitments in the place of its content. It shares nothing with the caller."""

    def __init__(self, step: Step, user: str | None, covers: Sequence[str] = ()) -> None:
        """`covers` are further keys that count as recorded once this step is."""
        if not isinstance(step, Step) or not isinstance(step.attrs, Mapping | None):
            raise DeedlogError("a step must be a deedlog.Step, and its attrs a mapping")
        contents = {role: content_of(getattr(step, role)) for role in _ROLES if getattr(step, role) is not None}
        self.content = {role: content.data for role, content in contents.items() if content.data is not None}
        self.has_key = bool(step.key)

        attrs = dict(step.attrs or {})
        if any(content.is_inexact for content in contents.values()):
            attrs["stringified"] = True
        if len(self.content) < len(contents):
            attrs["uncommitted"] = "not-json"
        fields = given(
            kind=step.kind,
            time=timestamp(step.time or now()),
            name=step.name,
            call_id=step.call_id,
            status=step.status,
            agent=step.agent,
            user=step.user if step.kind == "approval" else step.user or user,
            attrs=attrs,
            key=step.key,
            covers=covers or None,
            commitments={role: _commit(data) for role, data in self.content.items()},
        )
        self._fields: dict[str, Any] = json.loads(clear_json(fields, "a step"))

    def as_sent(self, vault: Vault, without_entry: bool) -> dict[str, Any]:
        kept = vault.kept(self.content)
        if not kept:
            return self._fields
        if without_entry or sum(map(len, kept.values())) > _MAX_VAULTED:
            # The record matters more than the copy of its content.
            return {**self._fields, "attrs": {**self._fields["attrs"], "unvaulted": "too-large"}}
        return {**self._fields, "encrypted": vault.entry(kept)}


def _commit(data: bytes) -> dict[str, str]:
    salt = secrets.token_bytes(32)
    return {"hash": commitment(salt, data), "salt": salt.hex()}
