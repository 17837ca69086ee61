"""Where a function runs. A handler gets its settings, table, queue and secrets from `current_host()`."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from sojourn import aws
from sojourn.secret_refs import Vault
from sojourn.settings import Settings
from sojourn.storage.dynamodb import DynamoTable
from sojourn.storage.fifo import DeadLetters, Fifo
from sojourn.storage.sqs import SqsDeadLetters, SqsFifo
from sojourn.storage.table import Table


class Host(Protocol):
    @property
    def settings(self) -> Settings: ...

    def table(self) -> Table: ...

    def fifo(self) -> Fifo: ...

    def dead_letters(self) -> DeadLetters | None: ...

    def vault(self) -> Vault: ...


class AwsHost:
    """Lambda, with all that the template has put in its environment. The storage may be an emulator's."""

    def __init__(self) -> None:
        self.settings = Settings.from_environment()

    def table(self) -> Table:
        return DynamoTable(aws.storage_client("dynamodb", self.settings.storage_endpoint), self.settings.table)

    def fifo(self) -> Fifo:
        return SqsFifo(aws.storage_client("sqs", self.settings.storage_endpoint), self.settings.queue_url)

    def dead_letters(self) -> DeadLetters | None:
        url = self.settings.dead_letters_url
        return SqsDeadLetters(aws.storage_client("sqs", self.settings.storage_endpoint), url) if url else None

    def vault(self) -> Vault:
        return Vault(self.settings.storage_endpoint)


_other: ContextVar[Host | None] = ContextVar("host", default=None)


def current_host() -> Host:
    return _other.get() or AwsHost()


@contextmanager
def loading_on(host: Host | None) -> Iterator[None]:
    """Handlers that are loaded in this block run on that host. None is AWS."""
    token = _other.set(host)
    try:
        yield
    finally:
        _other.reset(token)
