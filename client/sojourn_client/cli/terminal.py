"""What the commands share: common options, exit codes, and output in which users' text stays text."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from sojourn_client.render import printable


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    """A tool, a check, a reply or an eval failed."""
    BAD_INPUT = 2
    SERVICE = 3
    """A cap, an outage, or a sandbox that is finished or gone."""


def add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", help="the deployment; default: SOJOURN_URL, or the address of `sojourn serve`")
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_api_key(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--api-key", metavar="KEY", help="default: SOJOURN_API_KEY, which others cannot see in `ps`")


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("should be a whole number above 0")
    return int(text)


def seed(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def say(text: str) -> None:
    print(printable(text), flush=True)


def remark(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def waiting(text: str) -> Iterator[None]:
    """A spinner, if a person is watching."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status(text):
        yield
