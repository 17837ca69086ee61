"""The template's functions, loaded from their own source and called as Lambda calls them."""

import importlib.util
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from botocore.client import BaseClient

from sojourn.host import Host, loading_on
from sojourn_local.template import Properties


@dataclass(frozen=True)
class Context:
    function_name: str
    stop_at: float
    aws_request_id: str = field(default_factory=lambda: str(uuid.uuid4()))

    def get_remaining_time_in_millis(self) -> int:
        return max(0, round((self.stop_at - time.monotonic()) * 1000))


class Function:
    """One instance: making it is a cold start, and it keeps its caches from then on."""

    def __init__(self, name: str, properties: Properties, root: Path, host: Host | None = None) -> None:
        self.name = name
        self.timeout: float = properties["Timeout"]
        module_name, _, attribute = properties["Handler"].rpartition(".")
        spec = importlib.util.spec_from_file_location(name, root / properties["CodeUri"] / f"{module_name}.py")
        assert spec
        assert spec.loader
        self.module = importlib.util.module_from_spec(spec)
        with loading_on(host):
            spec.loader.exec_module(self.module)
        self._handler = getattr(self.module, attribute)

    @property
    def clients(self) -> list[BaseClient]:
        """The AWS clients that the handler's module has wired up, for listening to their calls."""
        parts = (part for wired in vars(self.module).values() for part in getattr(wired, "__dict__", {}).values())
        return [part for part in parts if isinstance(part, BaseClient)]

    def __call__(self, event: Properties) -> Any:
        return self._handler(event, Context(self.name, time.monotonic() + self.timeout))
