"""From a source to a twin: its tools, its collections with their starting data, and a report on each operation."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pydantic import ValidationError

from sojourn import jsontext
from sojourn.errors import InvalidData
from sojourn.sandbox.create.api_files import ApiDescription
from sojourn.sandbox.create.record_ids import MAX_COLLECTIONS, Source, sources_of
from sojourn.sandbox.tools import builtin
from sojourn.sandbox.tools.declared.checking import MAX_TOOLS_BYTES, Keys, check_alone
from sojourn.sandbox.tools.declared.id_formats import UUID
from sojourn.sandbox.tools.declared.report import reported
from sojourn.sandbox.tools.declared.spec import Declaration
from sojourn.sandbox.twins import answers, own_data, sample_data
from sojourn.sandbox.twins.declarations import Conventions, address, declare
from sojourn.sandbox.twins.inference import by_name, by_path
from sojourn.sandbox.twins.inference.envelopes import LISTS, list_in
from sojourn.sandbox.twins.inference.resources import ID_WORDS, AddressPart, Plan, Resource
from sojourn.sandbox.twins.reading import mcp_tools, openapi, text
from sojourn.sandbox.twins.reading.operation import NOT_INCLUDED, ApiOperation, Operations
from sojourn.sandbox.twins.reading.references import Unusable
from sojourn.sandbox.twins.text_formats import id_format
from sojourn.sandbox.twins.words import bare, plural, unused
from sojourn.validation import explain

if TYPE_CHECKING:
    from sojourn.web import shapes

_NOW = builtin.scenario.starts_at
_MAX_TOOL_BYTES = 96 * 1024
_NO_ROOM = f"A sandbox holds {MAX_TOOLS_BYTES // 2**20} MiB of tools. Pick those that you need with `include`."


@dataclass(frozen=True)
class Twin:
    tools: list[Declaration]
    resources: list[Resource]
    operations: list[shapes.TwinOperation]

    @classmethod
    def of(cls, description: ApiDescription, include: Sequence[str] | None = None) -> Twin:
        member, content = description
        if member == "mcp_tools":
            return _compiled(mcp_tools.read(content, include))
        if isinstance(content, str):
            content = text.parse(content, "`openapi`", is_json=content.lstrip().startswith("{"))
        if not isinstance(content, dict):
            raise InvalidData("`openapi` is not a document.", "Send the document itself; no address is fetched.")
        return _compiled(openapi.read(content, include))

    @property
    def keys(self) -> dict[str, list[str]]:
        return {resource.collection: resource.key_fields for resource in self.resources}

    def starting_data(self, seed: int | str, given: Mapping[str, Source]) -> dict[str, Source]:
        own = own_data.by_collection(given, self.resources)
        records = {name: [one for one in source.each if isinstance(one, dict)] for name, source in own.items()}
        drawn = sources_of(sample_data.starting_data(self.resources, records, seed, _NOW))
        return {name: own.get(name) or drawn[name] for name in self.keys}

    def showing(self, data: Mapping[str, Source]) -> Twin:
        """For starting data that is not all drawn from the document, and so may break its schemas."""
        tools = [own_data.showing(one, data[one.collection].each) if one.collection else one for one in self.tools]
        return replace(self, tools=tools)


def _compiled(source: Operations) -> Twin:
    operations = [entry.operation for entry in source.listings if entry.operation]
    plans = _plans(operations) if source.is_http else by_name.plans({one: one.name for one in operations})
    for plan in plans:
        for step in plan.steps:
            if plan.resource and step.resource is not plan.resource:
                plan.resource.link(step)
    resources = _named_resources(plans)
    _give_usual_ids(resources)
    planned = {plan.operation: _feasible(plan) for plan in plans}
    conventions = _conventions(list(planned.values()))

    keys = {resource.collection: resource.key_fields for resource in resources}

    tools: list[Declaration] = []
    report: list[shapes.TwinOperation] = []
    room = MAX_TOOLS_BYTES
    for entry in source.listings:
        try:
            if entry.operation is None or room < _MAX_TOOL_BYTES:
                raise Unusable(entry.left_out or _NO_ROOM)
            tool, size = _checked_tool(planned[entry.operation], conventions, keys)
        except Unusable as cause:
            report.append(
                {
                    "name": entry.name,
                    "method": entry.method,
                    "path": entry.path,
                    "mode": "left_out",
                    "reason": str(cause),
                }
            )
        else:
            room -= size + 1
            tools.append(tool)
            report.append({**reported(tool), "path": entry.path})
    if not tools:
        reasons = [f" {one['name']}: {one['reason']}" for one in report if one["reason"] != NOT_INCLUDED]
        raise InvalidData(
            f"The document has no operation that a twin can serve.{''.join(reasons[:1])}",
            "Send one file that has `paths` and all that they refer to.",
        )
    return Twin(tools, resources, report)


def _checked_tool(plan: Plan, conventions: Conventions, keys: Keys) -> tuple[Declaration, int]:
    """With its size. It meets the checks that a person's tool would, so that one odd operation costs only itself."""
    try:
        tool = declare(plan, conventions)
        check_alone(tool, keys)
    except ValidationError as error:
        raise Unusable(f"It cannot be written as a tool: {explain(error)}") from None
    except ValueError as cause:
        raise Unusable(f"It cannot be written as a tool: {cause}.") from None
    if (size := len(jsontext.dump(tool.stored()))) > _MAX_TOOL_BYTES:
        raise Unusable(f"Its schemas take more than the limit of {_MAX_TOOL_BYTES:,} bytes.")
    return tool, size


