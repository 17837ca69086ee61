"""The queue, as SQS FIFO."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from sojourn import aws
from sojourn.errors import StorageError

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient

_BATCH = 10
_PEEK_SECONDS = 10


class SqsFifo:
    def __init__(self, client: "SQSClient", url: str) -> None:
        self._client = client
        self._url = url

    def send(self, body: str, *, group: str, once: str) -> None:
        with aws.as_storage_error():
            self._client.send_message(
                QueueUrl=self._url, MessageBody=body, MessageGroupId=group, MessageDeduplicationId=once
            )

    def hide(self, receipt: str, seconds: int) -> None:
        with aws.as_storage_error():
            self._client.change_message_visibility(QueueUrl=self._url, ReceiptHandle=receipt, VisibilityTimeout=seconds)


class SqsDeadLetters:
    def __init__(self, client: "SQSClient", url: str) -> None:
        self._client = client
        self._url = url

    def peek(self) -> list[str]:
        """SQS shows the next group only while the last is hidden. All come back at the end, for alarm and redrive."""
        batches, stop_at = [], time.monotonic() + _PEEK_SECONDS
        with aws.as_storage_error():
            while time.monotonic() < stop_at:
                answer = self._client.receive_message(
                    QueueUrl=self._url, MaxNumberOfMessages=_BATCH, VisibilityTimeout=3 * _PEEK_SECONDS
                )
                if not answer.get("Messages"):
                    break
                batches.append(answer["Messages"])
        with suppress(StorageError), aws.as_storage_error():  # Failing this, they come back by themselves.
            for batch in batches:
                self._client.change_message_visibility_batch(
                    QueueUrl=self._url,
                    Entries=[
                        {"Id": str(place), "ReceiptHandle": message["ReceiptHandle"], "VisibilityTimeout": 0}
                        for place, message in enumerate(batch)
                    ],
                )
        return [message["Body"] for batch in batches for message in batch]
