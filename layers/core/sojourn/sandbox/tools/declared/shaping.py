"""Fitting an answer to its `shape`.

An API shows one record in several forms: short in a list, long on its own, and never quite as it was sent. So a record
is stored once, and each tool fits it to the JSON Schema of its own answer. What fits is never changed.
"""

from functools import partial

from sojourn import jsontext, timeouts
from sojourn.errors import TooLarge
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.data.collection import as_integer, is_whole
from sojourn.sandbox.tools.declared.schema_limits import has_format, pattern_matches

MAX_FILLED_BYTES = 256 * 1024

_MISFIT = object()
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}
_EMPTY: JsonObject = {"object": {}, "array": [], "string": "", "boolean": False, "integer": 0, "number": 0}


def fitted(value: Json, shape: JsonObject) -> Json:
    """A member that does not fit is left out. A required one that is missing gets its `default` or is empty."""
    return _Fitting().required(value, shape)


def widened(shape: Json, values: list[Json]) -> Json:
    """The shape, without each rule by which `fitted` would drop or replace a part of one of these values."""
    values = [value for value in values if value is not None]
    if not values or not isinstance(shape, dict):
        return shape
    timeouts.check()
    if options := shape.get("anyOf"):
        meant = [(min(options, key=partial(_distance, value)), value) for value in values]
        return shape | {"anyOf": [widened(one, [value for to, value in meant if to is one]) for one in options]}
    if not all(_survives(value, shape) for value in values):
        return {"default": fitted(_MISFIT, shape)}
    if "items" in shape:
        elements = [element for value in values if isinstance(value, list) for element in value]
        return shape | {"items": widened(shape["items"], elements)}
    if known := shape.get("properties"):
        objects = [value for value in values if isinstance(value, dict)]
        return shape | {
            "properties": {name: widened(known[name], [one.get(name) for one in objects]) for name in known}
        }
    return shape


def _survives(value: Json, shape: JsonObject) -> bool:
    if isinstance(value, dict | list):
        return _has_type(value, shape)
    return _allows(value, shape) or _respelt(value, shape) is not _MISFIT


def _allows(value: Json, shape: JsonObject) -> bool:
    if not _has_type(value, shape) or not any(jsontext.same(value, one) for one in shape.get("enum", [value])):
        return False
    if isinstance(value, str):
        return bool(
            shape.get("minLength", 0) <= len(value) <= shape.get("maxLength", len(value))
            and has_format(shape.get("format", ""), value)
            and ("pattern" not in shape or pattern_matches(shape["pattern"], value) is not False)
        )
    return type(value) not in (int, float) or bool(shape.get("minimum", value) <= value <= shape.get("maximum", value))


class _Fitting:
    def __init__(self) -> None:
        self._room = MAX_FILLED_BYTES

    def required(self, value: Json, shape: Json) -> Json:
        if value is not _MISFIT and (value := self._fit(value, shape)) is not _MISFIT:
            return value
        filler = self._filler(shape) if isinstance(shape, dict) else None
        self._room -= len(jsontext.dump(filler)) + 8
        if self._room < 0:
            raise TooLarge(f"The answer's `shape` adds more than {MAX_FILLED_BYTES:,} bytes.", "Ask for less at once.")
        return filler

    def _filler(self, shape: JsonObject) -> Json:
        if "default" in shape:
            return shape["default"]
        if shape.get("enum"):
            return shape["enum"][0]
        if "anyOf" in shape:
            return self.required(_MISFIT, shape["anyOf"][0])
        types = _types(shape)
        if not types or "null" in types:
            return None
        return self._object({}, shape) if types[0] == "object" else _EMPTY[types[0]]

    def _fit(self, value: Json, shape: Json) -> Json:
        if not isinstance(shape, dict) or not shape:
            return value
        if "anyOf" in shape:
            timeouts.check()
            return self._fit(value, min(shape["anyOf"], key=partial(_distance, value)))
        if not isinstance(value, dict | list):
            return value if _allows(value, shape) else _respelt(value, shape)
        if not _has_type(value, shape):
            return _MISFIT
        if isinstance(value, dict):
            return self._object(value, shape)
        elements = [fit for element in value if (fit := self._fit(element, shape.get("items"))) is not _MISFIT]
        return elements[: shape.get("maxItems")] if len(elements) >= shape.get("minItems", 0) else _MISFIT

    def _object(self, value: JsonObject, shape: JsonObject) -> JsonObject:
        timeouts.check()
        known, others = shape.get("properties", {}), shape.get("additionalProperties", True)
        members = {
            name: fit
            for name, member in value.items()
            if (others is not False or name in known)
            and (fit := self._fit(member, known.get(name, others))) is not _MISFIT
        }
        missing = [name for name in shape.get("required", ()) if name not in members]
        return members | {name: self.required(_MISFIT, known.get(name)) for name in missing}


def _respelt(value: Json, shape: JsonObject) -> Json:
    """The same value as the shape writes it: 7 or "7", "paid" or "PAID", a day or its midnight."""
    if value is None:
        return _MISFIT
    text = value if isinstance(value, str) else jsontext.dump(value).decode()
    choices = [one for one in shape.get("enum", ()) if isinstance(one, str) and one.casefold() == text.casefold()]
    times = {"date": [text[:10]], "date-time": [f"{text}T00:00:00Z", f"{text}Z"]}.get(shape.get("format", ""), [])
    spellings = [*choices, text, as_integer(text), *times]
    return next((one for one in spellings if one is not None and _allows(one, shape)), _MISFIT)


def _distance(value: Json, option: Json) -> tuple[int, int, int]:
    """Least for the alternative that the value was meant as."""
    if not isinstance(option, dict):
        return 0, 0, 0
    if "anyOf" in option:
        return min(_distance(value, inner) for inner in option["anyOf"])
    if not _has_type(value, option) or not (isinstance(value, dict | list) or _allows(value, option)):
        return 1000, 0, 0
    if isinstance(value, list):
        return _distance(value[0], option.get("items")) if value else (0, 0, 0)
    if not isinstance(value, dict):
        return 0, 0, 0
    known = option.get("properties", {})
    marks = [name for name in value if isinstance(known.get(name), dict) and "enum" in known[name]]
    return (
        sum(value[name] not in known[name]["enum"] for name in marks),
        len(value.keys() - known.keys()),
        sum(name not in value for name in option.get("required", ())),
    )


def _types(shape: JsonObject) -> list[str]:
    types = shape.get("type", [])
    return [types] if isinstance(types, str) else list(types)


def _has_type(value: Json, shape: JsonObject) -> bool:
    types, own = _types(shape), _TYPES.get(type(value), "null")
    return (
        not types
        or own in types
        or (own == "integer" and "number" in types)
        or ("integer" in types and is_whole(value))
    )
