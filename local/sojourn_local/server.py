"""The whole stack on SQLite, behind an HTTP server on loopback. `serve` and `embedded` both run this."""

import logging
import os
import socket
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from waitress import wasyncore
from waitress.server import create_server

from sojourn.errors import ConfigError, Refusal, StorageFull
from sojourn.sandbox.catalog import Catalog
from sojourn.sandbox.create.request import NewSandbox, draw_up
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.settings import Settings
from sojourn.web.http import Response
from sojourn_local.gateway import Gateway, Route
from sojourn_local.host import LocalHost
from sojourn_local.pumps import Pumps
from sojourn_local.stack import Stack
from sojourn_local.template import ROOT

EXAMPLE_CONFIG = ROOT / "layers" / "config"

_LOCAL_DEFAULTS = {
    "SOJOURN_MODEL": "offline",
    # All callers here share one address, and no bill.
    "SOJOURN_SANDBOXES_PER_HOUR": "0",
    "SOJOURN_CALLS_PER_MINUTE": "0",
    "SOJOURN_DAILY_UNITS": "0",
}
_HTTP_THREADS = 128  # A caller who waits for a chat reply holds one.


def local_settings(variables: Mapping[str, str], config_dir: os.PathLike[str]) -> Settings:
    given = {name: value for name, value in variables.items() if value}
    return Settings.from_environment(_LOCAL_DEFAULTS | given, table="local", config_dir=os.fspath(config_dir))


def listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ConfigError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Pass another with --port."
        ) from None


@contextmanager
def serving(stack: Stack, host: LocalHost, listener: socket.socket) -> Iterator[str]:
    """Yields the server's address. Raises ConfigError if a scenario is broken."""
    _try_scenarios(host.settings)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    channels: dict[int, Any] = {}
    server: Any = create_server(
        _with_health(stack, host),
        channels,
        sockets=[listener],
        threads=_HTTP_THREADS,
        connection_limit=1000,
        asyncore_use_poll=True,
    )
    loop = threading.Thread(target=server.run, daemon=True)
    with Pumps(stack, host):
        loop.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.task_dispatcher.shutdown(timeout=1)
            server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))  # On the thread that owns them.
            loop.join()


def _with_health(stack: Stack, host: LocalHost) -> WSGIApplication:
    """On AWS, a function that answers is healthy. Here the disk has a say too."""
    full = Gateway([Route("/health", lambda _: Response.problem(StorageFull()).to_result())])

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        is_failing = environ["PATH_INFO"] == "/health" and not host.database.takes_writes()
        return (full if is_failing else stack.gateway)(environ, start_response)

    return application


def _try_scenarios(settings: Settings) -> None:
    """An operator's broken scenario should stop the start, not a stranger's first request."""
    folder = settings.config_dir / "scenarios"
    catalog = Catalog(folder)
    for name in filter(lambda name: (folder / name).is_dir(), catalog.ids):
        try:
            draw_up(NewSandbox(scenario=name), catalog, Limits.from_settings(settings))
            for tool in catalog.get(name).tools.values():
                assert tool.definition
        except Refusal as refusal:
            raise ConfigError(f"{folder / name}: {refusal.detail} {refusal.remedy}") from None
