"""What a sandbox has used so far."""

from dataclasses import dataclass, field, replace
from typing import Self


@dataclass(frozen=True)
class Totals:
    """Carried by every entry."""

    records: int
    data_bytes: int
    calls: int = 0
    trace_bytes: int = 0
    resets: list[int] = field(default_factory=list)
    """The seq of each reset."""
    changed: str = "0"
    """Which entries of this run changed data: a bit mask in hex, counted from the start of the run."""
    faults_at: int = 0
    """The seq of the reset that set the faults in force; 0 for those that the sandbox began with."""
    tool_calls: dict[str, int] = field(default_factory=dict)
    """This run's calls of each tool that has a fault."""
    key_marks: str = ""
    """One character of each entry's Idempotency-Key digest, so that finding a key means reading few entries."""

    @property
    def run(self) -> int:
        return len(self.resets) + 1

    def run_start(self, run: int) -> int:
        """The seq of the reset that began this run; 0 for the first."""
        return self.resets[run - 2] if run > 1 else 0

    def changed_seqs(self) -> list[int]:
        start, bits = self.run_start(self.run), f"{int(self.changed, 16):b}"
        return [start + offset for offset, bit in enumerate(reversed(bits)) if bit == "1"]

    def with_change_at(self, seq: int, records: int, data_bytes: int) -> Self:
        mask = int(self.changed, 16) | 1 << (seq - self.run_start(self.run))
        return replace(self, changed=f"{mask:x}", records=records, data_bytes=data_bytes)

    def with_reset_at(self, seq: int, start: "Totals") -> Self:
        fresh = replace(self, changed="0", tool_calls={}, records=start.records, data_bytes=start.data_bytes)
        return replace(fresh, resets=[*self.resets, seq])

    def with_key_at(self, seq: int, key: str | None) -> Self:
        return replace(self, key_marks=self.key_marks.ljust(seq) + _mark(key)) if key else self

    def seqs_that_may_have(self, key: str) -> list[int]:
        wanted = _mark(key)
        return [seq for seq, mark in enumerate(self.key_marks) if mark == wanted]


def _mark(key: str) -> str:
    return chr(ord("#") + int(key[:4], 16) % 90)
