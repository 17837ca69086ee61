"""Lambda's event sources: what it does between a queue or a stream and a function."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from sojourn.logs import report
from sojourn_local.template import Properties, passes

Invoke = Callable[[Properties], Any]


class Mailbox(Protocol):
    """The receiving end of a queue."""

    def receive(self) -> list[Properties]:
        """The next batch, as `queue_record`s. They are hidden from then on, for the queue's visibility timeout."""

    def delete(self, receipt: str) -> None: ...


def queue_record(message_id: str, receipt: str, body: str, attributes: Mapping[str, str]) -> Properties:
    return {
        "messageId": message_id,
        "receiptHandle": receipt,
        "body": body,
        "attributes": attributes,
        "messageAttributes": {},
        "eventSource": "aws:sqs",
    }


class QueueSource:
    def __init__(self, mailbox: Mailbox, invoke: Invoke) -> None:
        self.receive = mailbox.receive
        self._mailbox = mailbox
        self._invoke = invoke

    def deliver(self, records: list[Properties]) -> None:
        failed = _failed(self._invoke, records, lambda record: record["messageId"])
        for record in records:
            if record not in failed:
                self._mailbox.delete(record["receiptHandle"])


class StreamSource:
    def __init__(self, properties: Properties, invoke: Invoke) -> None:
        self._properties = properties
        self._invoke = invoke

    def deliver(self, changes: list[Properties]) -> None:
        records = [record for record in changes if passes(self._properties["FilterCriteria"], record)]
        size = self._properties["BatchSize"]
        for start in range(0, len(records), size):
            self._deliver_batch(records[start : start + size])

    def _deliver_batch(self, records: list[Properties]) -> None:
        for _ in range(1 + self._properties["MaximumRetryAttempts"]):
            failed = _failed(self._invoke, records, lambda record: record["dynamodb"]["SequenceNumber"])
            if not failed:
                return
            records = records[records.index(failed[0]) :]  # As on AWS: again from the first failure on.


def _failed(invoke: Invoke, records: list[Properties], identify: Callable[[Properties], str]) -> list[Properties]:
    try:
        failures = {failure["itemIdentifier"] for failure in invoke({"Records": records})["batchItemFailures"]}
    except Exception as error:
        report("A handler failed", error)
        return records
    return [record for record in records if identify(record) in failures]
