"""Values that a schema allows, and that a person would take for real ones."""

import math
import re
from datetime import datetime, timedelta
from random import Random

from sojourn import jsontext, timeouts
from sojourn.jsontext import Json
from sojourn.sandbox.tools.declared import id_formats
from sojourn.sandbox.tools.declared.schema_limits import has_format, pattern_matches
from sojourn.sandbox.twins import text_formats
from sojourn.sandbox.twins.reading.schema import ANY, Schema
from sojourn.sandbox.twins.reading.schema_reader import MAX_REQUIRED_VALUES
from sojourn.sandbox.twins.words import singular, words

_MAX_TEXT = 2000
_FIRST_NAMES = "Ada Bruno Chiara Dmitri Elif Farah Goran Hana Ines Jonas Kofi Leila Mateo Nora Omar Priya".split()
_LAST_NAMES = "Almeida Becker Chen Dubois Eriksen Fofana Garcia Haddad Ito Jensen Kowalski Larsen Moreau Novak".split()
_QUALITIES = "Amber Autumn Coastal Copper Evening Granite Harbour Juniper Maple Northern Orchard River Summit".split()
_TOPICS = "renewal onboarding delivery budget launch review migration inventory schedule refund".split()
_PEOPLE = frozenset("user customer contact person member employee author owner admin agent patient assignee".split())
_CHOICES = {
    "city": ["Lisbon", "Oslo", "Toronto", "Denver", "Osaka"],
    "country": ["US", "DE", "CA", "JP", "PT"],
    "currency": ["USD", "EUR", "GBP"],
    "locale": ["en-US", "de-DE"],
    "language": ["en", "de", "fr"],
    "timezone": ["Europe/Lisbon", "America/Denver"],
    "zip": ["80202", "10115", "94107"],
    "postal": ["80202", "10115", "94107"],
    "street": ["12 Mill Lane", "480 Cedar Avenue", "7 Quay Street"],
    "color": ["#2f6f4f", "#b3541e", "#33508a"],
    "status": ["active"],
}
_FORMATS = {
    "time": "09:30:00Z",
    "duration": "PT1H",
    "hostname": "host.example.com",
    "ipv4": "192.0.2.10",
    "ipv6": "2001:db8::10",
    "byte": "c2FtcGxl",
    "json-pointer": "/name",
}
_TIME_WORDS = frozenset("at time timestamp datetime created updated modified".split())
_EXAMPLE_TIME = re.compile(r"\d{4}-\d\d-\d\dT")


def now_as(schema: Schema) -> str | None:
    """The placeholder for the present in the form that this field has, if there is one."""
    schema = schema.main
    if schema.type in ("integer", "number"):
        in_milliseconds = isinstance(schema.example, int | float) and schema.example > 1e11
        return "$now.milliseconds" if in_milliseconds else "$now.seconds"
    if schema.type != "string" or schema.enum:
        return None
    if schema.format == "date":
        return "$now.date"
    return "$now" if allows(schema, "2026-06-15T09:00:00Z") else None


def allows(schema: Schema, value: Json) -> bool:
    """Of a scalar."""
    schema, limits = schema.main, schema.main.limits
    kind = {str: "string", bool: "boolean", int: "integer", float: "number"}.get(type(value))
    if kind is None or (schema.types and kind not in schema.types and (kind, schema.type) != ("integer", "number")):
        return False
    if schema.enum:
        return any(jsontext.same(value, one) for one in schema.enum)
    if isinstance(value, str):
        fits = limits.get("minLength", 0) <= len(value) <= limits.get("maxLength", _MAX_TEXT)
        fits = fits and has_format(schema.format, value)
        return fits and (not schema.pattern or pattern_matches(schema.pattern, value) is not False)
    low, high = _bounds(schema)
    return kind == "boolean" or bool(low <= value <= high and value % limits.get("multipleOf", value or 1) == 0)


