"""HTTP with retries that never repeat an effect."""

import json
import ssl
import time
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


def _refusal(reply: httpx.Response) -> APIError:
    is_problem = reply.headers.get("content-type", "").startswith("application/problem+json")
    return APIError(reply.status_code, reply.json() if is_problem else {"detail": reply.reason_phrase})


def _as_parameter(value: Any) -> Any:
    plain = to_plain(value)
    return ",".join(map(str, plain)) if isinstance(plain, list) else plain


class Transport:
    """Sends requests to one server as one user."""

    def __init__(self, url: str, token: str, patience: float, ca_file: str | None) -> None:
        self.url = url
        self._patience = patience
        self._has_answered = False
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            timeout=_TIMEOUT,
            verify=ssl.create_default_context(cafile=ca_file) if ca_file else True,
        )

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
        query = {name: _as_parameter(value) for name, value in (parameters or {}).items() if value is not None}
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
        self._has_answered = True
        if not reply.is_success:
            raise _refusal(reply)
        return reply

    def _should_retry(self, error: Exception, waited: float, repeatable: bool) -> bool:
        if waited >= (self._patience if self._has_answered else min(self._patience, _FIRST_CONTACT_PATIENCE)):
            return False
        if isinstance(error, APIError):
            return repeatable and error.status in _BUSY_STATUSES
        return repeatable or isinstance(error, (httpx.ConnectError, httpx.ConnectTimeout))
