"""Finding a server for an eval or a test run, and holding a stack in this process when there is none."""

import os
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sojourn.errors import ConfigError
from sojourn_client import client
from sojourn_client.transport import http_client

if TYPE_CHECKING:
    from sojourn_local.embedded import Started

# No stranger can reach such a stack, so the data may be as large as its owner's memory allows.
_ROOMY = {"SOJOURN_MAX_RECORDS": "1000000", "SOJOURN_MAX_DATA_BYTES": str(64 * 2**20)}
_FEWEST_CALLS = 500


def server_at_hand() -> str | None:
    """The address in SOJOURN_URL, or else that of `sojourn serve` if it is running."""
    import httpx2

    if url := os.environ.get("SOJOURN_URL"):
        return url
    try:
        with http_client(client.LOCAL_URL, timeout=2) as http:
            is_ours = http.get(f"{client.LOCAL_URL}/health").json().keys() >= {"status", "version"}
    except (httpx2.TransportError, ValueError, AttributeError):
        return None
    return client.LOCAL_URL if is_ours else None


def running(scenario: Path | None = None, *, calls: int = 0) -> "AbstractContextManager[Started]":
    """Its sandboxes have room for runs of so many `calls`, and are gone at the end."""
    if find_spec("waitress") is None:
        raise ConfigError(
            "No server is running, and Sojourn needs the extra `local` to do without one. "
            'In a checkout: pip install ".[local]"'
        )
    from sojourn_local import embedded

    settings = _ROOMY | {"SOJOURN_MAX_CALLS": str(max(_FEWEST_CALLS, 2 * calls))}
    return embedded.started(scenarios={scenario_id(scenario): scenario} if scenario else None, environment=settings)


def is_folder(scenario: str | Path | None) -> bool:
    """Whether this names a folder, such as `./bank`, and not one of a server's scenarios."""
    return isinstance(scenario, Path) or bool(scenario and ("/" in scenario or scenario.startswith(".")))


def scenario_id(folder: Path) -> str:
    return folder.resolve().name.lstrip("._") or "scenario"