class Sampler:
    def __init__(self, random: Random, now: datetime) -> None:
        self._random = random
        self._now = now
        self._room = 0
        self._noun = ""
        self._person = ("", "")

    def value(self, schema: Schema, name: str = "", *, depth: int = 3, room: int = 150) -> Json:
        """What is optional comes only down to `depth`, and while there is `room` for more values."""
        self._room, self._noun = room, singular(name) if name else "item"
        self._person = self._random.choice(_FIRST_NAMES), self._random.choice(_LAST_NAMES)
        return self._value(schema, name, depth)

    def _value(self, schema: Schema, name: str, depth: int) -> Json:
        self._room -= 1
        if self._room < -MAX_REQUIRED_VALUES or depth < -12:
            return None
        if depth < 0 and schema.options:  # The way out of a recursive schema.
            schema = min(schema.options, key=lambda option: option.least_values)
        schema = schema.main
        if schema.enum:
            fitting = [value for value in schema.enum[:8] if allows(schema, value)] or schema.enum
            return self._random.choice(fitting[:3])
        if schema.type == "object":
            return self._object(schema, depth)
        if schema.type == "array":
            wanted = int(depth > 0 and self._room > 0 and _is_known(schema.element))
            count = min(max(wanted, schema.limits.get("minItems", 0)), schema.limits.get("maxItems", 100), 100)
            return [self._value(schema.element, singular(name), depth) for _ in range(int(count))]
        if schema.type == "boolean":
            return schema.default if isinstance(schema.default, bool) else _usually_true(name)
        if schema.type in ("integer", "number"):
            return self._number(schema, words(name))
        if schema.type == "string":
            return self._text(schema, words(name))
        return None if schema.nullable else {}

    def _object(self, schema: Schema, depth: int) -> Json:
        """Plain members first, so that one large member does not take all the room."""
        timeouts.check()
        members: dict[str, Json] = {}
        for name in sorted(
            dict.fromkeys([*schema.properties, *schema.required]),
            key=lambda name: not schema.properties.get(name, ANY).is_scalar,
        ):
            found = schema.properties.get(name, ANY)
            is_wanted = depth > 0 and self._room > 0 and _is_known(found) and (found.is_scalar or depth > 1)
            is_needed = name in schema.required or len(members) < schema.limits.get("minProperties", 0)
            if not found.write_only and (is_wanted or is_needed):
                members[name] = self._value(found, name, depth - 1)
        return {name: members[name] for name in [*schema.properties, *schema.required] if name in members}

    def _number(self, schema: Schema, name: tuple[str, ...]) -> int | float:
        low, high = _bounds(schema)
        value: int | float = self._random.randint(1, 20)
        if _is_time(name):
            value = int(self._earlier(name).timestamp()) * (1000 if now_as(schema) == "$now.milliseconds" else 1)
        elif not {"amount", "price", "total", "balance", "cost"}.isdisjoint(name) and "count" not in name:
            value = self._random.randint(5, 400) * (100 if schema.type == "integer" else 1)
        elif allows(schema, schema.example):
            return schema.example  # type: ignore[no-any-return]
        value = min(max(value, low), high)
        if step := schema.limits.get("multipleOf"):
            value = math.ceil(value / step) * step if value + step <= high else math.floor(value / step) * step
        return math.ceil(value) if schema.type == "integer" else value

    def _text(self, schema: Schema, name: tuple[str, ...]) -> str:
        example = schema.example if isinstance(schema.example, str) else None
        guess = self._by_format(schema, name) or self._by_name(name, example)
        for text in (guess, schema.default, example):
            if text and allows(schema, text):
                return str(text)
        if (found := text_formats.of_pattern(schema)) is not None:
            return self._drawn(found)
        text = guess or f"{self._random.choice(_QUALITIES)} {self._random.choice(_TOPICS)}"
        least, most = schema.limits.get("minLength", 0), schema.limits.get("maxLength", _MAX_TEXT)
        return text.ljust(int(min(least, _MAX_TEXT)), "x")[: int(most)]

    def _by_format(self, schema: Schema, name: tuple[str, ...]) -> str | None:
        last, form = "".join(name[-1:]), schema.format
        is_dated = _EXAMPLE_TIME.match(str(schema.example)) or (schema.example is None and _is_time(name))
        if form == "date":
            return self._earlier(name).date().isoformat()
        if form == "date-time" or (not form and is_dated):
            return self._earlier(name).isoformat(timespec="seconds").replace("+00:00", "Z")
        if form in ("email", "idn-email") or (not form and "email" in name[-2:] and last in ("email", "address")):
            return f"{'.'.join(self._person).lower()}@example.com"
        if form.startswith(("uri", "url", "iri")) or (not form and last in ("url", "uri", "href", "website")):
            return f"https://example.com/{self._random.choice(_TOPICS)}/{self._random.randint(100, 999)}"
        if form in ("uuid", "guid") or (not form and last in ("id", "uuid", "sid", "gid")):
            return self._drawn(text_formats.id_format(schema))
        return _FORMATS.get(form)

    def _by_name(self, name: tuple[str, ...], example: str | None) -> str | None:
        first, last = self._person
        joined, topic = "".join(name), self._random.choice(_TOPICS)
        if joined in ("firstname", "givenname"):
            return first
        if joined in ("lastname", "familyname", "surname"):
            return last
        if joined in ("username", "login", "handle", "identity", "author"):
            return f"{first}.{last}".lower()
        if joined in ("slug", "uniquename"):
            return f"{self._random.choice(_QUALITIES).lower()}-{topic}"
        if joined in ("name", "title", "displayname", "fullname", "friendlyname", "subject", "label"):
            is_person = "name" in joined and self._noun.rpartition("_")[2] in _PEOPLE
            return f"{first} {last}" if is_person else f"{self._random.choice(_QUALITIES)} {topic}"
        if joined in ("description", "body", "text", "note", "notes", "comment", "content", "summary", "message"):
            return f"{first} asked about the {topic}, and is waiting for an answer."
        if example:
            return None
        if "phone" in name:
            return f"+120255501{self._random.randint(10, 99)}"
        return next((self._random.choice(_CHOICES[word]) for word in name if word in _CHOICES), None)

    def _drawn(self, id_format: str) -> str:
        return id_formats.new_id(id_format, "", self._random.randrange(60_000), self._random)

    def _earlier(self, name: tuple[str, ...]) -> datetime:
        """A record was made before it was changed, and what ends or falls due does so after now."""
        days = (40, 200) if not {"created", "create", "creation", "start"}.isdisjoint(name) else (1, 30)
        sign = -1 if not {"expires", "expiry", "expiration", "due", "end", "until"}.isdisjoint(name) else 1
        return self._now - sign * timedelta(days=self._random.randint(*days), minutes=self._random.randrange(1440))


