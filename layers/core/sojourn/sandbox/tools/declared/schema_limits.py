"""JSON Schemas from anonymous callers. Checking against one must stay cheap, and must fetch nothing."""

import contextlib
from collections import Counter
from functools import cache, lru_cache
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from sojourn import jsontext, timeouts
from sojourn.errors import TooLarge
from sojourn.jsontext import Json, JsonObject

MAX_SUBSCHEMAS = 500
MAX_PATTERNS = 20
MAX_ARGUMENT_VALUES = 1000
FORMATS = ("date-time", "date", "uuid", "email", "uri")
"""Those on which a client's own parsing may fail."""

_LINEAR_TIME = jsonschema_rs.RegexOptions(size_limit=2 * 2**20, dfa_size_limit=200_000)
_SMALL = jsonschema_rs.RegexOptions(size_limit=300_000, dfa_size_limit=50_000)
_SELF_REFERENCE = ("$dynamicRef", "$recursiveRef", "$anchor", "$dynamicAnchor")
# Each of these makes the validator go over its siblings again, so nesting them doubles the work at each level.
_REEVALUATING = ("unevaluatedProperties", "unevaluatedItems")


def check_schema(schema: JsonObject) -> None:
    """Raises ValueError with the cause."""
    if schema.get("type") != "object":
        raise ValueError('must have "type": "object"')
    _measure(schema, schema, Counter(), ())
    try:
        _validator(jsontext.dump(schema))
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        cause = str(getattr(error, "message", error))[:300]
        if "regex" in cause:
            pattern = str(getattr(error, "instance", ""))[:100]
            cause = f"the pattern {pattern!r} is malformed, looks around, refers back, or repeats too often"
        raise ValueError(f"is not a usable JSON Schema: {cause}") from None


def check_shape(shape: JsonObject) -> None:
    """A shape is never compiled, so it only has to be well formed. Raises ValueError with the cause."""
    try:
        jsonschema_rs.meta.validate({word: value for word, value in shape.items() if word != "$schema"})
    except jsonschema_rs.ValidationError as error:
        raise ValueError(f"is not a JSON Schema: {error.message[:300]}") from None


def fault_in(arguments: JsonObject, schema: JsonObject, *, formats: bool = False) -> str | None:
    """The first thing that is wrong with the arguments. With `formats`, a date or an address must be one."""
    if _count_values(arguments) > MAX_ARGUMENT_VALUES:
        raise TooLarge(f"The arguments hold more than the limit of {MAX_ARGUMENT_VALUES} values.", "Send fewer.")
    return _first_fault(arguments, jsontext.dump(schema), formats)


def fault_in_result(result: Json, schema: JsonObject) -> str | None:
    """As an MCP client sees the result. A schema that cannot be run within the limits is only passed on."""
    text = jsontext.dump(schema)
    if not _can_run(text):
        return None
    return _first_fault(result if isinstance(result, dict) else {"result": result}, text, False)


def can_run(schema: JsonObject) -> bool:
    try:
        check_schema(schema)
    except ValueError:
        return False
    return True


def pattern_matches(pattern: str, text: str) -> bool | None:
    """None for a pattern that cannot be run in linear time and little memory."""
    validator = _small_pattern(pattern)
    return validator and bool(validator.is_valid(text))


def has_format(name: str, text: str) -> bool:
    return name not in FORMATS or bool(_format(name).is_valid(text))


@lru_cache(128)
def _small_pattern(pattern: str) -> Any:
    timeouts.check()
    try:
        return jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=_SMALL)
    except ValueError:
        return None


@cache
def _format(name: str) -> Any:
    return jsonschema_rs.validator_for({"format": name}, validate_formats=True)


@lru_cache(16)
def _can_run(schema: bytes) -> bool:
    return can_run(jsontext.load(schema))


def _first_fault(value: JsonObject, schema: bytes, formats: bool) -> str | None:
    try:
        _validator(schema, formats).validate(value)
    except jsonschema_rs.ValidationError as error:
        place = ".".join(map(str, error.instance_path))[:200]
        return f"`{place}`: {error.message[:300]}." if place else f"{error.message[:300]}."
    return None


def _validator(schema: bytes, formats: bool = False) -> Any:
    """A compiled pattern may take megabytes, so few schemas with patterns are kept."""
    return (_few if b'"pattern' in schema else _many)(schema, formats)


def _compiled(schema: bytes, formats: bool) -> Any:
    return jsonschema_rs.validator_for(
        jsontext.load(schema),
        offline=True,
        pattern_options=_LINEAR_TIME,
        mask="the value",
        validate_formats=formats or None,
    )


_few, _many = lru_cache(4)(_compiled), lru_cache(64)(_compiled)


def _measure(node: Json, root: JsonObject, used: Counter[str], following: tuple[str, ...]) -> None:
    """Walk the schema with each reference expanded, which is what validation will do, and stop at the limits."""
    if isinstance(node, list):
        for element in node:
            used["subschemas"] += isinstance(element, bool)
            _measure(element, root, used, following)
    if not isinstance(node, dict):
        return
    used["subschemas"] += 1
    used["patterns"] += isinstance(node.get("pattern"), str)
    used["patterns"] += len(node["patternProperties"]) if isinstance(node.get("patternProperties"), dict) else 0
    used["reevaluations"] += any(word in node for word in _REEVALUATING)
    if used["subschemas"] > MAX_SUBSCHEMAS or used["patterns"] > MAX_PATTERNS or used["reevaluations"] > 3:
        raise ValueError(
            f"has, with references expanded, more than {MAX_SUBSCHEMAS} parts, {MAX_PATTERNS} patterns "
            "or 3 `unevaluated` keywords"
        )
    for word in (*_SELF_REFERENCE, *(() if node is root else ("$id", "id"))):
        if isinstance(node.get(word), str) and (word != "id" or "draft-04" in str(root.get("$schema"))):
            raise ValueError(f"uses `{word}`, which is not supported")
    if isinstance(reference := node.get("$ref"), str):
        if reference in following or len(following) == 10:
            raise ValueError("has references that go in a circle, or more than 10 deep")
        _measure(_target(reference, root), root, used, (*following, reference))
    for member in node.values():
        _measure(member, root, used, following)


def _target(reference: str, root: Json) -> Json:
    if reference.startswith("#/"):
        with contextlib.suppress(LookupError, TypeError, ValueError):
            for step in unquote(reference[2:]).split("/"):
                root = root[int(step)] if isinstance(root, list) else root[step.replace("~1", "/").replace("~0", "~")]
            return root
    raise ValueError(f"has the `$ref` {reference[:100]!r}; only one to a part of the same schema (#/...) is followed")


def _count_values(value: Json) -> int:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_count_values, children))
