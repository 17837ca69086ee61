"""The one DynamoDB table: plain items in and out, whole batches and pages, and deletion on time."""

import random
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from botocore.exceptions import BotoCoreError, ClientError

from sojourn import aws, jsontext, logs
from sojourn.clock import SECOND, Instant, seconds
from sojourn.errors import Busy
from sojourn.jsontext import Json
from sojourn.sessions.lifecycle import Key
from sojourn.settings import Settings
from sojourn.storage.capacity import Capacity

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient

Item = dict[str, Any]

FORMAT = 2
"""The storage format's version, on every item."""

DUE_SHARDS = 8

_BATCH_ATTEMPTS = 10


def pack(text: bytes) -> bytes:
    return zlib.compress(text, 3)


def unpack(body: bytes) -> tuple[Json, int]:
    """The value, and the length of its JSON."""
    text = zlib.decompress(body)
    return jsontext.load(text), len(text)


def item(key: Key, expires_at: Instant, *, punctual: bool = False, **attributes: str | int | bytes) -> Item:
    """An item that TTL deletes within days of `expires_at` or, if `punctual`, the sweeper within a minute."""
    if punctual:
        attributes["due"] = zlib.crc32(key.pk.encode()) % DUE_SHARDS
    return {"pk": key.pk, "sk": key.sk, "format": FORMAT, "ttl": seconds(expires_at), **attributes}


def key_of(found: Item) -> Key:
    return Key(found["pk"], found["sk"])


