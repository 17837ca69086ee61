"""What DynamoDB bills for the items that a request moves, worked out from their sizes."""

import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_Plain = Mapping[str, str | int | bytes]

_NUMBER_BYTES = 8  # At most, for the numbers stored here.


class Used(NamedTuple):
    read_units: int
    write_units: int


class Capacity(threading.local):
    """Kept by thread, because the local host runs many requests on one instance."""

    read_units = write_units = 0

    def note_read(self, items: Iterable[_Plain]) -> None:
        """Items that are billed together: one that was asked for by key, or the page of a Query."""
        self.read_units += _units(sum(map(_size, items)), 4096)

    def note_write(self, item: _Plain) -> None:
        self.write_units += _units(_size(item), 1024)

    def take(self) -> Used:
        """What was used since the last time."""
        used = Used(self.read_units, self.write_units)
        self.read_units = self.write_units = 0
        return used


def _size(item: _Plain) -> int:
    return sum(len(name) + (_NUMBER_BYTES if isinstance(value, int) else len(value)) for name, value in item.items())


def _units(size: int, unit: int) -> int:
    return max(1, -(-size // unit))
