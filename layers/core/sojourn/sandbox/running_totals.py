"""What a sandbox has used so far. Every entry carries it, so that nobody has to read the log to append to it."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from sojourn.jsontext import JsonObject
from sojourn.sandbox.data.changes import Change, Touched, growth, growth_in_bytes


class KeyHints(NamedTuple):
    """Where in the log an Idempotency-Key may be.

    The keys themselves would make every entry large. So each leaves only one of 90 characters, at the position of
    its entry's seq, and a retry has to read about one entry in 90 to find its own.
    """

    by_seq: str = ""

    def plus(self, seq: int, key: str | None) -> "KeyHints":
        return KeyHints(self.by_seq.ljust(seq) + _hint(key)) if key else self

    def seqs_that_may_have(self, key: str) -> list[int]:
        wanted = _hint(key)
        return [seq for seq, hint in enumerate(self.by_seq) if hint == wanted]


@dataclass(frozen=True, kw_only=True)
class Totals:
    records: int
    data_bytes: int
    calls: int = 0
    trace_bytes: int = 0
    resets: tuple[int, ...] = ()
    """The seq of each reset."""
    writes: tuple[int, ...] = ()
    """The seq of each call of this run that changed data."""
    touched: Touched = field(default_factory=Touched)
    faults_at: int = 0
    """The seq of the reset that set the faults in force; 0 for those that the sandbox began with."""
    tool_calls: Mapping[str, int] = field(default_factory=dict)
    """This run's calls of each tool that has a fault."""
    key_hints: KeyHints = field(default_factory=KeyHints)

    @property
    def run(self) -> int:
        return len(self.resets) + 1

    def run_of(self, seq: int) -> int:
        return bisect_right(self.resets, seq) + 1

    def run_start(self, run: int) -> int:
        """The seq of the reset that began this run; 0 for the first."""
        return self.resets[run - 2] if run > 1 else 0

    def with_write_at(self, seq: int, changes: Sequence[Change]) -> Self:
        return replace(
            self,
            writes=(*self.writes, seq),
            touched=self.touched.plus(changes),
            records=self.records + sum(map(growth, changes)),
            data_bytes=self.data_bytes + sum(map(growth_in_bytes, changes)),
        )

    def with_reset_at(self, seq: int, start: "Totals") -> Self:
        fresh = replace(self, writes=(), touched=Touched(), tool_calls={})
        return replace(fresh, records=start.records, data_bytes=start.data_bytes, resets=(*self.resets, seq))

    def with_key_at(self, seq: int, key: str | None) -> Self:
        return replace(self, key_hints=self.key_hints.plus(seq, key))

    def stored(self) -> JsonObject:
        return {
            "records": self.records,
            "data_bytes": self.data_bytes,
            "calls": self.calls,
            "trace_bytes": self.trace_bytes,
            "resets": self.resets,
            "changed": _packed(self.writes, start=self.run_start(self.run)),
            "touched": self.touched.stored(),
            "faults_at": self.faults_at,
            "tool_calls": self.tool_calls,
            "key_marks": self.key_hints.by_seq,
        }

    @classmethod
    def from_stored(cls, stored: JsonObject) -> Self:
        return cls(
            records=stored["records"],
            data_bytes=stored["data_bytes"],
            calls=stored["calls"],
            trace_bytes=stored["trace_bytes"],
            resets=tuple(stored["resets"]),
            writes=_unpacked(stored["changed"], start=max(stored["resets"], default=0)),
            touched=Touched.from_stored(stored.get("touched")),
            faults_at=stored["faults_at"],
            tool_calls=stored["tool_calls"],
            key_hints=KeyHints(stored["key_marks"]),
        )


def _packed(seqs: tuple[int, ...], start: int) -> str:
    """A number in hex, whose bit n is set if `start + n` is one of the seqs: 1 and 3 after the start give "a".

    A write is charged by the kilobyte. As a list, 500 seqs would take two; like this they take 126 bytes.
    """
    return f"{sum(1 << (seq - start) for seq in seqs):x}"


def _unpacked(packed: str, start: int) -> tuple[int, ...]:
    lowest_bit_first = reversed(f"{int(packed, 16):b}")
    return tuple(seq for seq, bit in enumerate(lowest_bit_first, start) if bit == "1")


def _hint(key: str) -> str:
    """A printable character for a key's digest, and never the blank that stands for an entry without a key."""
    return chr(ord("#") + int(key[:4], 16) % 90)
