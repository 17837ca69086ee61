"""Telling an API's description from the files of data that are uploaded with it."""

import re
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Literal, NamedTuple

from sojourn.errors import InvalidData
from sojourn.jsontext import Json
from sojourn.sandbox.create.uploads.options import Place
from sojourn.web.http import MAX_UNPACKED_BYTES, File, gunzip

_YAML = (".yaml", ".yml")
# JSON that has none of these words is left to its own reader, and is not parsed twice.
_TELLING = [
    word.encode(encoding) for word in ('"openapi', '"swagger', '"inputSchema') for encoding in ("utf-8", "utf-16-le")
]


class ApiDescription(NamedTuple):
    member: Literal["openapi", "mcp_tools"]
    """Under which a create takes it."""
    content: Json


def separated(files: Iterable[File], encoding: str | None = None) -> tuple[list[ApiDescription], list[File]]:
    descriptions, others, room = [], [], MAX_UNPACKED_BYTES
    for file in files:
        name = re.sub(r"(?i)\.gz$", "", file.name)
        if name != file.name and name.lower().endswith((".json", *_YAML)):
            file = File(name, gunzip(file.content, str(Place(PureWindowsPath(file.name).name)), room))
            room -= len(file.content)
        if description := described_in(file, encoding):
            descriptions.append(description)
        else:
            others.append(file)
    return descriptions, others


def described_in(file: File, encoding: str | None = None) -> ApiDescription | None:
    """None for a file of data."""
    is_json = file.name.lower().endswith(".json")
    if not (any(word in file.content for word in _TELLING) if is_json else file.name.lower().endswith(_YAML)):
        return None
    from sojourn.sandbox.create.uploads.text import decoded
    from sojourn.sandbox.twins.reading import mcp_tools, text

    place = Place(PureWindowsPath(file.name).name)
    source = decoded(file.content, place, encoding)[0]
    first_line, _, rest = source.lstrip().partition("\n")
    if is_json and first_line.rstrip().endswith("}") and rest.lstrip().startswith("{"):
        return None  # A record on each line.
    content = text.parse(source, str(place), is_json=is_json)
    if isinstance(content, dict) and isinstance(content.get("openapi", content.get("swagger")), str | float):
        return ApiDescription("openapi", content)
    if mcp_tools.tools_in(content):
        return ApiDescription("mcp_tools", content)
    if is_json:
        return None
    raise InvalidData(
        f"{place} is neither an OpenAPI document, which has a member `openapi` or `swagger`, nor an MCP tool list.",
        "Send one of these. Records go in CSV, JSON or a workbook, and declared tools in `options`.",
    )
