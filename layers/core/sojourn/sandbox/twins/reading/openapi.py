"""The operations of an OpenAPI 3 or Swagger 2 document."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

from sojourn.errors import InvalidData, TooLarge
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.tools.declared.pages import PATH_ARGUMENT
from sojourn.sandbox.tools.declared.spec import Method
from sojourn.sandbox.twins.reading.operation import (
    ApiOperation,
    OperationEntry,
    Operations,
    Parameter,
    argument_name,
    select,
)
from sojourn.sandbox.twins.reading.references import References, Unusable, member
from sojourn.sandbox.twins.reading.schema import ANY, TEXT, Schema, of_example
from sojourn.sandbox.twins.reading.schema_reader import SchemaReader
from sojourn.sandbox.twins.words import bare, snake, unused

MAX_OPERATIONS = 30_000
MAX_PARAMETERS = 300

_MAX_NAME = 60  # Model providers take 64 characters, and a number may be added.
_MEDIA_TYPES = ("application/json", "json", "x-www-form-urlencoded", "multipart/", "*/*", "text/", "")
_CREDENTIALS = frozenset("apikey apisecret accesstoken authtoken oauthtoken authorization clientsecret".split())
_SECRETS_IN_A_QUERY = _CREDENTIALS | {"password", "secret"}


class Written(NamedTuple):
    """An operation where it stands in the document."""

    listing: OperationEntry
    path_item: JsonObject
    node: JsonObject


def read(document: JsonObject, include: Sequence[str] | None) -> Operations:
    references = References(document)
    found = selected(document, include)
    reader = _Reader(document, references)
    for written in found:
        if not written.listing.left_out:
            try:
                written.listing.operation = reader.operation(written)
            except Unusable as reason:
                written.listing.left_out = str(reason)
    return Operations([written.listing for written in found], is_http=True)


def selected(document: JsonObject, include: Sequence[str] | None) -> list[Written]:
    version = str(document.get("openapi", document.get("swagger", "")))
    if not re.match(r"[23](\.|$)", version):
        raise InvalidData(
            f"The document is of version {version[:20]}." if version else "The document has no member `openapi`.",
            "Send OpenAPI 3 or Swagger 2.",
        )
    found: list[Written] = []
    names: set[str] = set()
    for written in _written(document):
        name = written.listing.name
        written.listing.name = f"{name}_{len(found)}"[-64:] if name in names else name
        names.add(written.listing.name)
        found.append(written)
        if len(found) > MAX_OPERATIONS:
            raise TooLarge(f"The document has more than the limit of {MAX_OPERATIONS:,} operations.", "Split it.")
    select([written.listing for written in found], include)
    return found


def _written(document: JsonObject) -> Iterator[Written]:
    references = References(document)
    for path, item in member(document, "paths", dict).items():
        if not path.startswith("/"):
            continue
        try:
            item = references.followed(item)
        except Unusable as reason:
            yield Written(OperationEntry(snake(path)[:_MAX_NAME], None, path[:500], left_out=str(reason)), {}, {})
            continue
        for method in get_args(Method):
            if isinstance(node := item.get(method.lower()), dict):
                given = member(node, "operationId", str)
                name = re.sub(r"[^A-Za-z0-9_-]+", "_", given).strip("_") or snake(f"{method} {path}")
                name = name.encode("ascii", "ignore").decode()[:_MAX_NAME]
                tags = [tag for tag in member(node, "tags", list)[:20] if isinstance(tag, str)]
                yield Written(OperationEntry(name, method, path[:500], [*tags, given]), item, node)


class _Reader:
    def __init__(self, document: JsonObject, references: References) -> None:
        self._references = references
        self._schemas = SchemaReader()
        schemes = member(member(document, "components", dict), "securitySchemes", dict)
        schemes = schemes or member(document, "securityDefinitions", dict)
        self._key_names = {
            member(scheme, "name", str) for scheme in schemes.values() if member(scheme, "in", str) == "query"
        }
        self._produces = member(document, "produces", list)

    def operation(self, written: Written) -> ApiOperation:
        listing, node = written.listing, written.node
        if "$ref" in node:
            node = self._references.followed(node)
        nodes = member(written.path_item, "parameters", list) + member(node, "parameters", list)
        declared = {
            (member(found, "in", str), member(found, "name", str)): found
            for found in map(self._references.followed, nodes[: MAX_PARAMETERS + 1])
        }
        responses = {status.upper(): found for status, found in member(node, "responses", dict).items()}
        status = _success_in(responses, listing.method)
        media_type, answer, example = self._content(responses.get(status), member(node, "produces", list))
        body = self._body(node, declared)
        in_body = list(self._in_body(*body, shown=(answer or ANY).members))
        parameters = self._named([*self._outside_body(listing.path or "", declared), *in_body])
        if max(len(nodes), len(parameters)) > MAX_PARAMETERS:
            raise Unusable(f"It has more than the limit of {MAX_PARAMETERS} parameters.")

        is_promised = answer is not None and bool(
            answer.members
            or answer.type not in (None, "object")
            or (isinstance(answer.others, Schema) and answer.others.type)
        )
        in_path = {parameter.wire_name: parameter.name for parameter in parameters if parameter.place == "path"}
        texts = dict.fromkeys(member(node, name, str).strip() for name in ("summary", "description"))
        return ApiOperation(
            name=listing.name,
            parameters=parameters,
            answer=answer if is_promised or not isinstance(example, dict | list) else of_example(example),
            answer_is_promised=is_promised,
            example=example,
            description="\n\n".join(filter(None, texts)),
            method=listing.method,
            path=PATH_ARGUMENT.sub(lambda name: f"{{{in_path[name[1]]}}}", listing.path or ""),
            status=int(status) if status.isdecimal() else 200,
            plain_text=answer is not None and answer.type in (None, "string") and not _may_be_json(media_type),
            refuses_unknown_members=body[0].others is False and len(body[0].members) == len(in_body),
            errors={
                code: self._error(responses[code])
                for code in responses
                if re.fullmatch("[45]([0-9][0-9]|XX)|DEFAULT", code) and code != status
            },
        )

    def _outside_body(self, path: str, declared: dict[tuple[str, str], JsonObject]) -> Iterator[Parameter]:
        """Headers, cookies and keys in the query are accepted and dropped."""
        for name in dict.fromkeys(PATH_ARGUMENT.findall(path)):
            schema = self._parameter_schema(declared.get(("path", name), {}))
            yield Parameter(name, name, "path", schema if schema.is_scalar else TEXT, required=True)
        for (place, name), node in declared.items():
            if place == "query" and name and name not in self._key_names and bare(name) not in _SECRETS_IN_A_QUERY:
                yield Parameter(name, name, "query", self._parameter_schema(node), node.get("required") is True)

    def _parameter_schema(self, node: JsonObject) -> Schema:
        schema = self._content(node)[1] or self._schema(node)
        return replace(
            schema,
            description=member(node, "description", str) or schema.description,
            example=node.get("example", schema.example),
        )

    def _body(self, node: JsonObject, declared: dict[tuple[str, str], JsonObject]) -> tuple[Schema, bool | None]:
        """Its schema, and whether it is required; None if the operation takes none."""
        if form := {name: found for (place, name), found in declared.items() if place == "formData"}:
            required = tuple(name for name, found in form.items() if found.get("required") is True)
            properties = {name: self._parameter_schema(found) for name, found in form.items()}
            return Schema(("object",), properties=properties, required=required), True
        body = next((found for (place, _), found in declared.items() if place == "body"), None)
        if not (body := body or self._references.followed(node.get("requestBody"))):
            return ANY, None
        media_type, schema, _ = self._content(body)
        return schema or (ANY if _may_be_json(media_type) else TEXT), body.get("required") is True

    def _in_body(self, schema: Schema, required: bool | None, shown: Container[str]) -> Iterator[Parameter]:
        """A credential is dropped here too, unless the answer shows that it is a field of the record."""
        if required is None:
            return
        if not schema.members:
            yield Parameter("body", "body", "whole_body", schema, required)
        for name, found in schema.members.items():
            is_credential = bare(name) in _CREDENTIALS or name in self._key_names
            if not found.read_only and (name in shown or not is_credential):
                yield Parameter(name, name, "body", found, name in schema.always_required)

    def _named(self, parameters: list[Parameter]) -> list[Parameter]:
        """Side by side. Of two with one name, the later is called after its place, as `body_id`."""
        named: dict[str, Parameter] = {}
        for parameter in parameters[: MAX_PARAMETERS + 1]:
            name = argument_name(parameter.wire_name)
            if name in named:
                name = unused(f"{parameter.place}_{name}"[:_MAX_NAME], named)
            named[name] = replace(parameter, name=name)
        return list(named.values())

    def _error(self, node: Json) -> Schema | None:
        _, schema, example = self._content(node)
        return of_example(example) if isinstance(example, dict) and not (schema and schema.members) else schema

    def _content(self, node: Json, produces: Sequence[Json] = ()) -> tuple[str, Schema | None, Json]:
        """The media type that is nearest to JSON, with its schema and an example."""
        node = self._references.followed(node)
        if content := member(node, "content", dict):
            media_type = _best(list(content))
            media = content[media_type]
            examples = [self._example(found) for found in list(member(media, "examples", dict).values())[:1]]
            example = media.get("example", next(iter(examples), None)) if isinstance(media, dict) else None
            has_schema = isinstance(media, dict) and "schema" in media
            return media_type, self._schema(media["schema"]) if has_schema else ANY, example
        media_type = _best([str(one) for one in produces or self._produces] or ["application/json"])
        schema = self._schema(node["schema"]) if "schema" in node else None
        return media_type, schema, member(node, "examples", dict).get(media_type)

    def _schema(self, node: Json) -> Schema:
        return self._schemas.read(node, self._references)

    def _example(self, node: Json) -> Json:
        try:
            return self._references.followed(node).get("value")
        except Unusable:  # The operation can do without it.
            return None


def _best(media_types: list[str]) -> str:
    return next(found for wanted in _MEDIA_TYPES for found in media_types if wanted in found)


def _may_be_json(media_type: str) -> bool:
    return "json" in media_type or media_type == "*/*"


def _success_in(responses: JsonObject, method: Method | None) -> str:
    successes = sorted(status for status in responses if re.fullmatch("2([0-9][0-9]|XX)", status))
    if not successes and "DEFAULT" not in responses and any(re.fullmatch("30[0-3578]", status) for status in responses):
        raise Unusable("It answers with a redirect, which a twin never sends.")
    return "201" if method == "POST" and "201" in successes else next(iter(successes), "DEFAULT")