def _is_known(schema: Schema) -> bool:
    """A value of one alternative might also fit another, which `oneOf` forbids, unless a constant tells them apart."""
    alike = [option for option in schema.options[1:] if option.type == schema.type]
    marks = {name: set(found.enum) for name, found in schema.main.properties.items() if found.enum}
    if not all(any(_excludes(option.properties.get(name), marks[name]) for name in marks) for option in alike):
        return False
    return schema.type is not None or bool(schema.main.enum)


def _excludes(schema: Schema | None, values: set[Json]) -> bool:
    return schema is not None and bool(schema.enum) and values.isdisjoint(schema.enum)


def _is_time(name: tuple[str, ...]) -> bool:
    return bool(name) and (name[-1] in _TIME_WORDS or name[0] == "date")


def _usually_true(name: str) -> bool:
    return not {"active", "enabled", "ok", "success", "verified", "valid"}.isdisjoint(words(name))


def _bounds(schema: Schema) -> tuple[float, float]:
    limits, gap = schema.limits, 1 if schema.type == "integer" else 0.01
    low = max(limits.get("minimum", -math.inf), limits.get("exclusiveMinimum", -math.inf) + gap)
    return low, min(limits.get("maximum", math.inf), limits.get("exclusiveMaximum", math.inf) - gap)
