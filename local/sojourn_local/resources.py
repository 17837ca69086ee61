"""The template's table and queues, made in an emulator of AWS: for tests, benchmarks and `sam local`."""

import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from sojourn import aws
from sojourn_local.sources import queue_record
from sojourn_local.stack import Stack
from sojourn_local.template import Properties, Template, resource_named_by


@dataclass(frozen=True)
class SqsMailbox:
    sqs: Any
    url: str
    batch_size: int

    def receive(self) -> list[Properties]:
        answer = self.sqs.receive_message(
            QueueUrl=self.url, MaxNumberOfMessages=self.batch_size, MessageSystemAttributeNames=["All"]
        )
        return [
            queue_record(message["MessageId"], message["ReceiptHandle"], message["Body"], message["Attributes"])
            for message in answer.get("Messages", [])
        ]

    def delete(self, receipt: str) -> None:
        self.sqs.delete_message(QueueUrl=self.url, ReceiptHandle=receipt)


@dataclass
class Resources:
    dynamodb: Any
    streams: Any
    sqs: Any
    table: str
    refs: dict[str, str]
    """What `!Ref` gives for each resource."""
    host: None = None
    _stream_position: str | None = None

    @classmethod
    def provide(cls, template: Template, endpoint: str, stack_name: str) -> Self:
        """Make what is missing; what an earlier run left stays as it is."""
        dynamodb, streams, sqs = (aws.storage_client(name, endpoint) for name in ("dynamodb", "dynamodbstreams", "sqs"))
        [(logical_id, table)] = template.resources("AWS::DynamoDB::Table").items()
        refs = {logical_id: f"{stack_name}-{logical_id}"}
        _provide_table(dynamodb, refs[logical_id], table)
        queues = template.resources("AWS::SQS::Queue")
        for name in sorted(queues, key=lambda name: "RedrivePolicy" in queues[name]):  # Dead-letter queues first.
            refs[name] = _provide_queue(sqs, f"{stack_name}-{name}", queues[name], refs)
        return cls(dynamodb, streams, sqs, refs[logical_id], refs)

    def mailbox(self, trigger: Properties) -> SqsMailbox:
        return SqsMailbox(self.sqs, self.refs[resource_named_by(trigger["Queue"])], trigger["BatchSize"])

    def changes(self) -> list[Properties]:
        if self._stream_position is None:
            arn = self.dynamodb.describe_table(TableName=self.table)["Table"]["LatestStreamArn"]
            [shard] = self.streams.describe_stream(StreamArn=arn)["StreamDescription"]["Shards"]
            self._stream_position = self.streams.get_shard_iterator(
                StreamArn=arn, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
            )["ShardIterator"]
        answer = self.streams.get_records(ShardIterator=self._stream_position)
        self._stream_position = answer["NextShardIterator"]
        return list(answer["Records"])

    def changes_handled(self, records: list[Properties]) -> None:
        """Reading has moved the position on already."""

    def expire_items(self) -> None:
        """Play TTL. The emulators' own is left off: one has none, and the other's writes no stream record."""
        due = {
            "ExpressionAttributeNames": {"#t": "ttl"},
            "ExpressionAttributeValues": {":now": {"N": str(int(time.time()))}},
        }
        pages = self.dynamodb.get_paginator("scan").paginate(
            TableName=self.table, FilterExpression="#t <= :now", ProjectionExpression="pk, sk", **due
        )
        for key in [key for page in pages for key in page["Items"]]:
            try:
                self.dynamodb.delete_item(TableName=self.table, Key=key, ConditionExpression="#t <= :now", **due)
            except self.dynamodb.exceptions.ConditionalCheckFailedException:
                continue


def emulated_stack(template: Template, endpoint: str, name: str, defaults: Mapping[str, str]) -> Stack:
    """Its handlers read the environment, so this fills that in: first the wiring, then what is set already, then
    `defaults`, then the template's own."""
    resources = Resources.provide(template, endpoint, name)
    wiring, parameters = template.variables(resources.refs)
    unset = {name: value for name, value in {**parameters, **defaults}.items() if not os.environ.get(name)}
    os.environ.update(unset | wiring | {"SOJOURN_STORAGE_ENDPOINT": endpoint})
    return Stack(template, resources)


def _provide_table(dynamodb: Any, name: str, properties: Properties) -> None:
    request = {key: value for key, value in properties.items() if key != "TimeToLiveSpecification"}
    request["StreamSpecification"] = {"StreamEnabled": True, **properties["StreamSpecification"]}
    try:
        dynamodb.create_table(TableName=name, **request)
    except dynamodb.exceptions.ResourceInUseException:
        return


def _provide_queue(sqs: Any, name: str, properties: Properties, refs: dict[str, str]) -> str:
    attributes = dict(properties)
    if redrive := attributes.get("RedrivePolicy"):
        target = refs[resource_named_by(redrive["deadLetterTargetArn"])]
        arn = sqs.get_queue_attributes(QueueUrl=target, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        attributes["RedrivePolicy"] = {**redrive, "deadLetterTargetArn": arn}
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in attributes.items()}
    return str(sqs.create_queue(QueueName=name + ".fifo" * ("FifoQueue" in texts), Attributes=texts)["QueueUrl"])
