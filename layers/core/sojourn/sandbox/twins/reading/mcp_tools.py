"""The operations of an MCP server, from its answer to `tools/list`."""

import re
from collections.abc import Sequence

from sojourn.errors import InvalidData, TooLarge
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.tools.declared.placeholders import name_in
from sojourn.sandbox.tools.declared.spec import TOOL_NAME
from sojourn.sandbox.twins.reading.openapi import MAX_OPERATIONS, MAX_PARAMETERS
from sojourn.sandbox.twins.reading.operation import ApiOperation, OperationEntry, Operations, Parameter, select
from sojourn.sandbox.twins.reading.references import References, Unusable, member
from sojourn.sandbox.twins.reading.schema import Schema
from sojourn.sandbox.twins.reading.schema_reader import SchemaReader

_SERVED = {
    "name": str,
    "title": str,
    "description": str,
    "inputSchema": dict,
    "outputSchema": dict,
    "annotations": dict,
    "icons": list,
    "_meta": dict,
}


def tools_in(listing: Json) -> list[JsonObject] | None:
    """Of a `tools/list` result, of its whole JSON-RPC answer, or of the list alone. None if it is none of these."""
    tools = listing if isinstance(listing, list) else member(member(listing, "result", dict) or listing, "tools", list)
    return tools if tools and all(member(tool, "name", str) and "inputSchema" in tool for tool in tools) else None


def read(listing: Json, include: Sequence[str] | None) -> Operations:
    if (tools := tools_in(listing)) is None:
        raise InvalidData(
            "`mcp_tools` is not a list of tools that each have a `name` and an `inputSchema`.",
            "Send the server's answer to `tools/list`.",
        )
    if len(tools) > MAX_OPERATIONS:
        raise TooLarge(f"`mcp_tools` has more than the limit of {MAX_OPERATIONS:,} tools.", "Send fewer.")
    listings = [OperationEntry(tool["name"][:200]) for tool in tools]
    select(listings, include)
    names: set[str] = set()
    reader = SchemaReader()
    for found, tool in zip(listings, tools, strict=True):
        try:
            if not found.left_out:
                found.operation = _operation(tool, names, reader)
        except Unusable as reason:
            found.left_out = str(reason)
    return Operations(listings, is_http=False)


def _operation(tool: JsonObject, earlier: set[str], reader: SchemaReader) -> ApiOperation:
    if not re.fullmatch(TOOL_NAME, tool["name"]) or tool["name"] in earlier:
        raise Unusable("Its name is taken, or is not 1 to 128 letters, digits, `_`, `.` and `-`.")
    earlier.add(tool["name"])
    served = {name: tool[name] for name, kind in _SERVED.items() if isinstance(tool.get(name), kind)}
    served.setdefault("inputSchema", {"type": "object"})

    def schema_of(name: str) -> Schema:
        return reader.read(served[name], References(served[name]))

    arguments = schema_of("inputSchema")
    if len(arguments.members) > MAX_PARAMETERS:
        raise Unusable(f"It has more than the limit of {MAX_PARAMETERS} parameters.")
    return ApiOperation(
        name=tool["name"],
        parameters=[
            Parameter(name, name, "body", schema, name in arguments.always_required)
            for name, schema in arguments.members.items()
            if name_in(f"${name}")
        ],
        answer=schema_of("outputSchema") if "outputSchema" in served else None,
        served=served,
    )
