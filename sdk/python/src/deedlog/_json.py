"""Writes Python's values as canonical JSON (RFC 8785), with the same bytes as the Go and TypeScript clients."""

import base64
import dataclasses
import json
import math
import re
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from uuid import UUID

from ._errors import DeedlogError

_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_SAFE_INTEGER = 2**53 - 1


def clear_json(value: object, what: str) -> str:
    """Returns the JSON of what the ledger stores in clear, and refuses what it could not store exactly."""
    try:
        return _ClearEncoder(what).write(value)
    except RecursionError:
        raise DeedlogError(f"{what} is nested too deeply") from None


def content_json(value: object) -> tuple[str, bool]:
    """Returns the JSON of content, and whether some of it has no JSON and was replaced."""
    encoder = _Encoder()
    text = encoder.write(value)
    return text, encoder.is_inexact


def with_pairs_joined(text: str) -> str:
    """Makes one character of each pair of surrogates, which Python keeps apart and UTF-16 cannot."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


class _Encoder:
    def __init__(self) -> None:
        self.is_inexact = False
        self._within: set[int] = set()

    def write(self, value: object) -> str:
        match value:
            case None | bool():
                return json.dumps(value)
            case Enum():
                return self.write(value.value)
            case str():
                return self.string(value)
            case int():
                return self.integer(value)
            case float() if math.isfinite(value):
                return _number(value)
            case float():
                self.replaces("a number that is not finite")
                return "null"
        if id(value) in self._within:
            self.replaces("a cycle")
            return '"<cycle>"'
        self._within.add(id(value))
        text = self._composite(value)
        self._within.remove(id(value))
        return text

    def replaces(self, what: str) -> None:
        self.is_inexact = True

    def string(self, text: str) -> str:
        if text.isascii() or not _SURROGATE.search(text):
            return json.dumps(text, ensure_ascii=False)
        quoted = json.dumps(with_pairs_joined(text), ensure_ascii=False)
        return _SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", quoted)

    def integer(self, number: int) -> str:
        return format(Decimal(number), "f")  # str() refuses more than 4,300 digits

    def _composite(self, value: object) -> str:
        match value:
            case Mapping():
                return self._object(value)
            case list() | tuple():
                return "[" + ",".join([self.write(item) for item in value]) + "]"
            case set() | frozenset():
                return "[" + ",".join(sorted(self.write(item) for item in value)) + "]"
        try:
            plain = _plain_form(value)
        except Exception:
            self.replaces(f"a value of the type {type(value).__name__}")
            plain = _safe_repr(value)
        return self.write(plain)

    def _object(self, mapping: Mapping[object, object]) -> str:
        members = [(self._name(key), value) for key, value in list(mapping.items())]
        members.sort(key=lambda member: member[0].encode("utf-16-be", "surrogatepass"))
        return "{" + ",".join([f"{self.string(name)}:{self.write(value)}" for name, value in members]) + "}"

    def _name(self, key: object) -> str:
        if isinstance(key, str):
            return key
        self.replaces("a key that is no string")
        text = self.write(key)
        return str(json.loads(text)) if text.startswith('"') else text


class _ClearEncoder(_Encoder):
    def __init__(self, what: str) -> None:
        super().__init__()
        self._what = what

    def replaces(self, what: str) -> None:
        raise DeedlogError(f"{self._what} has {what}, which cannot be stored in clear") from None

    def string(self, text: str) -> str:
        if _SURROGATE.search(text):
            self.replaces("a lone surrogate")
        return super().string(text)

    def integer(self, number: int) -> str:
        if abs(number) > _MAX_SAFE_INTEGER:
            self.replaces("an integer beyond 2^53")
        return super().integer(number)


def _plain_form(value: object) -> object:
    """Returns what stands for an instance of a well-known class, and raises for any other."""
    match value:
        case bytes() | bytearray() | memoryview():
            return base64.b64encode(bytes(value)).decode()
        case date() | time():
            return value.isoformat()
        case Decimal() | UUID() | PurePath():
            return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "__pydantic_serializer__") and hasattr(value, "model_dump"):
        return value.model_dump(warnings=False)
    raise TypeError


def _safe_repr(value: object) -> str:
    try:
        return repr(value)
    except Exception:
        return f"<{type(value).__name__}>"


def _number(number: float) -> str:
    """Spells a float as ECMAScript does. Python finds the same shortest digits, and places the point differently."""
    if number == 0:
        return "0"
    sign = "-" if number < 0 else ""
    shortest = Decimal(repr(abs(float(number))))
    digits = "".join(map(str, shortest.as_tuple().digits)).rstrip("0")
    exponent = shortest.adjusted()
    if exponent >= 21 or exponent < -6:
        fraction = "." + digits[1:] if len(digits) > 1 else ""
        return f"{sign}{digits[0]}{fraction}e{exponent:+d}"
    if exponent < 0:
        return sign + "0." + "0" * (-exponent - 1) + digits
    whole = digits[: exponent + 1].ljust(exponent + 1, "0")
    fraction = digits[exponent + 1 :]
    return sign + whole + ("." + fraction if fraction else "")
