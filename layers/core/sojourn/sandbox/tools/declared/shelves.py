"""How declared tools lie in a sandbox's parts, so that a call reads as little with 300 tools as with three.

A tool's name decides its shelf, and a shelf is one part. Several shelves come with an index, which gives the tools'
order and routes. Storage format 2 had the first shelf only.
"""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sojourn import jsontext
from sojourn.errors import TooLarge
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.model import TOOLS
from sojourn.sandbox.tools.declared.run import DeclaredTool
from sojourn.sandbox.tools.declared.spec import Declaration

INDEX = "tool_index"

_SHELF_BYTES = 6 * 1024  # On average. One that names have filled twice as full still compresses to about a read unit.
_MAX_SHELF_BYTES = 380 * 1024  # An item holds 400 KB.


class Listed(NamedTuple):
    """A line of the index. A tool that has no HTTP route has no method and path."""

    name: str
    method: str | None
    path: str | None

    @classmethod
    def of(cls, stored: JsonObject) -> "Listed":
        route = stored.get("http", {})
        return cls(stored["name"], route.get("method"), route.get("path"))


def shelve(tools: Sequence[Declaration]) -> dict[str, Json]:
    """The parts that hold these tools."""
    stored = [tool.stored() for tool in tools]
    count = min(len(tools), -(-len(jsontext.dump(stored)) // _SHELF_BYTES))
    parts: dict[str, list[Json]] = {_shelf_name(number): [] for number in range(count)}
    for tool in stored:
        parts[_shelf_of(tool["name"], count)].append(tool)
    for shelf in parts.values():
        if len(jsontext.dump(shelf)) > _MAX_SHELF_BYTES:
            largest = max(shelf, key=lambda tool: len(jsontext.dump(tool)))["name"]
            raise TooLarge(f"The tool {largest} is too large to store.", "Keep each tool under 128 KiB.")
    return parts if count == 1 else {**parts, INDEX: [list(Listed.of(tool)) for tool in stored]}


class Shelves(Mapping[str, DeclaredTool]):
    """A sandbox's declared tools by name. It reads only the parts that it is asked about."""

    def __init__(self, part_names: Sequence[str], read: Callable[[list[str]], list[Json]]) -> None:
        self._names = [name for name in part_names if name.partition("#")[0] == TOOLS]
        self._read = read
        self._opened: dict[str, DeclaredTool] = {}

    def __getitem__(self, name: str) -> DeclaredTool:
        if name not in self._opened:
            [shelf] = self._read([_shelf_of(name, len(self._names))])
            self._open([stored for stored in shelf if stored["name"] == name])
        return self._opened[name]

    def __iter__(self) -> Iterator[str]:
        return (listed.name for listed in self.index())

    def __len__(self) -> int:
        return len(self.index())

    def index(self) -> list[Listed]:
        if len(self._names) == 1:
            return [Listed.of(stored) for stored in self._read(self._names)[0]]
        return [Listed(*line) for line in self._read([INDEX])[0]]

    def values(self) -> list[DeclaredTool]:  # type: ignore[override]
        """All shelves in one read."""
        if len(self._opened) < len(self):
            self._open([stored for shelf in self._read(self._names) for stored in shelf])
        return [self._opened[name] for name in self]

    def _open(self, tools: list[JsonObject]) -> None:
        self._opened |= {stored["name"]: DeclaredTool(Declaration.from_stored(stored)) for stored in tools}


def _shelf_of(tool: str, count: int) -> str:
    return _shelf_name(zlib.crc32(tool.encode()) % count)


def _shelf_name(number: int) -> str:
    return f"{TOOLS}#{number}" if number else TOOLS
