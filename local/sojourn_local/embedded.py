"""A whole stack in the calling process, for an eval or a test run that has no server."""

import gc
import os
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIEnvironment

import httpx2

from sojourn.chat.config import Config
from sojourn.errors import ConfigError
from sojourn_local import state_folder
from sojourn_local.host import LocalHost
from sojourn_local.server import EXAMPLE_CONFIG, listening, local_settings, serving
from sojourn_local.stack import Stack
from sojourn_local.template import Template


class Started(NamedTuple):
    url: str
    """On a free port of loopback."""
    network: httpx2.BaseTransport
    """For a client in this process. Its requests reach the same gateway without a socket or another thread."""


@contextmanager
def running(config_dir: Path | None = None, **options: Any) -> Iterator[str]:
    """As `started`, but yields only the base URL."""
    with started(config_dir, **options) as stack:
        yield stack.url


@contextmanager
def started(
    config_dir: Path | None = None,
    *,
    scenarios: Mapping[str, Path] | None = None,
    environment: Mapping[str, str] | None = None,
    state_dir: Path | None = None,
) -> Iterator[Started]:
    """Any number can run at once. Raises ConfigError.

    `scenarios` adds scenario folders, by id, to those of the config folder, which by default is the example.
    `environment` holds settings such as SOJOURN_MAX_CALLS, and secrets such as SOJOURN_DEMO_TOKEN. The process's own
    variables are never changed, and are read only for an `env:` secret that the config names.
    Without a `state_dir`, all sessions are gone at the end.
    """
    with ExitStack() as held:
        held.callback(gc.set_threshold, *gc.get_threshold())  # The sandbox function tunes it.
        scratch = Path(held.enter_context(TemporaryDirectory(prefix="sojourn-")))
        config_dir = (config_dir or EXAMPLE_CONFIG).resolve()
        if scenarios:
            config_dir = _with_scenarios(config_dir, scenarios, scratch / "config")
        variables, template = dict(environment or {}), Template()
        settings = local_settings(variables, config_dir)
        Config.load(settings)  # Functions start at their first event, which would be a late time to hear of a mistake.
        database = held.enter_context(state_folder.opened(state_dir or scratch, durable=state_dir is not None))
        host = LocalHost(template, database, settings, ChainMap(variables, os.environ))
        stack = Stack(template, host)
        yield Started(held.enter_context(serving(stack, host, held.enter_context(listening(0)))), _straight_to(stack))


def _straight_to(stack: Stack) -> httpx2.BaseTransport:
    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        target = f"{quote(environ['PATH_INFO'], encoding='latin-1')}?{environ['QUERY_STRING']}"
        return stack.gateway(environ | {"REQUEST_URI": target}, start_response)

    return httpx2.WSGITransport(application)


def _with_scenarios(config_dir: Path, scenarios: Mapping[str, Path], merged: Path) -> Path:
    """A config folder of links: to everything in the given one, and to each scenario."""
    (merged / "scenarios").mkdir(parents=True)
    for path in config_dir.glob("*"):
        if path.name != "scenarios":
            (merged / path.name).symlink_to(path)
    for name, folder in ({path.name: path for path in config_dir.glob("scenarios/*/")} | dict(scenarios)).items():
        if name in scenarios and not folder.is_dir():
            raise ConfigError(f"The scenario {folder} is not a folder.")
        (merged / "scenarios" / name).symlink_to(folder.resolve())
    return merged
