"""One server and one token. Makes single attempts, and tells the server's replies from anything else."""

import ipaddress
import os
import re
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Generic, TypeVar
from urllib.parse import unquote

import httpx

from ._errors import DeedlogError
from ._replies import Reply

T = TypeVar("T")


@dataclass(frozen=True)
class Request(Generic[T]):
    """What is sent, the same in each attempt."""

    path: str
    read: Callable[[Reply], T]
    body: bytes | None = None
    key: str | None = None
    """The idempotency key of a write."""


@dataclass(frozen=True)
class Failure:
    """Why an attempt has failed."""

    code: str
    message: str
    status: int | None = None
    is_harmless: bool = False
    """The server has certainly not acted on this attempt."""
    retry_after: float | None = None
    """The least wait before another attempt, or None if that would fail alike."""


def header_value(value: object, what: str) -> str:
    if not isinstance(value, str) or not re.fullmatch("[!-~]([ -~]{0,1022}[!-~])?", value):
        raise DeedlogError(f"{what} must be 1 to 1,024 printable ASCII characters, with no space at either end")
    return value


class Endpoint:
    def __init__(self, server: str, token: str, tenant: str | None, allow_http: bool, ca_file: str | os.PathLike[str] | None) -> None:
        # No message here quotes an argument, which may be the token.
        url = _parse_url(server)
        if url is None:
            raise DeedlogError("the server is not given as a URL such as https://deedlog.example.com, with no user and no query")
        if url.scheme == "http" and not _is_this_host(url.host) and allow_http is not True:
            raise DeedlogError("the token would cross the network in clear; use an https:// URL, or set allow_http")
        if not isinstance(token, str) or not re.fullmatch("[!-~]+", token.strip()):
            raise DeedlogError("the token must be the one word that `deedlog token create` prints", "bad-token")
        self.url = str(url).rstrip("/")
        self._token = token.strip()
        self._tenant = None if tenant is None else header_value(tenant, "the tenant")
        self._authorities = _authorities_in(ca_file)
        # A proxy from the environment could read a token that is sent over plain HTTP.
        self._uses_environment = url.scheme == "https"
        self._pools: dict[int, httpx.Client] = {}

    def close(self) -> None:
        pool = self._pools.pop(os.getpid(), None)
        if pool is not None:
            pool.close()

    def attempt(self, request: Request[T], timeout: float) -> T | Failure:
        try:
            return self._exchange(request, timeout)
        except (httpx.HTTPError, OSError) as error:
            return self._unreached(error)

    def _pool(self) -> httpx.Client:
        """A process that was forked must not share its parent's connections."""
        pid = os.getpid()
        if pid not in self._pools:
            limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
            pool = httpx.Client(verify=self._authorities or True, trust_env=self._uses_environment, limits=limits, follow_redirects=False)
            self._pools.setdefault(pid, pool)
        return self._pools[pid]

    def _exchange(self, request: Request[T], timeout: float) -> T | Failure:
        deadline = time.monotonic() + timeout
        method = "GET" if request.body is None else "POST"
        headers = self._headers(request)
        with self._pool().stream(method, self.url + request.path, content=request.body, headers=headers, timeout=timeout) as response:
            # A network's login page also says 200, and has recorded nothing.
            if "Deedlog-Request" not in response.headers:
                return self._stranger(response)
            body = _read_until(deadline, response)
        warnings = response.headers.get_list("Deedlog-Warning", split_commas=True)
        reply = Reply(body, [unquote(warning) for warning in warnings])
        try:
            return request.read(reply) if response.status_code == 200 else self._refusal(response, reply)
        except ValueError:
            return self._stranger(response)

    def _headers(self, request: Request[T]) -> dict[str, str]:
        headers = {"Authorization": f"Bearer {self._token}"}
        if request.body is not None:
            headers["Content-Type"] = "application/json"
        if request.key is not None:
            headers["Idempotency-Key"] = request.key
            headers["Deedlog-Keeps"] = "commands"  # only a client that says so is asked to encrypt commands alone
        if self._tenant is not None:
            headers["Deedlog-Tenant"] = self._tenant
        return headers

    def _refusal(self, response: httpx.Response, reply: Reply) -> Failure:
        status = response.status_code
        refusal = reply.json()
        code, message = refusal.get("code"), refusal.get("message")
        if not isinstance(code, str) or not isinstance(message, str):
            raise ValueError
        return Failure(code, self._redact(f"{message} (HTTP {status})"), status, status < 500, _retry_after(response))

    def _stranger(self, response: httpx.Response) -> Failure:
        """Whatever has answered may also have passed the request on, so none of these is harmless."""
        status = response.status_code
        retry_after = _retry_after(response)
        if retry_after is not None:
            code, message = "unavailable", f"a proxy cannot reach the server at {self.url}"
        elif status == 413:
            code, message = "too-large", f"a proxy before {self.url} refuses this size; it must allow 64 MiB"
        elif 300 <= status < 400:
            code, message = "not-deedlog", f"{self.url} answers with a redirect, which the token does not follow; give the server's own URL"
        else:
            code, message = "not-deedlog", f"{self.url} does not answer as a deedlog server does; check the URL"
        return Failure(code, self._redact(f"{message} (HTTP {status})"), status, False, retry_after)

    def _unreached(self, error: Exception) -> Failure:
        """Keeps only the error's words, since the error itself holds the request with its headers."""
        why = "it did not answer in time" if isinstance(error, httpx.TimeoutException) else str(error) or type(error).__name__
        never_connected = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        if never_connected and re.search("CERTIFICATE_VERIFY_FAILED|WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE", why):
            return Failure("untrusted", self._redact(f"{self.url} is not trusted with the token: {why}"), is_harmless=True)
        message = self._redact(f"the server is not available at {self.url}: {why}")
        return Failure("unavailable", message, is_harmless=never_connected, retry_after=0)

    def _redact(self, text: str) -> str:
        return text.replace(self._token, "[token]")


def _parse_url(server: str) -> httpx.URL | None:
    try:
        url = httpx.URL(server)
    except (httpx.InvalidURL, TypeError):
        return None
    has_more = bool(url.userinfo) or "?" in str(url) or "#" in str(url)
    return url if url.scheme in ("http", "https") and url.host and not has_more else None


def _is_this_host(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _authorities_in(ca_file: str | os.PathLike[str] | None) -> ssl.SSLContext | None:
    if ca_file is None:
        return None
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise DeedlogError(f"ca_file cannot be read: {error}") from None


def _read_until(deadline: float, response: httpx.Response) -> bytes:
    """The limit of httpx is for each read, which a body that trickles would never reach."""
    chunks = []
    for chunk in response.iter_bytes():
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("")
        chunks.append(chunk)
    return b"".join(chunks)


def _retry_after(response: httpx.Response) -> float | None:
    if response.status_code not in (408, 429) and response.status_code < 500:
        return None
    value = response.headers.get("Retry-After", "")
    if re.fullmatch("[0-9]+", value):
        return float(value)
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        return 0
