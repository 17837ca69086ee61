"""The language of declared tools. A declaration is stored as its author wrote it, less what has its default."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field

from sojourn.jsontext import Json, JsonObject
from sojourn.validation import Input

TOOL_NAME = r"^[A-Za-z0-9_.-]{1,128}$"

Op = Literal["get", "search", "create", "update", "delete", "fixed"]
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
Template = Json
"""A value in which strings such as `$name` stand for others; see `placeholders`."""
IdTemplate = str | int | list[str | int]
Argument = Annotated[str, Field(pattern=r"^\$[^\W\d][\w.-]*$")]


class Parent(Input):
    """A record that must exist."""

    collection: str
    id: IdTemplate
    where: JsonObject | None = None


class Lookup(Input):
    """An argument that may name a record in several ways. It then stands for the first of these fields."""

    collection: str
    by: Annotated[list[str], Field(min_length=1, max_length=5)]
    where: JsonObject | None = None


class Paging(Input):
    """The arguments that pick a page. Of `after`, `offset` and `number`, the first that a call gives counts."""

    size: Argument | None = None
    after: Argument | None = None
    offset: Argument | None = None
    number: Argument | None = None
    first_number: Literal[0, 1] = 1
    default_size: Annotated[int, Field(ge=1)] = 20


class Sorting(Input):
    by: str | None = None
    direction: str | None = None


class HttpRoute(Input):
    """Where a tool is served under `api_url`. A `{name}` in the path is the argument of that name."""

    method: Method
    path: Annotated[str, Field(pattern=r"^/", max_length=500)]
    query: dict[str, Argument] | None = None
    body: dict[str, Argument] | Argument | None = None
    status: Annotated[int, Field(ge=200, le=299)] = 200
    plain_text: bool = False
    statuses: dict[str, Annotated[int, Field(ge=400, le=599)]] | None = None
    """By the code of a tool's error, where the usual status is not the API's."""
    errors: dict[Annotated[str, Field(pattern=r"^([45][0-9][0-9]|default)$")], Template] | None = None


class Declaration(Input):
    name: Annotated[str, Field(pattern=TOOL_NAME)]
    title: str | None = None
    description: str | None = None
    input_schema: Annotated[JsonObject, Field(alias="inputSchema")]
    output_schema: Annotated[JsonObject | None, Field(alias="outputSchema")] = None
    annotations: JsonObject | None = None
    icons: list[JsonObject] | None = None
    meta: Annotated[JsonObject | None, Field(alias="_meta")] = None
    accepts: JsonObject | None = None
    """Checks the arguments in place of an `inputSchema` that can be served but not run."""

    op: Op
    note: Annotated[str | None, Field(max_length=1000)] = None
    collection: str | None = None
    look_up: Annotated[dict[str, Lookup] | None, Field(max_length=9)] = None
    parents: Annotated[list[Parent] | None, Field(max_length=8)] = None
    id: IdTemplate | None = None
    where: JsonObject | None = None
    require: JsonObject | None = None
    otherwise: Annotated[str | None, Field(alias="else", min_length=1, max_length=2000)] = None

    wildcard: str | None = None
    text: Argument | None = None
    sort: Sorting | None = None
    paging: Paging | None = None

    each: Argument | None = None
    record: JsonObject | str | None = None
    defaults: JsonObject | None = None
    new_ids: Annotated[dict[str, Annotated[str, Field(max_length=400)]] | None, Field(max_length=8)] = None
    reuse_ids: bool = False
    changes: JsonObject | str | None = None
    merge: bool | list[str] = True
    """Whether objects are merged or replaced. A list names the only fields that are merged."""
    append: JsonObject | None = None
    patch: Argument | None = None

    returns: str | None = None
    answer: Template = None
    shape: JsonObject | None = None
    http: HttpRoute | None = None

    @classmethod
    def from_stored(cls, stored: JsonObject) -> Self:
        return cls.model_validate(stored)

    def stored(self) -> JsonObject:
        return self.model_dump(by_alias=True, exclude_defaults=True)

    @property
    def definition(self) -> JsonObject:
        """As MCP lists it."""
        served = {
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "inputSchema": self.input_schema,
            "outputSchema": self.output_schema,
            "annotations": self.annotations,
            "icons": self.icons,
            "_meta": self.meta,
        }
        return {name: value for name, value in served.items() if value is not None}

    @property
    def argument_schema(self) -> JsonObject:
        return self.input_schema if self.accepts is None else self.accepts

    def templates(self) -> Iterator[tuple[str, Template]]:
        """Each member that may use arguments, but for `answer`."""
        for name in ("id", "where", "require", "text", "each", "record", "defaults", "changes", "append", "patch"):
            yield name, getattr(self, name)
        yield "parents", [[parent.id, parent.where] for parent in self.parents or ()]
        yield "look_up", [[f"${name}", lookup.where] for name, lookup in (self.look_up or {}).items()]
        yield "sort", self.sort and dict(self.sort)
        yield "paging", self.paging and dict(self.paging)
        yield "http", self.http and [self.http.query, self.http.body]
