"""Checking the caller's tools when the sandbox is made, so that a mistake shows then and not in a test's results."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field

from sojourn import jsontext, timeouts
from sojourn.errors import InvalidRequest, TooLarge, ToolError
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.data import paths
from sojourn.sandbox.data.collection import Keyed
from sojourn.sandbox.data.where import Where, operations
from sojourn.sandbox.tools.arguments import defaults_of
from sojourn.sandbox.tools.declared import id_formats, placeholders, schema_limits
from sojourn.sandbox.tools.declared.pages import PATH_ARGUMENT, PageFacts
from sojourn.sandbox.tools.declared.run import DeclaredTool
from sojourn.sandbox.tools.declared.spec import Declaration, IdTemplate, Op
from sojourn.validation import Input, listed, suggestion, validated

MAX_TOOLS = 500
MAX_TOOLS_BYTES = 4 * 2**20
MAX_REPEATS = 20
"""Of one placeholder in a tool, each of which copies a value that may be large."""

_ON_ONE = {"where", "require", "else", "returns"}
_MAKING = {"defaults", "new_ids", "reuse_ids"}
_CHANGING = {"changes", "append", "patch"}
# What each operation needs, and what else it may have.
_MEMBERS: dict[Op, tuple[set[str], set[str]]] = {
    "get": ({"collection", "id"}, _ON_ONE | {"defaults"}),
    "search": ({"collection"}, {"where", "wildcard", "text", "sort", "paging", "else", "returns"}),
    "create": ({"collection", "record"}, _MAKING | {"each", "returns"}),
    "update": ({"collection", "id"}, _ON_ONE | _MAKING | _CHANGING | {"merge"}),
    "delete": ({"collection", "id"}, _ON_ONE),
    "fixed": (set(), set()),
}
_PER_OPERATION = {member for needed, optional in _MEMBERS.values() for member in needed | optional}
_STAND_INS: JsonObject = {"in": [], "exists": True}
_TIMES = list(placeholders.times(datetime.fromtimestamp(0, UTC)))
_PAGING = [f"paging.{fact}" for fact in PageFacts.__annotations__]
_OF_AN_ERROR = ["error.status", "error.code", "error.message"]

Keys = Mapping[str, list[str]]
"""The key fields of each collection."""


class _Declarations(Input):
    tools: Annotated[list[Declaration], Field(min_length=1, max_length=MAX_TOOLS, fail_fast=True)]


def read(tools: list[Json]) -> list[Declaration]:
    """A member that is null counts as left out."""
    if len(jsontext.dump(tools)) > MAX_TOOLS_BYTES:
        raise TooLarge(f"`tools` is larger than the limit of {MAX_TOOLS_BYTES} bytes.", "Declare fewer tools.")
    return validated(_Declarations, {"tools": tools}).tools


def check(tools: Sequence[Declaration], data: Mapping[str, Keyed]) -> None:
    names: set[str] = set()
    keys = {name: keyed.key for name, keyed in data.items()}
    for index, spec in enumerate(tools):
        try:
            if spec.name in names:
                raise ValueError("an earlier tool has the same name")
            names.add(spec.name)
            check_alone(spec, keys)
            _check_fields(spec, tools, data)
        except (ValueError, ToolError) as cause:
            detail = f"`tools.{index}` ({spec.name}): {str(cause).rstrip('.')}."
            raise InvalidRequest(detail, "Correct the tool's declaration.") from None


def check_alone(spec: Declaration, keys: Keys) -> None:
    """All that does not depend on records or on other tools. Raises ValueError with the cause."""
    timeouts.check()
    _check_members(spec, keys)
    _check_schemas(spec)
    _check_placeholders(spec)


def _check_members(spec: Declaration, keys: Keys) -> None:
    fields = Declaration.model_fields.items()
    given = {field.alias or name for name, field in fields if getattr(spec, name) != field.default}
    needed, optional = _MEMBERS[spec.op]
    if missing := needed - given or ({"changes"} if spec.op == "update" and not given & _CHANGING else set()):
        raise ValueError(f"the op {spec.op} needs `{min(missing)}`")
    if useless := (given & _PER_OPERATION) - needed - optional:
        raise ValueError(f"the op {spec.op} does not take `{min(useless)}`")
    for member, template in [("record", spec.record), ("changes", spec.changes)]:
        if isinstance(template, str) and not placeholders.name_in(template):
            raise ValueError(f"`{member}` should be an object, or an argument such as $fields")
    for field, id_format in (spec.new_ids or {}).items():
        if not id_formats.varies(id_format):
            raise ValueError(f"`new_ids.{field[:64]}` should be {{number}}, {{uuid}} or a text such as ord_{{hex:12}}")
    for parent in spec.parents or ():
        _check_record(parent.collection, parent.id, keys)
    for lookup in (spec.look_up or {}).values():
        _check_record(lookup.collection, None, keys)
    if spec.collection is not None:
        _check_record(spec.collection, spec.id, keys)
        id_length = len(spec.id) if isinstance(spec.id, list) else 1
        if spec.id is not None and spec.defaults is not None and id_length != len(keys[spec.collection]):
            raise ValueError("`defaults` needs an `id` with one value for each key field of the collection")


def _check_record(name: str, record_id: IdTemplate | None, keys: Keys) -> None:
    if name not in keys:
        raise ValueError(f"there is no collection {name[:64]!r}.{suggestion(name, keys)} There are: {listed(keys)}")
    if isinstance(record_id, list) and len(record_id) != len(keys[name]):
        raise ValueError(f"`id` should have one value for each key field: {listed(keys[name])}")


def _check_schemas(spec: Declaration) -> None:
    member = "inputSchema" if spec.accepts is None else "accepts"
    try:
        schema_limits.check_schema(spec.argument_schema)
        member = "shape"
        if spec.shape is not None:
            schema_limits.check_shape(spec.shape)
    except ValueError as cause:
        raise ValueError(f"`{member}` {cause}") from None


def _check_placeholders(spec: Declaration) -> None:
    schema = spec.argument_schema
    known = schema.get("properties", {})
    always_there = {*schema.get("required", ()), *defaults_of(schema), *_TIMES}
    in_path = [f"${name}" for name in PATH_ARGUMENT.findall(spec.http.path)] if spec.http else []
    used: Counter[str] = Counter()
    for member, template in [*spec.templates(), ("http.path", in_path), ("answer", spec.answer)]:
        for name in placeholders.names_in(template):
            used[name] += 1
            root = name if name in known or name in _TIMES else name.partition(".")[0]
            if member == "answer" and (root == "result" or (spec.op == "search" and name in _PAGING)):
                continue
            if member in ("record", "defaults") and spec.each and root == "each":
                continue
            if root not in known and name not in _TIMES:
                close = suggestion(name, [*known, *_TIMES, *(_PAGING if member == "answer" else ())])
                raise ValueError(f"`{member}` uses ${name}, which the schema does not have.{close}")
            if member in ("id", "require", "parents") and root not in always_there:
                raise ValueError(f"`{member}` uses ${name}, so the schema must require it or give it a default")
    for name in placeholders.names_in(spec.http and spec.http.errors):
        if name not in _OF_AN_ERROR:
            raise ValueError(f"`http.errors` uses ${name}; it may use ${', $'.join(_OF_AN_ERROR)}")
    for name, times in used.items():
        if times > MAX_REPEATS and name not in _TIMES:
            raise ValueError(f"${name} is used more than {MAX_REPEATS} times")


def _check_fields(spec: Declaration, tools: Sequence[Declaration], data: Mapping[str, Keyed]) -> None:
    """A path must be one that the data has, or that one of these tools writes."""
    conditions = [(parent.collection, parent.where) for parent in spec.parents or ()]
    if spec.collection is not None:
        conditions += [(spec.collection, spec.where), (spec.collection, spec.require)]
    for name, where in conditions:
        Where(
            {
                path: {op: _STAND_INS.get(op, "") if placeholders.name_in(v) else v for op, v in operations(path, test)}
                for path, test in (where or {}).items()
            }
        )
        _check_known(list(where or ()), name, tools, data)
    if spec.collection is None:
        return
    _check_known([] if spec.returns is None else [spec.returns], spec.collection, tools, data)
    for field in spec.changes if isinstance(spec.changes, dict) else ():
        if "." in field and not any(field in record for record in data[spec.collection].rows.values()):
            raise ValueError(f"`changes` has the dotted path {field[:64]!r}; nest it instead")


def _check_known(wanted: list[str], name: str, tools: Sequence[Declaration], data: Mapping[str, Keyed]) -> None:
    for path in wanted:
        if not any(other.collection == name and DeclaredTool(other).may_write(name, path) for other in tools):
            paths.check_known([path], list(data[name].rows.values()), name)
