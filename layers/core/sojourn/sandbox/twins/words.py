"""The words in an API's names, whether it writes `orderId`, `order_id` or `Order-ID`."""

import re
from collections.abc import Iterable
from functools import lru_cache

from sojourn import timeouts

_WORD = re.compile(r"(?:[A-Z]+s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+)\d*|\d+")
_IRREGULAR = {"people": "person", "children": "child", "indices": "index", "caches": "cache", "movies": "movie"}
_PLURAL_ENDINGS = re.compile(r"(?<=ss)es$|(?<=[cs]h)es$|(?<=x)es$|(?<=tus|ias|bus)es$|(?<![su])s$")


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name[:200]))


def bare(name: str) -> str:
    return "".join(words(name))


def snake(name: str) -> str:
    return "_".join(words(name))


def singular(name: str) -> str:
    """In snake case."""
    *first, last = words(name) or ("item",)
    if last not in ("alias", "series", "news", "analysis", "dns", "sms"):
        last = _IRREGULAR.get(last) or (last[:-3] + "y" if last.endswith("ies") else _PLURAL_ENDINGS.sub("", last))
    return "_".join([*first, last])


def is_plural(name: str) -> bool:
    return singular(name) != snake(name)


def plural(name: str) -> str:
    noun = snake(name) or "item"
    if is_plural(noun):
        return noun
    for many, one in _IRREGULAR.items():
        if noun.rpartition("_")[2] == one:
            return noun.removesuffix(one) + many
    if noun.endswith(("s", "x", "ch", "sh")):
        return noun + "es"
    return noun[:-1] + "ies" if re.search("[^aeiou]y$", noun) else noun + "s"


def first_of(wanted: Iterable[str], names: Iterable[str]) -> str | None:
    """The name that is the earliest of the wanted ones, in any spelling."""
    timeouts.check()  # Every long search of the inference comes through here.
    spellings = {bare(name): name for name in reversed(list(names))}
    return next((spellings[bare(one)] for one in wanted if bare(one) in spellings), None)


def unused(name: str, taken: Iterable[str]) -> str:
    """The name, or else the same with the first number that makes it new."""
    taken, number = set(taken), 1
    while (candidate := name if number == 1 else f"{name}_{number}") in taken:
        number += 1
    return candidate
