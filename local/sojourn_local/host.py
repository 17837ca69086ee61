"""What stands in for AWS on one machine: SQLite for the table, the stream and the queue, and variables for secrets."""

from collections.abc import Mapping

from sojourn import clock
from sojourn.errors import StorageFull
from sojourn.secret_refs import Vault
from sojourn.settings import Settings
from sojourn_local.sqlite.database import Database
from sojourn_local.sqlite.queue import SqliteQueue
from sojourn_local.sqlite.table import Removal, SqliteTable
from sojourn_local.template import Properties, Template


class LocalHost:
    """The handlers' `Host`, and a stack's `Backend`."""

    def __init__(self, template: Template, database: Database, settings: Settings, secrets: Mapping[str, str]) -> None:
        self.database = database
        self.settings = settings
        self._secrets = secrets
        self._table = SqliteTable(database)
        queue = template.resources("AWS::SQS::Queue")["Queue"]
        self._queue = SqliteQueue(
            database,
            visibility_seconds=queue["VisibilityTimeout"],
            max_receives=queue["RedrivePolicy"]["maxReceiveCount"],
        )

    @property
    def host(self) -> "LocalHost":
        return self

    def table(self) -> SqliteTable:
        return self._table

    def fifo(self) -> SqliteQueue:
        return self._queue

    def dead_letters(self) -> None:
        """None are kept. TTL is played each minute here, and takes the text of a message that was given up on."""

    def vault(self) -> Vault:
        return _EnvironmentOnly(None, self._secrets)

    def mailbox(self, trigger: Properties) -> SqliteQueue:
        return self._queue

    def changes(self) -> list[Properties]:
        return list(map(_stream_record, self._table.removals()))

    def changes_handled(self, records: list[Properties]) -> None:
        if not self.database.takes_writes():  # The handlers may have failed for that reason, so these must come again.
            raise StorageFull
        self._table.forget_removals(up_to=int(records[-1]["dynamodb"]["SequenceNumber"]))

    def expire_items(self) -> None:
        while self._table.expire(clock.now()):
            pass


class _EnvironmentOnly(Vault):
    def parameter(self, name: str) -> str:
        """The operator's AWS credentials are for Bedrock alone."""
        return ""


def _stream_record(removal: Removal) -> Properties:
    keys = {"pk": {"S": removal.key.pk}, "sk": {"S": removal.key.sk}}
    change = {"Keys": keys, "SequenceNumber": str(removal.number)}
    return {"eventName": "REMOVE", "eventSource": "aws:dynamodb", "dynamodb": change}
