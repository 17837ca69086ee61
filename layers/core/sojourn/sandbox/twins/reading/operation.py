"""One thing that an API can be asked, as either kind of source describes it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sojourn import timeouts
from sojourn.errors import InvalidRequest
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.tools.declared.checking import MAX_TOOLS
from sojourn.sandbox.tools.declared.spec import Method
from sojourn.sandbox.twins.reading.schema import Schema
from sojourn.sandbox.twins.words import bare
from sojourn.validation import listed, suggestion

NOT_INCLUDED = "`include` does not name it."
TOO_MANY = f"A sandbox holds {MAX_TOOLS} tools. Pick those that you need with `include`."


@dataclass(frozen=True)
class Parameter:
    name: str
    """As the tool's argument."""
    wire_name: str
    place: Literal["path", "query", "body", "whole_body"]
    schema: Schema
    required: bool

    @property
    def placeholder(self) -> str:
        return f"${self.name}"


@dataclass(frozen=True, eq=False, kw_only=True)
class ApiOperation:
    name: str
    parameters: Sequence[Parameter]
    answer: Schema | None
    """None where the source says nothing of it."""
    answer_is_promised: bool = True
    """Not so if `answer` was only drawn from an example."""
    example: Json = None

    served: JsonObject = field(default_factory=dict)
    """Of an MCP tool: its definition, which the twin passes on as it is."""

    description: str = ""
    method: Method | None = None
    path: str = ""
    """With the arguments' names in its braces."""
    status: int = 200
    plain_text: bool = False
    refuses_unknown_members: bool = False
    errors: Mapping[str, Schema | None] = field(default_factory=dict)

    def at(self, *places: str) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.place in places]


@dataclass
class OperationEntry:
    """An operation of the source, read or not."""

    name: str
    method: Method | None = None
    path: str | None = None
    labels: Sequence[str] = ()
    """Its tags, and its name as the source spells it."""
    left_out: str | None = None
    operation: ApiOperation | None = None


class Operations(NamedTuple):
    listings: list[OperationEntry]
    is_http: bool


def select(listings: Sequence[OperationEntry], include: Sequence[str] | None) -> None:
    """Leave out what `include` does not name, and what is past the limit."""
    if include is not None:
        named = {wanted: {id(listing) for listing in listings if _names(wanted, listing)} for wanted in include}
        for wanted in [wanted for wanted, found in named.items() if not found]:
            tags = dict.fromkeys(tag for listing in listings for tag in listing.labels[:-1])
            names = [listing.name for listing in listings]
            raise InvalidRequest(
                f"`include`: no tag, path or operation is {wanted!r}.{suggestion(wanted, [*tags, *names][:2000])}",
                f"Name an operation, the start of a path, or a tag: {listed(tags or names)}.",
            )
        chosen = set[int]().union(*named.values())
        for listing in listings:
            listing.left_out = listing.left_out if id(listing) in chosen else NOT_INCLUDED
    for listing in [listing for listing in listings if not listing.left_out][MAX_TOOLS:]:
        listing.left_out = TOO_MANY


def argument_name(wire_name: str) -> str:
    """One that every model provider takes, and that a placeholder can name."""
    name = wire_name.replace("<", "_before").replace(">", "_after")
    name = re.sub(r"[^A-Za-z0-9_.-]+", "_", name)[:56]
    name = name if name == wire_name else name.strip("_")
    return name if re.match("[A-Za-z_]", name) and name.partition(".")[0] != "now" else f"_{name}"


def _names(wanted: str, listing: OperationEntry) -> bool:
    timeouts.check()
    if wanted.startswith("/"):
        rest = (listing.path or "").removeprefix(wanted.rstrip("/"))
        return (listing.path or "").startswith(wanted.rstrip("/")) and not rest[:1].isalnum()
    return any(bare(wanted) == bare(label) for label in (listing.name, *listing.labels))
