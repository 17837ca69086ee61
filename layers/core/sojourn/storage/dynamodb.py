"""The table, in DynamoDB: plain items in and out, and whole batches and pages."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from botocore.exceptions import ClientError

from sojourn import aws, logs
from sojourn.clock import SECOND, Instant, seconds
from sojourn.errors import Busy, StorageError
from sojourn.storage.capacity import Capacity
from sojourn.storage.table import DUE_SHARDS, FORMAT, Item, Key, readable
from sojourn.timeouts import all_at_once

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient

_FRUITLESS_ATTEMPTS = 10
_BATCHES_AT_ONCE = 4  # They mostly go to one partition, which takes 1,000 write units a second.


class DynamoTable:
    def __init__(self, client: "DynamoDBClient", name: str) -> None:
        self._client = client
        self._name = name
        self.capacity = Capacity()
        client.meta.events.register_first("needs-retry.dynamodb.UpdateItem", _not_if_it_may_have_landed)

    def get(self, key: Key) -> Item | None:
        found = self._ask(self._client.get_item, Key=_encode(key._asdict()), ConsistentRead=True)
        return next(iter(self._read([found["Item"]] if "Item" in found else [])), None)

    def get_all(self, keys: Sequence[Key]) -> Iterator[Item]:
        for start in range(0, len(keys), 100):
            pending: Any = [_encode(key._asdict()) for key in keys[start : start + 100]]
            for _ in _until_empty(pending):
                with aws.as_storage_error():
                    answer = self._client.batch_get_item(
                        RequestItems={self._name: {"Keys": pending[:], "ConsistentRead": True}}
                    )
                left: Any = answer.get("UnprocessedKeys")
                pending[:] = left[self._name]["Keys"] if left else []
                for found in answer["Responses"].get(self._name, []):
                    yield from self._read([found])

    def query(self, pk: str, first: str, last: str, *, page: int = 1000, only: Sequence[str] = ()) -> Iterator[Item]:
        request = _between(pk, first, last)
        if only:
            names = {f"#{name}": name for name in ("pk", "sk", *only)}
            request |= {"ProjectionExpression": ", ".join(names), "ExpressionAttributeNames": names}
        return self._pages(**request, Limit=page)

    def newest(self, pk: str, first: str, last: str, most: int) -> list[Item]:
        """From one answer: between pages, cleanup could empty a log."""
        for attempt in range(_FRUITLESS_ATTEMPTS):
            answer = self._ask(self._client.query, **_between(pk, first, last), ScanIndexForward=False, Limit=most)
            if len(answer["Items"]) >= 2 or "LastEvaluatedKey" not in answer:
                return self._read(answer["Items"])
            _back_off(attempt)
        raise _overloaded()

    def put(self, new: Item) -> None:
        self._ask(self._client.put_item, Item=self._written(new))

    def claim(self, new: Item) -> Item | None:
        refusal = self._refusal_of(
            self._client.put_item,
            Item=self._written(new),
            ConditionExpression="attribute_not_exists(pk)",
            ReturnValuesOnConditionCheckFailure="ALL_OLD",
        )
        return readable(_decode(refusal["Item"])) if refusal else None

    def put_if(self, new: Item, attribute: str, value: str) -> bool:
        return not self._refusal_of(self._client.put_item, Item=self._written(new), **_where(attribute, "=", value))

    def delete_if(self, key: Key, attribute: str, value: str) -> bool:
        return self._delete(key, _where(attribute, "=", value))

    def write_all(self, *, put: Iterable[Item] = (), delete: Iterable[Key] = ()) -> None:
        requests: list[Any] = [{"PutRequest": {"Item": self._written(new)}} for new in put]
        requests += [{"DeleteRequest": {"Key": _encode(key._asdict())}} for key in delete]
        batches = [requests[start : start + 25] for start in range(0, len(requests), 25)]
        if len(batches) < 2:
            self._write_each(batches)
            return
        shares = [batches[first::_BATCHES_AT_ONCE] for first in range(min(len(batches), _BATCHES_AT_ONCE))]
        for outcome in all_at_once([partial(self._write_each, share) for share in shares]):
            outcome.result()

    def add(self, key: Key, amount: int, expires_at: Instant) -> int | None:
        try:
            answer = self._ask(
                self._client.update_item,
                Key=self._written(key._asdict()),
                UpdateExpression="ADD #total :amount SET #ttl = :ttl, #format = :format",
                ExpressionAttributeNames={"#total": "total", "#ttl": "ttl", "#format": "format"},
                ExpressionAttributeValues=_encode({":amount": amount, ":ttl": seconds(expires_at), ":format": FORMAT}),
                ReturnValues="ALL_NEW",
            )
        except StorageError as error:
            if _was_refused(error):
                raise
            logs.report("A count may be lost", error)
            return None
        return int(answer["Attributes"]["total"]["N"])

    def set_expiry(self, key: Key, expires_at: Instant) -> None:
        self._refusal_of(
            self._client.update_item,
            Key=_encode(key._asdict()),
            UpdateExpression="SET #ttl = :ttl",
            ConditionExpression="attribute_exists(pk)",
            ExpressionAttributeNames={"#ttl": "ttl"},
            ExpressionAttributeValues=_encode({":ttl": seconds(expires_at)}),
        )

    def due(self, now: Instant) -> Iterator[Item]:
        for shard in range(DUE_SHARDS):
            yield from self._pages(
                IndexName="due",
                KeyConditionExpression="due = :shard AND #ttl <= :now",
                ExpressionAttributeNames={"#ttl": "ttl"},
                ExpressionAttributeValues=_encode({":shard": shard, ":now": now // SECOND}),
            )

    def delete_if_due(self, key: Key, now: Instant) -> bool:
        return self._delete(key, _where("ttl", "<=", now // SECOND))

    def _write_each(self, batches: Iterable[list[Any]]) -> None:
        for pending in batches:
            for _ in _until_empty(pending):
                with aws.as_storage_error():
                    answer = self._client.batch_write_item(RequestItems={self._name: pending[:]})
                pending[:] = answer.get("UnprocessedItems", {}).get(self._name, [])

    def _delete(self, key: Key, condition: dict[str, Any]) -> bool:
        return not self._refusal_of(self._client.delete_item, Key=_encode(key._asdict()), **condition)

    def _read(self, stored: Iterable[Mapping[str, Any]]) -> list[Item]:
        items = [readable(_decode(found)) for found in stored]
        self.capacity.note_read(items)
        return items

    def _written(self, new: Item) -> dict[str, Any]:
        self.capacity.note_write(new)
        return _encode(new)

    def _ask(self, operation: Callable[..., Any], **request: Any) -> Any:
        with aws.as_storage_error():
            return operation(TableName=self._name, **request)

    def _refusal_of(self, write: Callable[..., Any], **request: Any) -> Any:
        """Make a conditional write. None if it was done, and DynamoDB's answer if its condition did not hold."""
        with aws.as_storage_error():
            try:
                write(TableName=self._name, **request)
            except self._client.exceptions.ConditionalCheckFailedException as refused:
                return refused.response
        return None

    def _pages(self, **request: Any) -> Iterator[Item]:
        while True:
            answer = self._ask(self._client.query, **request)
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


