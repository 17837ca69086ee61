"""`sojourn serve`: the whole stack on loopback."""

import fcntl
import logging
import os
import secrets
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from waitress.server import create_server

from sojourn.chat.config import Config
from sojourn.errors import ConfigError, Refusal
from sojourn.sandbox.catalog import Catalog
from sojourn.sandbox.create.request import NewSandbox, draw_up
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.secret_refs import Vault
from sojourn.settings import Settings
from sojourn_local import engine
from sojourn_local.pumps import Pumps
from sojourn_local.stack import Stack
from sojourn_local.template import ROOT, Template
from sojourn_local.welcome import DEMO_TOKEN, welcome

EXAMPLE_CONFIG = ROOT / "layers" / "config"

_LOCAL_DEFAULTS = {
    "SOJOURN_MODEL": "offline",
    # All callers here share one address, and no bill.
    "SOJOURN_SANDBOXES_PER_HOUR": "0",
    "SOJOURN_CALLS_PER_MINUTE": "0",
    "SOJOURN_DAILY_UNITS": "0",
    "AWS_EC2_METADATA_DISABLED": "true",
}
_HTTP_THREADS = 128  # A caller who waits for a chat reply holds one.


def serve(port: int, config_dir: Path | None, state_dir: Path) -> None:
    """Runs until Ctrl-C or SIGTERM. Raises ConfigError if it cannot start."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    os.environ["SOJOURN_CONFIG_DIR"] = str((config_dir or EXAMPLE_CONFIG).resolve())
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    state_dir = state_dir.resolve()

    with _listening(port) as listener, _owning(state_dir), engine.running(state_dir) as endpoint:
        stack = Stack(Template(), endpoint, "sojourn", {**_LOCAL_DEFAULTS, DEMO_TOKEN: _demo_token(state_dir)})
        for name in stack.template.functions():
            stack.function(name)
        settings = Settings.from_environment()
        _try_scenarios(settings)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        greeting = welcome(url, Config.load(settings), Vault(endpoint), state_dir)
        server = create_server(
            stack.gateway, sockets=[listener], threads=_HTTP_THREADS, connection_limit=1000, asyncore_use_poll=True
        )
        with Pumps(stack):
            threading.Thread(target=server.run, daemon=True).start()
            print(greeting, flush=True)  # noqa: T201
            stop.wait()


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


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ConfigError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Pass another with --port."
        ) from None


@contextmanager
def _owning(state_dir: Path) -> Iterator[None]:
    """Two servers on one folder would each overwrite the other's sessions when they stop."""
    try:
        state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock = (state_dir / "lock").open("w")
    except OSError as error:
        raise ConfigError(f"{state_dir} cannot be used ({error.strerror}). Pass another folder with --state.") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(f"Another server is using {state_dir}. Stop it, or pass another --state.") from None
        yield


def _demo_token(state_dir: Path) -> str:
    path = state_dir / "demo-token"
    if not path.exists():
        path.touch(mode=0o600)
        path.write_text(secrets.token_hex(20))
    return path.read_text().strip()
