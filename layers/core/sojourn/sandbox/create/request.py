"""What a caller asks for, checked and laid out: everything about a new sandbox except its id, secrets and time."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import Field

from sojourn.errors import InvalidRequest
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox import catalog, faults
from sojourn.sandbox.create import api_files
from sojourn.sandbox.create.api_files import ApiDescription
from sojourn.sandbox.create.record_ids import settle, sources_of
from sojourn.sandbox.create.uploads.options import FileOptions, HeaderRow, Mark, Separator
from sojourn.sandbox.data.collection import lay_out
from sojourn.sandbox.faults import Faults
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.sandbox.model import FILES, OPERATIONS, SandboxSession
from sojourn.sandbox.setup import Setup
from sojourn.validation import Input
from sojourn.web.http import File

if TYPE_CHECKING:
    from sojourn.sandbox.twins.twin import Twin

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
    openapi: JsonObject | str | None = None
    mcp_tools: JsonObject | list[Json] | None = None
    include: Annotated[list[Short], Field(min_length=1, max_length=500, fail_fast=True)] | None = None
    faults: Faults | None = None
    label: Short | None = None


class Blueprint(NamedTuple):
    setup: Setup
    parts: Mapping[str, Json]


def draw_up(wish: NewSandbox, scenarios: catalog.Catalog, limits: Limits, files: Sequence[File] = ()) -> Blueprint:
    """The readers of files, of schemas and of API documents are imported only for a request that brings them."""
    seed = secrets.randbelow(2**48) if wish.seed is None else wish.seed
    twin, files = _twin_of(wish, files)
    scenario_id = _scenario_of(wish, files, twin)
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
    keys = wish.keys or scenario.keys
    if twin:
        has_own_data = bool(sources)
        sources, keys = twin.starting_data(seed, sources), twin.keys
        twin = twin.showing(sources) if has_own_data else twin
    data = settle(sources, keys) if sources or not (twin or wish.tools) else {}  # Fixed answers need no data.
    layouts = [lay_out(name, keyed) for name, keyed in data.items()]
    records, data_bytes = sum(layout.collection.count for layout in layouts), sum(layout.size for layout in layouts)
    limits.check_data(records, data_bytes)

    tool_names = list(scenario.tools)
    if twin or wish.tools is not None:
        from sojourn.sandbox.tools.declared import checking, report, shelves

        tools = twin.tools if twin else checking.read(wish.tools or [])
        if not twin:  # Its tools are checked, and may name fields that the caller's data lacks.
            checking.check(tools, data)
        parts |= shelves.shelve(tools)
        tool_names = [tool.name for tool in tools]
        if operations := (report.storable(twin.operations) if twin else report.of_own(tools)):
            parts[OPERATIONS] = operations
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


def _twin_of(wish: NewSandbox, files: Sequence[File]) -> tuple[Twin | None, Sequence[File]]:
    """The twin that the request asks for, if it does, and the files that hold data."""
    descriptions, files = api_files.separated(files, wish.encoding)
    descriptions += [ApiDescription("openapi", wish.openapi)] if wish.openapi is not None else []
    descriptions += [ApiDescription("mcp_tools", wish.mcp_tools)] if wish.mcp_tools is not None else []
    if not descriptions:
        if wish.include is not None:
            raise InvalidRequest("`include` belongs to a twin.", "Send `openapi` or `mcp_tools`, or leave it out.")
        return None, files
    if len(descriptions) > 1:
        raise InvalidRequest("A twin is made from one document or tool list, not several.", "Send one.")
    if wish.scenario is not None or wish.tools is not None or wish.keys:
        raise InvalidRequest(
            "A twin has its own tools and keys, so it takes no `scenario`, `tools` or `keys`.",
            "To change them, edit what `sojourn twin` prints, and send that.",
        )
    from sojourn.sandbox.twins.twin import Twin

    return Twin.of(descriptions[0], wish.include), files


def _scenario_of(wish: NewSandbox, files: Sequence[File], twin: Twin | None) -> str | None:
    given = [wish.scenario is not None, wish.data is not None, bool(files)]
    if sum(given) > 1:
        raise InvalidRequest("`scenario`, `data` and files exclude each other.", "Send one of them.")
    if wish.file_options and not files:
        raise InvalidRequest("`file_options` belongs to files, and there are none.", "Send files, or leave it out.")
    if wish.data is not None or files or twin:
        return None
    if wish.keys:
        raise InvalidRequest("`keys` belongs to your own data, and there is none.", "Send data, or leave `keys` out.")
    return catalog.DEFAULT if wish.scenario is None else wish.scenario
