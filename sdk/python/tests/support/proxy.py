"""A proxy that notes what the server is sent, and fails as a test tells it to."""

import base64
import http.client
from dataclasses import dataclass

from .http import Server

PASS = "pass"
LOSE_REPLY = "lose the reply"


@dataclass
class Seen:
    path: str
    headers: dict
    body: bytes


class Proxy(Server):
    def __init__(self, upstream):
        super().__init__()
        self._upstream = upstream.removeprefix("http://")
        self.seen = []
        self.rule = lambda request: PASS
        """Returns PASS, LOSE_REPLY, or a status, headers and a body."""

    def answer(self, method, path, headers, body):
        request = Seen(path, headers, body)
        self.seen.append(request)
        action = self.rule(request)
        if action not in (PASS, LOSE_REPLY):
            return action
        connection = http.client.HTTPConnection(self._upstream)
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        reply = (
            response.status,
            {name.lower(): value for name, value in response.getheaders() if name != "Transfer-Encoding"},
            response.read(),
        )
        connection.close()
        return None if action == LOSE_REPLY else reply

    def refuse(self, text):
        """Answers 503 to each request that has the text."""
        self.rule = lambda request: (503, {}, b"") if text.encode() in request.body else PASS

    def has_seen(self, secret):
        """Looks for a text as it is, in hex, and in base64 at any offset."""
        wire = repr(self.seen)
        assert "commitments" in wire
        data = secret.encode()
        in_base64 = [base64.b64encode(data[offset : offset + 9]).decode() for offset in range(3)]
        return any(form in wire for form in (secret, data.hex(), *in_base64))
