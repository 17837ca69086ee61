"""The flags of `sojourn sandbox new` that say how to read a file, and what it prints about one."""

import argparse
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sojourn_client.errors import Refused


def _names(text: str) -> list[str]:
    return text.split(",") if text else []


_FLAGS: dict[str, tuple[str, Callable[[str], Any], str]] = {
    "encoding": ("NAME", str, "such as windows-1250"),
    "separator": ("CHARACTER", lambda text: "\t" if text == "tab" else text, "between cells, or `tab`"),
    "decimal": ("MARK", str, "`.` or `,`, where a number can be read both ways"),
    "header": ("ROW", int, "the row that names the columns; 0 if none does"),
    "last_row": ("ROW", int, "the row of the last record"),
    "text_columns": ("NAME,...", _names, "columns that are not to become numbers"),
    "keys": ("FIELD,...", _names, "what identifies a record"),
}
_TAKEN_WITHOUT_A_NAME = ("encoding", "separator", "decimal", "header")


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files", "FILE is a file's name, or book.xlsx/Sheet for one sheet.")
    for option, (metavar, convert, about) in _FLAGS.items():

        def setting(text: str, convert: Callable[[str], Any] = convert) -> tuple[str, Any]:
            name, _, value = text.rpartition("=")
            return name, convert(value)

        flag = f"--{option.replace('_', '-')}"
        group.add_argument(flag, action="append", type=setting, metavar=f"[FILE=]{metavar}", help=about)
    group.add_argument("--skip", action="append", metavar="FILE", help="leave out a sheet")


def with_flags(options: dict[str, Any], arguments: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `create_sandbox`, with these flags laid over them."""
    files: list[Path] = options.get("files", [])
    options, by_name = dict(options), defaultdict[str, dict[str, Any]](dict, options.get("file_options") or {})
    for option in _FLAGS:
        for name, value in getattr(arguments, option) or ():
            if sent := _as_sent(name, files):
                by_name[sent][option] = value
            elif option == "keys" and name:  # A collection.
                options["keys"] = (options.get("keys") or {}) | {name: value}
            elif name or option not in _TAKEN_WITHOUT_A_NAME:
                for each in [name] if name else [path.name for path in files]:
                    by_name[each][option] = value
            else:
                options[option] = value
    for name in arguments.skip or ():
        by_name[_as_sent(name, files) or name]["skip"] = True
    return options | {"file_options": dict(by_name) or None}


def in_flags(refusal: Refused) -> Refused:
    """A question, with its answers as they would be typed here."""
    if not (question := refusal.question):
        return refusal
    lines = []
    for choice in question["choices"]:
        value = ",".join(choice["value"]) if isinstance(choice["value"], list) else str(choice["value"])
        setting = f"{question['about']}={value}".replace("\t", "tab")
        lines.append(f"\n  --{question['option'].replace('_', '-')} {shlex.quote(setting)}    {choice['meaning']}")
    return Refused(refusal.status, refusal.code, refusal.detail, f"Add one of:{''.join(lines)}", question)


def report(file: dict[str, Any]) -> Iterator[str]:
    """What was inferred."""
    name = "/".join(filter(None, [file["name"], file.get("sheet")]))
    layout: list[Any] = [
        file.get("encoding"),
        "separator" in file and f"separated by {file['separator']!r}",
        "header" in file and (f"header in row {file['header']}" if file["header"] else "no header"),
    ]
    sentences = [", ".join(filter(None, layout))]
    for title, member in [("Numbers", "numeric_columns"), ("Rows left out", "skipped_rows")]:
        if file.get(member):
            sentences.append(f"{title}: {', '.join(map(str, file[member]))}")
    if any(sentences):
        yield f"{name}: {'. '.join(sentences)}."
    for note in file.get("notes", ()):
        yield f"{name}: {note}"


def _as_sent(name: str, files: list[Path]) -> str | None:
    """The service knows a file without its folder."""
    for path in files:
        for spelling in (str(path), path.name, path.name.removesuffix(".gz")):
            if f"{name.removeprefix('./')}/".startswith(f"{spelling}/"):
                return path.name.removesuffix(".gz") + name.removeprefix("./")[len(spelling) :]
    return None
