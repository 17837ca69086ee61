"""The queue, as SQS FIFO."""

from typing import TYPE_CHECKING

from sojourn import aws

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient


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
