"""The bytes that stand for a value, and the commitment to them."""

import hashlib
from dataclasses import dataclass, field

from ._json import content_json, with_pairs_joined


@dataclass(frozen=True)
class Content:
    """A value as it was at one moment."""

    data: bytes | None = field(repr=False)
    """Is None if no bytes could be made of the value."""
    is_inexact: bool = False


def content_of(value: object) -> Content:
    """Never fails, since a record without a commitment is better than none."""
    if isinstance(value, Content):
        return value
    if isinstance(value, str):
        return Content(_text_bytes(value))
    if isinstance(value, bytes | bytearray | memoryview):
        return Content(bytes(value))
    try:
        text, is_inexact = content_json(value)
    except Exception:  # it is too deep for the stack, or its own code has raised
        return Content(None)
    return Content(text.encode(), is_inexact)


def _text_bytes(text: str) -> bytes:
    """Writes UTF-8, and a lone surrogate as WTF-8 does."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return with_pairs_joined(text).encode("utf-8", "surrogatepass")


def length_prefixed(data: bytes) -> bytes:
    """Is `lp` of docs/spec/format.md."""
    return len(data).to_bytes(4, "big") + data


def commitment(salt: bytes, data: bytes) -> str:
    digest = hashlib.sha256(length_prefixed(b"deedlog.content.v1") + length_prefixed(salt))
    digest.update(data)
    return digest.hexdigest()
