"""A turn's steps, written down as they happen, so that a retried turn resumes instead of starting over.

A turn that waits for the user's approval resumes in the same way, when their answer comes. Steps are found by their
ids, so they may finish in any order.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self, TypeVar

from sojourn.agent.entries import Approval, Material, Question, Step, ToolResult, ToolStarted, TurnEntry, UserMessage
from sojourn.agent.models.types import PromptFile
from sojourn.storage.table import Key

E = TypeVar("E", bound=TurnEntry)
S = TypeVar("S", bound=Step)


class PastTurn(NamedTuple):
    last_seq: int
    entries: Sequence[TurnEntry]


class NewEntry(NamedTuple):
    entry: TurnEntry
    closes: bool = False
    """It is the turn's last entry for now."""
    owns: tuple[Key, ...] = ()
    """Items that must disappear with the log."""


class Log(Protocol):
    """Where a journal's entries outlive the process."""

    def append(self, entries: Sequence[NewEntry]) -> None:
        """Returns when they are stored. Several threads may call it at once."""


class Journal:
    def __init__(self, earlier: Sequence[PastTurn], entries: Sequence[TurnEntry], log: Log | None = None) -> None:
        self.earlier = earlier
        self.entries = list(entries)
        """This turn's, from the user's message on."""
        self.files: dict[str, PromptFile] = {}
        """By id, the content of those files of this turn and earlier ones that the model is to see."""
        self._log = log

    @classmethod
    def in_memory(cls, text: str, after: Self | None = None) -> Self:
        """For a turn that is never resumed. With `after`, it goes on with that turn's conversation."""
        earlier: list[PastTurn] = []
        if after:
            seq = after.earlier[-1].last_seq if after.earlier else 0
            earlier = [*after.earlier, PastTurn(seq + len(after.entries), after.entries)]
        return cls(earlier, [UserMessage(text=text)])

    @property
    def message(self) -> UserMessage:
        return self.all(UserMessage)[0]

    @property
    def has_begun(self) -> bool:
        return not all(isinstance(entry, UserMessage | Material) for entry in self.entries)

    @property
    def since_last_message(self) -> list[TurnEntry]:
        """A turn that asks for approval spans several of the user's messages."""
        start = max(at for at, entry in enumerate(self.entries) if isinstance(entry, UserMessage | Approval))
        return self.entries[start:]

    @property
    def open_questions(self) -> list[Question]:
        """Those that the user's next message settles, all together."""
        return list({entry.step: entry for entry in self.since_last_message if isinstance(entry, Question)}.values())

    @property
    def held_up(self) -> list[Question]:
        """The calls that were asked about, at any point of the turn, and that have yet to start or be refused."""
        past = {entry.step for entry in self.entries if isinstance(entry, ToolStarted | ToolResult)}
        return list({entry.step: entry for entry in self.all(Question) if entry.step not in past}.values())

    def all(self, kind: type[E]) -> list[E]:
        return [entry for entry in self.entries if isinstance(entry, kind)]

    def find(self, kind: type[S], step: str) -> S | None:
        return next((entry for entry in self.all(kind) if entry.step == step), None)

    def is_approved(self, question: Question) -> bool | None:
        """None while the user has not answered."""
        later = self.entries[self.entries.index(question) :]
        return next((entry.approved for entry in later if isinstance(entry, Approval)), None)

    def record(self, entry: E, *, closes: bool = False) -> E:
        self.record_together([NewEntry(entry, closes)])
        return entry

    def record_together(self, entries: Sequence[NewEntry]) -> None:
        if self._log and entries:
            self._log.append(entries)
        self.entries.extend([new.entry for new in entries])
