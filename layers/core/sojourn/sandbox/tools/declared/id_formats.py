"""New ids in an API's own format, such as `cus_{alnum:14}`."""

import re
import string
from random import Random

NUMBER = "{number}"
UUID = "{uuid}"
ALPHABETS = {
    "hex": string.digits + "abcdef",
    "HEX": string.digits + "ABCDEF",
    "digits": string.digits,
    "alnum": string.digits + string.ascii_lowercase,
    "ALNUM": string.digits + string.ascii_uppercase,
    "letters": string.ascii_lowercase,
    "LETTERS": string.ascii_uppercase,
}
RUN = re.compile(rf"\{{({'|'.join(ALPHABETS)}):([1-9][0-9]?)\}}")

_SPELT_OUT = {UUID: "{hex:8}-{hex:4}-4{hex:3}-a{hex:3}-{hex:12}"}
_COUNTED = 4


def varies(id_format: str) -> bool:
    return id_format == NUMBER or UUID in id_format or bool(RUN.search(id_format))


def new_id(id_format: str, collection: str, position: int, random: Random) -> str:
    """The id of a collection's nth record. The first characters count up, so that id order is the order of making."""
    counted = False

    def fill(run: re.Match[str]) -> str:
        nonlocal counted
        alphabet, length = ALPHABETS[run[1]], int(run[2])
        start = "" if counted else _counter(alphabet, min(length, _COUNTED), collection, position)
        counted = True
        return start + "".join(random.choices(alphabet, k=length - len(start)))

    return RUN.sub(fill, id_format.replace(UUID, _SPELT_OUT[UUID]))


def _counter(alphabet: str, width: int, collection: str, position: int) -> str:
    """It starts somewhere in the lower half, by the collection's name, and never with a zero."""
    base, lowest = len(alphabet), len(alphabet) ** (width - 1)
    number = lowest + int.from_bytes(collection.encode()) % (lowest * (base // 2 - 1) + 1) + position
    return "".join(alphabet[number // base**place % base] for place in reversed(range(width)))
