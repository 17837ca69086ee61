"""YAML files that people write, read into models, with errors that name file, line and cause."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from sojourn.errors import ConfigError
from sojourn.validation import cause_of, suggestion

Place = tuple[str | int, ...]

_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text, for the model to read by each field's type. YAML would take `no` for false, `010` for
    8 and `1:30` for 90."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


class _JsonLoader(_TextLoader):
    """For files that carry JSON values: a number or a truth value is one only if JSON would write it so."""


class _JsonDumper(yaml.CSafeDumper):
    """Quotes text that either YAML or `_JsonLoader` would take for something else."""

    def ignore_aliases(self, data: object) -> bool:
        return True


for _tag, _pattern in [
    ("bool", r"true|True|TRUE|false|False|FALSE"),
    ("int", r"-?(0|[1-9][0-9]{0,99})"),
    ("float", r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][+-][0-9]{1,2})?"),
]:
    _JsonLoader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})$"), None)
    _JsonDumper.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})$"), None)


class Section(BaseModel):
    """A mapping in a config file. Keys that we do not use are kept, so that they can be listed."""

    model_config = ConfigDict(extra="allow", frozen=True, str_strip_whitespace=True)

    guards: ClassVar[tuple[str, ...]] = ()
    """Lists of who or what is let in. With its last line commented out, such a list is empty, not gone."""

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        """`Idle-Timeout-Minutes` is `idle_timeout_minutes`, and a key with nothing after it is not there."""
        if not isinstance(value, dict):
            return value
        members = {_spelling(key): member for key, member in value.items()}
        return {key: [] if m is None else m for key, m in members.items() if m is not None or key in cls.guards}


S = TypeVar("S", bound=Section)


class Loaded(NamedTuple, Generic[S]):
    value: S
    unused: list[str]
    """One line for each key that has no effect."""
    path: Path
    root: yaml.Node

    def error(self, place: Place, cause: str) -> ConfigError:
        return ConfigError(_remark(self.path, self.root, place, cause))


def load(path: Path, model: type[S], *, json_values: bool = False) -> Loaded[S]:
    loader = _JsonLoader if json_values else _TextLoader
    try:
        text = path.read_bytes()
        root, content = yaml.compose(text, loader), yaml.load(text, loader)  # noqa: S506
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:  # Its own text quotes the line, which may hold a pasted secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        unseen = " The file has no-break spaces, which YAML does not take for spaces." * (_NO_BREAK_SPACE in text)
        raise ConfigError(f"{path}:{line}: this is not valid YAML: {error.problem}.{unseen}") from None
    except yaml.YAMLError:
        raise ConfigError(f"{path}: this is not text in UTF-8. Save it as UTF-8.") from None
    if root is None:
        raise ConfigError(f"{path}: the file is empty.")
    _refuse_repeats(path, root, set(), exact_below=json_values)
    try:
        value = model.model_validate(content)
        if respelt := list(_respelt(value, root)):
            for node in respelt:
                node.tag = loader.DEFAULT_SCALAR_TAG
            value = model.model_validate(loader("").construct_document(root))
    except ValidationError as error:
        remarks = [_remark(path, root, fault["loc"], _cause(fault)) for fault in error.errors()]
        raise ConfigError("\n".join(remarks)) from None
    return Loaded(value, [_remark(path, root, place, cause) for place, cause in _unused(value, ())], path, root)


def dumped(value: object) -> str:
    """JSON values, as `load` reads them back."""
    return yaml.dump(value, Dumper=_JsonDumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)


def _respelt(value: object, node: yaml.Node) -> Iterator[yaml.Node]:
    """Numbers that the model wants as text, and has spelt in its own way: the version `1.10` is not `1.1`."""
    if isinstance(value, str) and node.tag.endswith(":float") and value != node.value:
        yield node
    elif isinstance(value, list) and isinstance(node, yaml.SequenceNode):
        for element, member in zip(value, node.value, strict=False):
            yield from _respelt(element, member)
    elif isinstance(value, dict | Section) and isinstance(node, yaml.MappingNode):
        members, spelling = (vars(value), _spelling) if isinstance(value, Section) else (value, str)
        for key, member in node.value:
            yield from _respelt(members.get(spelling(key.value)), member)


def _cause(fault: ErrorDetails) -> str:
    """A key that seems to be missing is often there, misspelt."""
    cause = cause_of(fault)
    cause += "" if cause.endswith((".", "?")) else "."
    if isinstance(fault["input"], dict):
        given = [_spelling(key) for key in fault["input"]]
        for wanted in [str(fault["loc"][-1])] if fault["type"] == "missing" else re.findall(r"`(\w+)`", cause):
            if wanted not in given and (close := get_close_matches(wanted, given, n=1, cutoff=0.75)):
                return f"{cause} Is `{close[0]}` meant to be `{wanted}`?"
    return cause


def _spelling(key: object) -> str:
    return str(key).strip().lower().replace("-", "_").replace(" ", "_")


def _refuse_repeats(path: Path, node: yaml.Node, visited: set[int], *, exact_below: bool) -> None:
    """YAML would let the last of two equal keys win, silently. In JSON values, `Name` and `name` are two keys."""
    if isinstance(node, yaml.ScalarNode) or id(node) in visited:
        return
    spelling = str if exact_below and visited else _spelling
    visited.add(id(node))
    seen = set()
    for member in node.value:
        if isinstance(node, yaml.MappingNode):
            key, member = member
            if spelling(key.value) in seen:
                raise ConfigError(f"{path}:{key.start_mark.line + 1}: `{key.value}` is given twice. Keep one.")
            seen.add(spelling(key.value))
        _refuse_repeats(path, member, visited, exact_below=exact_below)


def _unused(value: object, place: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(value, list):
        for index, element in enumerate(value):
            yield from _unused(element, (*place, index))
    elif isinstance(value, Section):
        for name in type(value).model_fields:
            yield from _unused(getattr(value, name), (*place, name))
        for name in value.model_extra or ():
            yield (*place, name), f"is not used.{suggestion(name, type(value).model_fields)}"


def _remark(path: Path, node: yaml.Node, place: Place, cause: str) -> str:
    line = node.start_mark.line
    for step in place:
        if isinstance(node, yaml.MappingNode):
            members = {_spelling(key.value): (key, member) for key, member in node.value}
            if _spelling(step) not in members:
                break
            key, node = members[_spelling(step)]
            line = key.start_mark.line
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line
    subject = f"`{'.'.join(map(str, place))}`" if place else "the file"
    return f"{path}:{line + 1}: {subject} {cause}"
