"""The scenarios that a deployment offers: the built-in one, and the operator's under `scenarios/<id>/`."""

import threading
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from random import Random

from sojourn import jsontext
from sojourn.errors import ConfigError, InvalidRequest
from sojourn.sandbox.create.record_ids import Source, sources_of
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.sandbox.scenario import Scenario
from sojourn.validation import listed, suggestion
from sojourn.web.http import File

DEFAULT = "shop"

_BUILT_IN = {"shop": "sojourn.scenarios.shop"}
_OWN_DATA = "sojourn.sandbox.tools.builtin"


class Catalog:
    """A scenario is imported on first use, so that a cold start pays only for the one it serves."""

    def __init__(self, folder: Path | None = None) -> None:
        found = sorted(folder.glob("[!._]*")) if folder else []
        self._folders = {path.name: path for path in found if path.is_dir()}
        self._loaded: dict[str, Scenario] = {}
        self._lock = threading.Lock()
        self.ids = list(_BUILT_IN | self._folders)

    def get(self, scenario_id: str | None) -> Scenario:
        """None stands for a sandbox of the caller's own data."""
        if scenario_id in self._folders:
            with self._lock:
                if scenario_id not in self._loaded:
                    self._loaded[scenario_id] = _load(self._folders[scenario_id], self.get(None))
                return self._loaded[scenario_id]
        if scenario_id is not None and scenario_id not in _BUILT_IN:
            raise InvalidRequest(
                f"`scenario`: there is none named {scenario_id!r}.{suggestion(scenario_id, self.ids)}",
                f"Use one of: {listed(self.ids)}; or send your own `data`.",
            )
        scenario: Scenario = import_module(_OWN_DATA if scenario_id is None else _BUILT_IN[scenario_id]).scenario
        return scenario

    def starting_data(self, scenario_id: str, seed: int | str, limits: Limits) -> dict[str, Source]:
        """The files in the scenario's `data/` folder, and what its generator makes of the seed."""
        generate = self.get(scenario_id).data
        sources = sources_of(jsontext.copy(generate(Random(str(seed))))) if generate else {}
        if scenario_id in self._folders and (paths := sorted(self._folders[scenario_id].glob("data/[!.]*"))):
            from sojourn.sandbox.create.uploads.files import Reading

            return Reading((File(path.name, path.read_bytes()) for path in paths), limits).sources | sources
        return sources


def _load(folder: Path, record_tools: Scenario) -> Scenario:
    path = folder / "scenario.py"
    if not path.exists():
        return record_tools
    from sojourn.user_code import load_module

    scenario = getattr(load_module(path), "scenario", None)
    if not isinstance(scenario, Scenario):
        raise ConfigError(f"{path} must set `scenario = Scenario(...)`.")
    return scenario if scenario.tools else replace(scenario, tools=record_tools.tools)
