"""Reads the server's replies. Each reader raises `ValueError` for a body that the server would not have sent."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._vault import Vault


@dataclass(frozen=True)
class Reply:
    body: bytes
    warnings: list[str]

    def json(self) -> dict[str, Any]:
        value = json.loads(self.body)
        if not isinstance(value, dict):
            raise ValueError
        return value


@dataclass(frozen=True)
class Receipt:
    """An event's place in the tenant's chain. Whoever holds one knows that the event is durable."""

    seq: int
    hash: str


def is_seq(value: object) -> bool:
    return type(value) is int and value > 0


def step_receipts(reply: Reply, has_key: Sequence[bool]) -> list[Receipt | None]:
    """Only a step that has a key may have been skipped, and then gets None."""
    items = _objects(reply.json().get("receipts"))
    return [None if keyed and item.get("seq") == 0 else _receipt(item) for item, keyed in zip(items, has_key, strict=True)]


def event_receipts(reply: Reply, count: int) -> list[Receipt]:
    items = _objects(reply.json().get("receipts"))
    if len(items) != count:
        raise ValueError
    return [_receipt(item) for item in items]


def opened_run(reply: Reply) -> int:
    run: int = reply.json().get("run", 0)
    if not is_seq(run):
        raise ValueError
    return run


def vault_setting(reply: Reply) -> Vault:
    token = reply.json()
    for_all = _strings(token.get("vault"))
    for_commands = _strings(token.get("command_vault", []))
    if for_commands and not for_all:
        return Vault(for_commands, only_commands=True)
    return Vault(for_all)


def page(reply: Reply) -> tuple[list[dict[str, Any]], str]:
    """Returns a listing's items, and the cursor of its next page or ""."""
    listing = reply.json()
    cursor = listing.get("next", "")
    if not isinstance(cursor, str):
        raise ValueError
    return _objects(listing.get("items")), cursor


def evidence(reply: Reply) -> Reply:
    if not reply.body.startswith(b"{"):
        raise ValueError
    return reply


def _receipt(item: dict[str, Any]) -> Receipt:
    if not is_seq(item.get("seq")) or not re.fullmatch("[0-9a-f]{64}", str(item.get("hash"))):
        raise ValueError
    return Receipt(item["seq"], item["hash"])


def _objects(value: object) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError
    return value


def _strings(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError
    return tuple(value)
