"""Encrypts what the ledger's vault keeps of a step."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass

import pyrage

from ._content import length_prefixed
from ._errors import DeedlogError


@dataclass(frozen=True)
class Vault:
    """What a vault keeps, and for whom. With no recipients it keeps nothing."""

    recipients: tuple[str, ...] = ()
    only_commands: bool = False

    def kept(self, content: Mapping[str, bytes]) -> dict[str, bytes]:
        if not self.recipients:
            return {}
        return {role: data for role, data in content.items() if role == "command" or not self.only_commands}

    def as_sent(self) -> list[str]:
        """Returns the recipients as a request lists them, which also says whether only commands are encrypted."""
        prefix = "command:" if self.only_commands else ""
        return [prefix + recipient for recipient in self.recipients]

    def entry(self, content: Mapping[str, bytes]) -> str:
        """Returns the age file of a step's content, in base64."""
        plaintext = b"".join(length_prefixed(role.encode()) + length_prefixed(content[role]) for role in sorted(content))
        try:
            encrypted = pyrage.encrypt(plaintext, [_parse(recipient) for recipient in self.recipients])
        except (pyrage.RecipientError, pyrage.EncryptError) as error:
            raise DeedlogError(f"the vault's recipients cannot be used: {error}") from None
        return base64.b64encode(encrypted).decode()


def _parse(recipient: str) -> object:
    if not recipient.startswith("age1pq1"):
        return pyrage.x25519.Recipient.from_str(recipient)
    # pyrage has no post-quantum keys of its own. The server names the recipients, so it may not choose any other plugin.
    parsed = pyrage.plugin.Recipient.from_str(recipient)
    if parsed.plugin() != "pq":
        raise DeedlogError("the vault's recipients cannot be used: one names a plugin")
    try:
        return pyrage.plugin.RecipientPluginV1("pq", [parsed], [], None)
    except pyrage.EncryptError:
        raise DeedlogError("the vault has a post-quantum key; put age's program age-plugin-pq on the PATH") from None