def _where(attribute: str, comparison: str, value: str | int) -> dict[str, Any]:
    return {
        "ConditionExpression": f"#attribute {comparison} :value",
        "ExpressionAttributeNames": {"#attribute": attribute},
        "ExpressionAttributeValues": _encode({":value": value}),
    }


def _not_if_it_may_have_landed(caught_exception: Exception | None, response: Any, **_: Any) -> Any:
    """Overrules botocore's retry, which would add to a counter twice. A throttled update is still retried."""
    return False if caught_exception or response[0].status_code >= 500 else None


def _was_refused(error: StorageError) -> bool:
    cause = error.__cause__
    return isinstance(cause, ClientError) and cause.response["ResponseMetadata"]["HTTPStatusCode"] < 500


def _until_empty(pending: list[Any]) -> Iterator[None]:
    """One turn for each call of a batch, which leaves in `pending` what DynamoDB handed back undone.

    Such a call succeeds, so botocore does not retry it. Large items alone cause it, so only calls that do nothing
    count towards giving up.
    """
    fruitless = 0
    while True:
        before = len(pending)
        yield
        if not pending:
            return
        fruitless = 0 if len(pending) < before else fruitless + 1
        if fruitless == _FRUITLESS_ATTEMPTS:
            raise _overloaded()
        _back_off(fruitless)


def _back_off(attempt: int) -> None:
    time.sleep(random.uniform(0, 0.01 * 2**attempt))


def _overloaded() -> Busy:
    return Busy("The table is overloaded.", "Try again in a few seconds.", retry_after=5)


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
