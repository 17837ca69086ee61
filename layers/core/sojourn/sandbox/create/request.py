"""What a caller asks for, checked and laid out: everything about a new sandbox except its id, secrets and time."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

from pydantic import Field

from sojourn.errors import InvalidRequest
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox import catalog, faults
from sojourn.sandbox.create.record_ids import settle, sources_of
from sojourn.sandbox.create.uploads.options import FileOptions, HeaderRow, Mark, Separator
from sojourn.sandbox.data.collection import lay_out
from sojourn.sandbox.faults import Faults
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.sandbox.model import FILES, SandboxSession
from sojourn.sandbox.setup import Setup
from sojourn.validation import Input
from sojourn.web.http import File

Short = Annotated[str, Field(max_length=200)]


class NewSandbox(Input):
    scenario: Short | None = None
    seed: Annotated[int, Field(ge=-(2**63), lt=2**64)] | Short | None = None
    data: JsonObject | None = None
    keys: Annotated[dict[str, Short | Annotated[list[Short], Field(max_length=8)]], Field(fail_fast=True)] | None = None
    file_options: Annotated[dict[Short, FileOptions], Field(fail_fast=True, max_length=200)] | None = None
    encoding: Short | None = None
    separator: Separator | None = None
    decimal: Mark | None = None
    header: HeaderRow | None = None
    tools: list[Json] | None = None
    faults: Faults | None = None
    label: Short | None = None


class Blueprint(NamedTuple):
    setup: Setup
    parts: Mapping[str, Json]


def draw_up(wish: NewSandbox, scenarios: catalog.Catalog, limits: Limits, files: Sequence[File] = ()) -> Blueprint:
    """The readers of files and of schemas are imported only for a request that brings them."""
    seed = secrets.randbelow(2**48) if wish.seed is None else wish.seed
    scenario_id = _scenario_of(wish, files)
    scenario, parts = scenarios.get(scenario_id), dict[str, Json]()
    sources = sources_of(wish.data or {}) if scenario_id is None else scenarios.starting_data(scenario_id, seed, limits)
    if files:
        from sojourn.sandbox.create.uploads.files import Reading

        answers = FileOptions(
            encoding=wish.encoding, separator=wish.separator, decimal=wish.decimal, header=wish.header
        )
        reading = Reading(files, limits, wish.file_options, answers)
        sources, parts[FILES] = reading.sources, reading.inferred

    limits.check_data(sum(len(source.each) for source in sources.values()), 0)  # Before any work on each record.
    data = settle(sources, wish.keys or scenario.keys)
    layouts = [lay_out(name, keyed) for name, keyed in data.items()]
    records, data_bytes = sum(layout.collection.count for layout in layouts), sum(layout.size for layout in layouts)
    limits.check_data(records, data_bytes)

    tool_names = list(scenario.tools)
    if wish.tools is not None:
        from sojourn.sandbox.tools.declared import checking, shelves

        tools = checking.read(wish.tools)
        checking.check(tools, data)
        parts |= shelves.shelve(tools)
        tool_names = [tool.name for tool in tools]
    faults.check_tools(wish.faults or [], tool_names)

    setup = Setup(
        scenario=scenario_id,
        seed=seed,
        label=wish.label,
        collections={layout.collection.name: layout.collection for layout in layouts},
        records=records,
        data_bytes=data_bytes,
        parts=list(parts),
        faults=wish.faults or [],
        limits=limits,
    )
    return Blueprint(setup, parts | {name: chunk for layout in layouts for name, chunk in layout.chunks.items()})


def copy_of(sandbox: SandboxSession, label: str | None, limits: Limits) -> Blueprint:
    """The same starting data, ids, seed and tools, and the faults that are in force."""
    original = sandbox.setup
    limits.check_data(original.records, original.data_bytes)
    names = [*original.parts, *(chunk for found in original.collections.values() for chunk in found.chunks())]
    _, parts = sandbox.store.read(sandbox.session.id, [], names)
    setup = replace(original, label=original.label if label is None else label, faults=sandbox.faults, limits=limits)
    return Blueprint(setup, dict(zip(names, parts, strict=True)))


def _scenario_of(wish: NewSandbox, files: Sequence[File]) -> str | None:
    given = [wish.scenario is not None, wish.data is not None, bool(files)]
    if sum(given) > 1:
        raise InvalidRequest("`scenario`, `data` and files exclude each other.", "Send one of them.")
    if wish.file_options and not files:
        raise InvalidRequest("`file_options` belongs to files, and there are none.", "Send files, or leave it out.")
    if wish.data is not None or files:
        return None
    if wish.keys:
        raise InvalidRequest("`keys` belongs to your own data, and there is none.", "Send data, or leave `keys` out.")
    return catalog.DEFAULT if wish.scenario is None else wish.scenario
