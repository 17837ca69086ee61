"""A document's JSON or YAML text as JSON values."""

import re
from dataclasses import dataclass, field

import yaml

from sojourn import jsontext, timeouts
from sojourn.errors import InvalidData, TooLarge
from sojourn.jsontext import Json

MAX_ALIAS_BYTES = 16 * 2**20
"""What a YAML file's aliases may add to it, were they written out."""

_CONSTANTS = dict.fromkeys(["", "~", "null", "Null", "NULL"]) | {
    spelling: word == "true" for word in ("true", "false") for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_FRACTION = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})?(\.[0-9]{1,99})?(?<=[0-9])([eE][-+]?[0-9]{1,2})?")
_NO_KEY = object()


@dataclass
class _Open:
    """A mapping or sequence whose end has not come yet."""

    value: Json
    anchor: str | None = None
    size: int = 2
    key: Json = _NO_KEY
    merged: list[Json] = field(default_factory=list)


def parse(text: str, origin: str, *, is_json: bool) -> Json:
    if not text.strip():
        raise InvalidData(f"{origin} is empty.", "Send the API's document.")
    value = jsontext.parse(text, origin) if is_json else _from_yaml(text, origin)
    jsontext.check_depth(value, origin)
    return value


def _from_yaml(text: str, origin: str) -> Json:
    """Built from the parser's events. PyYAML's own loaders recurse without a limit, and know no limit on aliases.

    They also follow YAML 1.1, where `no` is false and `2024-01-02` no text, while OpenAPI asks for JSON's values.
    """
    stack, anchors, added = [_Open([])], dict[str | None, tuple[Json, int]](), 0
    try:
        for count, event in enumerate(yaml.parse(text, yaml.CSafeLoader)):
            if count % 10_000 == 0:
                timeouts.check()
            if isinstance(event, yaml.CollectionStartEvent):
                if len(stack) > jsontext.MAX_DEPTH:
                    raise TooLarge(f"{origin} is nested deeper than {jsontext.MAX_DEPTH} levels.", "Flatten it.")
                stack.append(_Open({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor))
                continue
            if isinstance(event, yaml.ScalarEvent):
                is_key = isinstance(stack[-1].value, dict) and stack[-1].key is _NO_KEY
                value = _scalar(event.value) if event.implicit[0] and not is_key else event.value
                _, size = anchors[event.anchor] = value, len(event.value) + 8
            elif isinstance(event, yaml.CollectionEndEvent):
                done = stack.pop()
                value, size = anchors[done.anchor] = _closed(done), done.size
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise ValueError(f"the alias *{str(event.anchor)[:64]} stands inside or before its anchor")
                value, size = anchors[event.anchor]
                if (added := added + size) > MAX_ALIAS_BYTES:
                    raise TooLarge(f"{origin}: its aliases add more than {MAX_ALIAS_BYTES:,} bytes.", "Use `$ref`.")
            else:
                continue
            _add(stack[-1], value, size)
    except ValueError as cause:
        raise _not_yaml(origin, event.start_mark, str(cause)) from None
    except yaml.YAMLError as error:
        raise _not_yaml(origin, getattr(error, "problem_mark", None), getattr(error, "problem", None)) from None
    documents = [document for document in stack[0].value if document is not None]
    if len(documents) != 1:
        raise InvalidData(f"{origin} holds {len(documents)} YAML documents.", "Send exactly one.")
    return documents[0]


def _scalar(text: str) -> Json:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if text[0] not in "+-.0123456789":
        return text
    return int(text) if _INTEGER.fullmatch(text) else float(text) if _FRACTION.fullmatch(text) else text


def _add(parent: _Open, value: Json, size: int) -> None:
    parent.size += size
    if isinstance(parent.value, list):
        parent.value.append(value)
    elif parent.key is _NO_KEY:
        if isinstance(value, dict | list):
            raise ValueError("a key is not text")
        if str(value) in parent.value:
            raise ValueError(f"`{str(value)[:64]}` is given twice")
        parent.key = str(value)
    else:
        if parent.key == "<<":
            parent.merged += value if isinstance(value, list) else [value]
        else:
            parent.value[parent.key] = value
        parent.key = _NO_KEY


def _closed(node: _Open) -> Json:
    for other in node.merged:
        if not isinstance(other, dict):
            raise ValueError("`<<` takes mappings")
        node.value |= {name: member for name, member in other.items() if name not in node.value}
    return node.value


def _not_yaml(origin: str, mark: Json, cause: str | None) -> InvalidData:
    line = f", line {mark.line + 1}" if mark else ""
    remedy = "Correct it. YAML takes neither tabs nor no-break spaces for spaces, and no Markdown fence."
    return InvalidData(f"{origin}{line} is not valid YAML: {cause or 'it has a control character'}.", remedy)
