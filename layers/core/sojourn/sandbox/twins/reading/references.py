"""A document as its author wrote it, in which any member may be missing, of the wrong type, or a `$ref`."""

from collections.abc import Iterator
from typing import TypeVar
from urllib.parse import unquote

from sojourn.errors import InvalidData
from sojourn.jsontext import Json, JsonObject

T = TypeVar("T", dict[str, Json], list[Json], str)

MAX_CHAIN = 32


class Unusable(Exception):
    """Why one operation is left out."""


def member(node: Json, name: str, kind: type[T]) -> T:
    """The member if it is of this kind, and else an empty one."""
    value = node.get(name) if isinstance(node, dict) else None
    return value if isinstance(value, kind) else kind()


def steps_of(reference: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in unquote(reference).split("/")[1:]]


class References:
    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._targets: dict[str, Json] = {}

    def chain(self, node: Json) -> Iterator[JsonObject]:
        """The node, what it refers to, and so on."""
        for _ in range(MAX_CHAIN):
            if not isinstance(node, dict):
                return
            yield node
            if not (reference := member(node, "$ref", str)):
                return
            node = self.target(reference)
        raise InvalidData(
            f"The `$ref` {reference[:200]!r} leads to nothing but further references, in a loop or past {MAX_CHAIN}.",
            "Let it end at a schema. One that contains itself, as a member or an element, is fine.",
        )

    def followed(self, node: Json) -> JsonObject:
        return [{}, *self.chain(node)][-1]

    def target(self, reference: str) -> Json:
        if reference not in self._targets:
            if reference != "#" and not reference.startswith("#/"):
                raise Unusable(f"It refers to {reference[:200]!r}, and nothing outside the document is fetched.")
            node: Json = self._root
            try:
                for step in steps_of(reference):
                    node = node[int(step)] if isinstance(node, list) else node[step]
            except (LookupError, TypeError, ValueError):
                raise Unusable(f"It refers to {reference[:200]!r}, which the document does not have.") from None
            self._targets[reference] = node
        return self._targets[reference]