def _plans(operations: list[ApiOperation]) -> list[Plan]:
    """Paths such as `/users.create` or `/orders/list` are names, and follow none of REST's conventions."""
    plans = {plan.operation: plan for plan in by_path.plans(operations)}
    rest = {
        one: " ".join(one.path.split("/")[-2:])
        for one, plan in plans.items()
        if not plan.resource and "{" not in one.path
    }
    named = [plan for plan in by_name.plans(rest) if plan.resource]
    for plan in named:
        if len({other.op for other in named if other.resource is plan.resource}) > 1:
            plans[plan.operation] = plan
    return list(plans.values())


def _named_resources(plans: list[Plan]) -> list[Resource]:
    """A collection is named for its records; where that name is taken, for their parents too."""
    found = dict.fromkeys(
        one for plan in plans for one in (*(step.resource for step in plan.steps), plan.resource) if one
    )
    resources = sorted(found, key=lambda resource: len(resource.home))[:MAX_COLLECTIONS]
    names: set[str] = set()
    for resource in resources:
        name = resource.noun if resource.is_single else plural(resource.noun)
        for link in reversed(resource.home):
            name = f"{link.parent.noun}_{name}" if name in names and link.parent else name
        resource.collection = unused(name[-56:].lstrip("_"), names)
        names.add(resource.collection)
    return resources


def _give_usual_ids(resources: list[Resource]) -> None:
    """Where most ids that the document describes are UUIDs, so are those that it does not describe."""
    ids = [
        one for one in resources if bare(one.key) in ID_WORDS and one.key_schema.type == "string" and not one.is_single
    ]
    described = [one for one in ids if one.key_schema.format or one.key_schema.pattern or one.key_schema.example]
    if 2 * sum(id_format(one.key_schema) == UUID for one in described) > len(described):
        for resource in ids:
            if resource not in described and not resource.key_schema.limits and not resource.key_schema.enum:
                resource.key_schema = replace(resource.key_schema, example=str(uuid.UUID(int=0)))


def _feasible(plan: Plan) -> Plan:
    """The plan, or a canned one where its arguments cannot find or make a record."""
    steps = [
        step if not step.resource or step.resource.collection else AddressPart(step.parameter, None)
        for step in plan.steps
    ]
    resource, reason = plan.resource, None
    if resource and (not resource.collection or steps != list(plan.steps)):
        reason = f"A sandbox holds {MAX_COLLECTIONS} collections. Pick fewer operations with `include`."
    elif resource and plan.op == "create":
        placed = {resource.links[step.identity].field for step in steps if step.identity in resource.links}
        if not placed >= set(resource.key_fields) - {resource.key}:
            reason = "Its arguments do not say where the new record belongs."
    elif resource and plan.op != "search" and address(resource, steps, plan.key) is None:
        reason = "Its arguments do not make up the key of a record."
    return Plan(plan.operation, "fixed", steps=steps, reason=reason) if reason else replace(plan, steps=steps)


def _conventions(plans: list[Plan]) -> Conventions:
    errors = (answers.error_bodies(plan.operation, _NOW, {}) for plan in plans)
    lists = [
        (plan.operation.answer, found)
        for plan in plans
        if plan.op == "search" and plan.operation.answer and (found := list_in(plan.operation.answer, "item"))
        if found.path and found.path[-1] in LISTS
    ]
    usual = next((bodies for bodies in errors if bodies), {})
    is_http = any(plan.operation.method for plan in plans)
    return Conventions(_NOW, {"default": usual["default"]} if usual else {}, lists[0] if lists and is_http else None)
