"""HTTP with retries that never repeat an effect."""

import ipaddress
import json
import socket
import ssl
import time
import urllib.request
import uuid
from collections.abc import Iterator, Mapping
from typing import IO, Any

import httpx

from .arrays import to_plain
from .errors import APIError, ServerUnreachable

LONGEST_HOLD = 30.0  # seconds for which one request asks the server to hold its reply
_FIRST_CONTACT_PATIENCE = 3.0  # a server that has never answered is more likely a wrong URL than a restart
_BUSY_STATUSES = (502, 503, 504)
_LONGEST_PAGE = 200
_TIMEOUT = httpx.Timeout(10 * LONGEST_HOLD, connect=10)


def _is_problem(reply: httpx.Response) -> bool:
    return bool(reply.headers.get("content-type", "").startswith("application/problem+json"))


def _as_parameter(name: str, value: Any) -> Any:
    plain = to_plain(value, name)
    return ",".join(map(str, plain)) if isinstance(plain, list) else plain


def _is_this_machine(host: str) -> bool:
    if host.rstrip(".").rsplit(".", 1)[-1] == "localhost":
        return True
    try:
        addresses = [ipaddress.ip_address(entry[4][0]) for entry in socket.getaddrinfo(host, None)]
    except (OSError, ValueError):  # a name that only a proxy can resolve
        return False
    addresses = [getattr(address, "ipv4_mapped", None) or address for address in addresses]
    return any(address.is_loopback or address.is_unspecified for address in addresses)


class Transport:
    """Sends requests to one server as one user."""

    def __init__(self, url: str, token: str, patience: float, ca_file: str | None) -> None:
        self.url = url
        self._patience = patience
        self._has_answered = False
        self._token = token
        verify = ssl.create_default_context(cafile=ca_file) if ca_file else True
        # A proxy's loopback is another machine's, so it would learn the token and reach nothing. httpx leaves out the
        # environment's proxies when it is given a transport.
        is_direct = bool(urllib.request.getproxies()) and _is_this_machine(httpx.URL(url).host)
        self._http = httpx.Client(
            base_url=url,
            auth=self._authorize,  # as a mere header, an entry in ~/.netrc would replace it
            timeout=_TIMEOUT,
            verify=verify,
            transport=httpx.HTTPTransport(verify=verify) if is_direct else None,
        )

    def _authorize(self, request: httpx.Request) -> httpx.Request:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **parameters: Any) -> httpx.Response:
        return self.send("GET", path, parameters=parameters)

    def create(self, path: str, body: Mapping[str, Any]) -> Any:
        """Posts under a key of its own, so that the server knows a retry from a second submission."""
        return self.send("POST", path, body, headers={"Idempotency-Key": str(uuid.uuid4())}).json()

    def items(self, path: str, limit: int | None, **filters: Any) -> Iterator[Any]:
        """Walks a paged list, newest first."""
        before, count = None, 0
        while limit is None or count < limit:
            size = _LONGEST_PAGE if limit is None else min(limit - count, _LONGEST_PAGE)
            page = self.get(path, limit=size, before=before, **filters).json()
            yield from page["items"]
            before, count = page["next"], count + len(page["items"])
            if before is None:
                return

    def send(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        *,
        parameters: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        file: IO[bytes] | None = None,
    ) -> httpx.Response:
        """Retries while the server is away or busy. A file is sent again only if it cannot have been stored."""
        query = {name: _as_parameter(name, value) for name, value in (parameters or {}).items() if value is not None}
        text = None if body is None else json.dumps(to_plain(body)).encode()
        first_failure, pause = None, 0.05
        while True:
            if file:
                file.seek(0)
            try:
                return self._send_once(
                    self._http.build_request(method, path, params=query, headers=headers, content=file or text)
                )
            except (APIError, httpx.TransportError) as error:
                first_failure = first_failure or time.monotonic()
                if not self._should_retry(error, time.monotonic() - first_failure, repeatable=file is None):
                    if isinstance(error, APIError):
                        raise
                    raise ServerUnreachable(f"no answer from {self.url}: {error}") from error
            time.sleep(pause)
            pause = min(2 * pause, 2.0)

    def _send_once(self, request: httpx.Request) -> httpx.Response:
        reply = self._http.send(request)
        if reply.status_code in _BUSY_STATUSES and not _is_problem(reply):
            raise httpx.ProxyError(f"a proxy answered {reply.status_code} {reply.reason_phrase}")
        self._has_answered |= reply.is_success or _is_problem(reply)
        if not reply.is_success:
            raise APIError(reply.status_code, reply.json() if _is_problem(reply) else {"detail": reply.reason_phrase})
        return reply

    def _should_retry(self, error: Exception, waited: float, repeatable: bool) -> bool:
        if waited >= (self._patience if self._has_answered else min(self._patience, _FIRST_CONTACT_PATIENCE)):
            return False
        if isinstance(error, APIError):
            return repeatable and error.status in _BUSY_STATUSES
        return repeatable or isinstance(error, (httpx.ConnectError, httpx.ConnectTimeout))
