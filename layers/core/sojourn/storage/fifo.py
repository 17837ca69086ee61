"""The sending end of a queue whose messages run in order within their group. Its host delivers them to a function."""

from typing import Protocol


class Fifo(Protocol):
    """Either method may raise StorageError or StorageFull."""

    def send(self, body: str, *, group: str, once: str) -> None:
        """While a message is queued, another of its group with the same `once` may be dropped."""

    def hide(self, receipt: str, seconds: int) -> None:
        """Have a delivered message, if it is not finished, delivered again in so many seconds and no sooner."""


class DeadLetters(Protocol):
    """Where the messages wait that the queue has given up on."""

    def peek(self) -> list[str]:
        """The bodies of the first few in each group. They stay where they are. May raise StorageError."""
