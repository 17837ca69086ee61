"""Checking the caller's tools when the sandbox is made, so that a mistake shows then and not in a test's results."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from sojourn import jsontext, timeouts
from sojourn.errors import InvalidRequest, TooLarge, ToolError
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.data import paths
from sojourn.sandbox.data.collection import Keyed
from sojourn.sandbox.data.where import Where, operations
from sojourn.sandbox.tools.arguments import defaults_of
from sojourn.sandbox.tools.declared import placeholders, schema_limits
from sojourn.sandbox.tools.declared.run import DeclaredTool
from sojourn.validation import Input, listed, suggestion, validated

MAX_TOOLS_BYTES = 256 * 1024

# What each operation needs, and what else it may have.
_MEMBERS = {
    "get": ({"id"}, {"require", "else"}),
    "search": (set(), {"where", "else"}),
    "create": ({"record"}, set()),
    "update": ({"id", "changes"}, {"require", "else"}),
    "delete": ({"id"}, {"require", "else"}),
}
_PER_OPERATION = {"id", "where", "record", "changes", "require", "else"}
_STAND_INS: JsonObject = {"in": [], "exists": True}


class Declaration(Input):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,128}$")]
    title: str | None = None
    description: str | None = None
    input_schema: Annotated[JsonObject, Field(alias="inputSchema")]
    output_schema: Annotated[JsonObject | None, Field(alias="outputSchema")] = None
    annotations: dict[str, bool | str] | None = None
    op: Literal["get", "search", "create", "update", "delete"]
    collection: str
    id: str | int | list[str | int] | None = None
    where: JsonObject | None = None
    record: JsonObject | str | None = None
    changes: JsonObject | str | None = None
    require: JsonObject | None = None
    otherwise: Annotated[str | None, Field(alias="else", min_length=1, max_length=2000)] = None
    returns: str | None = None


class _Declarations(Input):
    tools: Annotated[list[Declaration], Field(min_length=1, max_length=64)]


def checked(tools: list[Json], data: Mapping[str, Keyed]) -> list[JsonObject]:
    """The tools as they are stored."""
    if len(jsontext.dump(tools)) > MAX_TOOLS_BYTES:
        raise TooLarge(f"`tools` is larger than the limit of {MAX_TOOLS_BYTES} bytes.", "Declare fewer tools.")
    validated(_Declarations, {"tools": tools})
    specs = [{name: value for name, value in tool.items() if value is not None} for tool in tools]
    for index, spec in enumerate(specs):
        timeouts.check()
        try:
            if any(spec["name"] == earlier["name"] for earlier in specs[:index]):
                raise ValueError("an earlier tool has the same name")
            _check_shape(spec, data)
            _check_schema(spec)
            _check_paths(spec, specs, data[spec["collection"]])
        except (ValueError, ToolError) as cause:
            detail = f"`tools.{index}` ({spec['name']}): {str(cause).rstrip('.')}."
            raise InvalidRequest(detail, "Correct the tool's declaration.") from None
    return specs


def _check_shape(spec: JsonObject, data: Mapping[str, Keyed]) -> None:
    needed, optional = _MEMBERS[spec["op"]]
    if missing := needed - spec.keys():
        raise ValueError(f"the op {spec['op']} needs `{min(missing)}`")
    if useless := (spec.keys() & _PER_OPERATION) - needed - optional:
        raise ValueError(f"the op {spec['op']} does not take `{min(useless)}`")
    if (name := spec["collection"]) not in data:
        raise ValueError(f"there is no collection {name[:64]!r}.{suggestion(name, data)} There are: {listed(data)}")
    for member in ("record", "changes"):
        if isinstance(spec.get(member), str) and not placeholders.name_in(spec[member]):
            raise ValueError(f"`{member}` should be an object, or an argument such as $fields")
    if isinstance(spec.get("id"), list) and len(spec["id"]) != len(data[name].key):
        raise ValueError(f"`id` should have one value for each key field: {listed(data[name].key)}")


def _check_schema(spec: JsonObject) -> None:
    schema = spec["inputSchema"]
    try:
        schema_limits.check_schema(schema)
    except ValueError as cause:
        raise ValueError(f"`inputSchema` {cause}") from None
    known = schema.get("properties", {})
    always_there = {*schema.get("required", ()), *defaults_of(schema)}
    for member in sorted(spec.keys() & _PER_OPERATION - {"else"}):
        for name in placeholders.names_in(spec[member]):
            if name not in known:
                raise ValueError(f"`{member}` uses ${name}, which the schema does not have.{suggestion(name, known)}")
            if member in ("id", "require") and name not in always_there:
                raise ValueError(f"`{member}` uses ${name}, so the schema must require it or give it a default")


def _check_paths(spec: JsonObject, specs: list[JsonObject], keyed: Keyed) -> None:
    """A path must be one that the data has, or that one of these tools writes."""
    conditions = {**spec.get("where", {}), **spec.get("require", {})}
    Where(
        {
            path: {op: _STAND_INS.get(op, "") if placeholders.name_in(v) else v for op, v in operations(path, wanted)}
            for path, wanted in conditions.items()
        }
    )
    name, records = spec["collection"], list(keyed.rows.values())
    for path in [*conditions, *([spec["returns"]] if "returns" in spec else [])]:
        if not any(DeclaredTool(other).may_write(name, path) for other in specs):
            paths.check_known([path], records, name)
    for field in spec["changes"] if isinstance(spec.get("changes"), dict) else ():
        if "." in field and not any(field in record for record in records):
            raise ValueError(f"`changes` has the dotted path {field[:64]!r}; nest it instead")
