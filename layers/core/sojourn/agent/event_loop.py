"""The one event loop on which all model clients and MCP connections live.

An asynchronous client belongs to the loop on which it first connected, while turns come from any thread.
"""

import asyncio
import ssl
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

import httpx2

from sojourn import logs

T = TypeVar("T")

_CONNECT_SECONDS = 5
# Long enough to reach the person's next message, and short of the minute after which load balancers hang up.
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=50)

logs.silence("httpx2", "httpcore2")

LOOP = asyncio.new_event_loop()
threading.Thread(target=LOOP.run_forever, name="sojourn-event-loop", daemon=True).start()


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Cancelling the future cancels the work."""
    return asyncio.run_coroutine_threadsafe(work, LOOP)


def http_client(read_seconds: float | None, **options: Any) -> httpx2.AsyncClient:
    timeout = httpx2.Timeout(read_seconds, connect=_CONNECT_SECONDS)
    return httpx2.AsyncClient(timeout=timeout, limits=_LIMITS, verify=_certificates(), **options)


@cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