class Table:
    """All reads are consistent, except those of the due index."""

    def __init__(self, client: "DynamoDBClient", name: str) -> None:
        self._client = client
        self._name = name
        self.capacity = Capacity()
        client.meta.events.register_first("needs-retry.dynamodb.UpdateItem", _not_if_it_may_have_landed)

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(aws.storage_client("dynamodb", settings.storage_endpoint), settings.table)

    def get(self, key: Key) -> Item | None:
        found = self._client.get_item(TableName=self._name, Key=_encode(key._asdict()), ConsistentRead=True)
        return next(iter(self._read([found["Item"]] if "Item" in found else [])), None)

    def get_all(self, keys: Sequence[Key]) -> Iterator[Item]:
        for start in range(0, len(keys), 100):
            wanted = [_encode(key._asdict()) for key in keys[start : start + 100]]
            pending: Any = {self._name: {"Keys": wanted, "ConsistentRead": True}}
            for _ in _attempts():
                answer = self._client.batch_get_item(RequestItems=pending)
                for found in answer["Responses"].get(self._name, []):
                    yield from self._read([found])
                if not (pending := answer.get("UnprocessedKeys")):
                    break

    def query(self, pk: str, first: str, last: str, *, page: int = 1000, **options: Any) -> Iterator[Item]:
        """The items from `first` to `last`, fetched page by page as they are consumed."""
        return self._pages(**_between(pk, first, last), Limit=page, **options)

    def newest(self, pk: str, first: str, last: str, most: int) -> list[Item]:
        """The last two items or more, last first, from one answer: between pages, cleanup could empty a log."""
        for _ in _attempts():
            answer = self._client.query(
                TableName=self._name, **_between(pk, first, last), ScanIndexForward=False, Limit=most
            )
            if len(answer["Items"]) >= 2 or "LastEvaluatedKey" not in answer:
                break
        return self._read(answer["Items"])

    def put(self, new: Item) -> None:
        self._client.put_item(TableName=self._name, Item=self._written(new))

    def claim(self, new: Item) -> Item | None:
        """Put the item if its place is free; otherwise return the item that holds the place."""
        try:
            self._client.put_item(
                TableName=self._name,
                Item=self._written(new),
                ConditionExpression="attribute_not_exists(pk)",
                ReturnValuesOnConditionCheckFailure="ALL_OLD",
            )
        except self._client.exceptions.ConditionalCheckFailedException as refused:
            response: Any = refused.response
            return _decode(response["Item"])
        return None

    def put_if(self, new: Item, attribute: str, value: str) -> bool:
        """Replace the item if it exists and its attribute has this value."""
        return self._conditionally(self._client.put_item, attribute, "=", value, Item=self._written(new))

    def delete_if(self, key: Key, attribute: str, value: str) -> bool:
        return self._conditionally(self._client.delete_item, attribute, "=", value, Key=_encode(key._asdict()))

    def write_all(self, *, put: Iterable[Item] = (), delete: Iterable[Key] = ()) -> None:
        requests: list[Any] = [{"PutRequest": {"Item": self._written(new)}} for new in put]
        requests += [{"DeleteRequest": {"Key": _encode(key._asdict())}} for key in delete]
        for start in range(0, len(requests), 25):
            pending: Any = {self._name: requests[start : start + 25]}
            for _ in _attempts():
                if not (pending := self._client.batch_write_item(RequestItems=pending).get("UnprocessedItems")):
                    break

    def add(self, key: Key, amount: int, expires_at: Instant) -> int | None:
        """Add to a counter, at most once, and return its new total. None if nobody can tell whether it was added."""
        try:
            answer = self._client.update_item(
                TableName=self._name,
                Key=self._written(key._asdict()),
                UpdateExpression="ADD #total :amount SET #ttl = :ttl, #format = :format",
                ExpressionAttributeNames={"#total": "total", "#ttl": "ttl", "#format": "format"},
                ExpressionAttributeValues=_encode({":amount": amount, ":ttl": seconds(expires_at), ":format": FORMAT}),
                ReturnValues="ALL_NEW",
            )
        except (BotoCoreError, ClientError) as error:
            if isinstance(error, ClientError) and error.response["ResponseMetadata"]["HTTPStatusCode"] < 500:
                raise
            logs.report("A count may be lost", error)
            return None
        return int(answer["Attributes"]["total"]["N"])

    def set_expiry(self, key: Key, expires_at: Instant) -> None:
        """Never recreates a missing item."""
        try:
            self._client.update_item(
                TableName=self._name,
                Key=_encode(key._asdict()),
                UpdateExpression="SET #ttl = :ttl",
                ConditionExpression="attribute_exists(pk)",
                ExpressionAttributeNames={"#ttl": "ttl"},
                ExpressionAttributeValues=_encode({":ttl": seconds(expires_at)}),
            )
        except self._client.exceptions.ConditionalCheckFailedException:
            return

    def due(self, shard: int, now: Instant) -> Iterator[Item]:
        """Each with its key and `ttl`."""
        return self._pages(
            IndexName="due",
            KeyConditionExpression="due = :shard AND #ttl <= :now",
            ExpressionAttributeNames={"#ttl": "ttl"},
            ExpressionAttributeValues=_encode({":shard": shard, ":now": now // SECOND}),
        )

    def delete_if_due(self, key: Key, now: Instant) -> bool:
        """Conditional, because the due index lags behind the table."""
        return self._conditionally(self._client.delete_item, "ttl", "<=", now // SECOND, Key=_encode(key._asdict()))

    def _read(self, stored: Iterable[Mapping[str, Any]]) -> list[Item]:
        items = list(map(_decode, stored))
        self.capacity.note_read(items)
        return items

    def _written(self, new: Item) -> dict[str, Any]:
        self.capacity.note_write(new)
        return _encode(new)

    def _conditionally(self, write: Any, attribute: str, comparison: str, value: str | int, **request: Any) -> bool:
        try:
            write(
                TableName=self._name,
                ConditionExpression=f"#attribute {comparison} :value",
                ExpressionAttributeNames={"#attribute": attribute},
                ExpressionAttributeValues=_encode({":value": value}),
                **request,
            )
        except self._client.exceptions.ConditionalCheckFailedException:
            return False
        return True

    def _pages(self, **request: Any) -> Iterator[Item]:
        while True:
            answer = self._client.query(TableName=self._name, **request)
            yield from self._read(answer["Items"])
            if "LastEvaluatedKey" not in answer:
                return
            request["ExclusiveStartKey"] = answer["LastEvaluatedKey"]


def _between(pk: str, first: str, last: str) -> dict[str, Any]:
    return {
        "KeyConditionExpression": "pk = :pk AND sk BETWEEN :first AND :last",
        "ExpressionAttributeValues": _encode({":pk": pk, ":first": first, ":last": last}),
        "ConsistentRead": True,
    }


def _not_if_it_may_have_landed(caught_exception: Exception | None, response: Any, **_: Any) -> Any:
    """Overrules botocore's retry, which would add to a counter twice. A throttled update is still retried."""
    return False if caught_exception or response[0].status_code >= 500 else None


def _attempts() -> Iterator[None]:
    """A throttled batch call succeeds and hands back what it left undone, so botocore does not retry it."""
    for attempt in range(_BATCH_ATTEMPTS):
        yield
        time.sleep(random.uniform(0, 0.01 * 2**attempt))
    raise Busy("The table is overloaded.", "Try again in a few seconds.", retry_after=5)


def _encode(plain: Mapping[str, str | int | bytes]) -> dict[str, Any]:
    return {
        name: {"S": value}
        if isinstance(value, str)
        else {"B": value}
        if isinstance(value, bytes)
        else {"N": str(value)}
        for name, value in plain.items()
    }


def _decode(stored: Mapping[str, Any]) -> Item:
    return {name: int(value) if tag == "N" else value for name, typed in stored.items() for tag, value in typed.items()}
