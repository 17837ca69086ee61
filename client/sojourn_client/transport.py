"""Requests that are safe to retry: each write carries one Idempotency-Key through all its attempts."""

import gzip
import json
import random
import time
import uuid
from collections.abc import Iterator, Mapping
from itertools import count
from typing import TYPE_CHECKING, Any

from sojourn.web.retry_after import retry_after
from sojourn_client.errors import Refused, Unreachable

if TYPE_CHECKING:
    import httpx2

_PASSING = {429, 500, 502, 503, 504}
_LONGEST_WAIT = 61  # A per-minute cap lifts by then. A longer wait is the caller's to decide on.
_WORTH_PACKING = 256 * 1024


class Transport:
    def __init__(self, url: str, attempts: int, network: "httpx2.BaseTransport | None") -> None:
        import httpx2  # Here, because every pytest run on this machine imports this package.

        self.url = url.rstrip("/")
        self._attempts = attempts
        self._failures = (httpx2.TransportError, httpx2.InvalidURL)
        self._http = http_client(self.url, timeout=httpx2.Timeout(40, connect=5), transport=network)

    def close(self) -> None:
        self._http.close()

    def ask(
        self,
        method: str,
        path: str,
        token: str | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        files: list[tuple[str, tuple[str | None, bytes]]] | None = None,
    ) -> Any:
        headers = {"authorization": f"Bearer {token}"} if token else {}
        if method != "GET":
            headers["idempotency-key"] = str(uuid.uuid4())
        content = None if body is None else encoded(body)
        if content:
            headers["content-type"] = "application/json"
        if content and len(content) > _WORTH_PACKING:
            # Not `Content-Encoding`: API Gateway reads whatever is typed as JSON as text, which ruins gzip.
            content, headers["content-type"] = gzip.compress(content, 1), "application/gzip"
        response = self._answered(
            method, self.url + path, headers=headers, params=given(query or {}), content=content, files=files
        )
        try:
            answer: Any = response.json() if response.content else None
            if response.is_success:
                return answer
            raise Refused(
                response.status_code, answer["code"], answer["detail"], answer["remedy"], answer.get("question")
            )
        except (ValueError, LookupError, TypeError):
            if response.status_code == 413:  # API Gateway's own refusal.
                raise Refused(413, "too_large", "The request is larger than 6 MB.", "Send less.") from None
            raise Unreachable(f"{self.url} answered HTTP {response.status_code}, and not as Sojourn does.") from None

    def pages(self, path: str, token: str, **query: Any) -> Iterator[Any]:
        query["limit"] = 1000
        while True:
            yield (page := self.ask("GET", path, token, query=query))
            if (after := page["next"]) is None:
                return
            query["after"] = after

    def _answered(self, method: str, url: str, **request: Any) -> "httpx2.Response":
        attempts = count(1)
        while True:
            attempt = next(attempts)
            pause = random.uniform(0.5, 1) * 0.2 * 2**attempt
            try:
                response = self._http.request(method, url, **request)
            except self._failures as error:
                if attempt >= self._attempts:
                    raise Unreachable(f"{self.url} cannot be reached: {error or type(error).__name__}.") from error
            else:
                asked = retry_after(response.headers.get("retry-after"))
                pause = pause if asked is None else asked
                if response.status_code not in _PASSING or attempt >= self._attempts or pause > _LONGEST_WAIT:
                    return response
            time.sleep(pause)


def http_client(url: str, **options: Any) -> "httpx2.Client":
    """A plain-HTTP address is a local stack: no proxy should see it, and no certificates need loading."""
    import httpx2

    is_remote = url.startswith("https:")
    return httpx2.Client(trust_env=is_remote, verify=is_remote, **options)


def encoded(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
