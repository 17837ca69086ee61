"""DynamoDB in memory, behind botocore's interface. It knows the expressions of `storage/dynamodb.py` and no others."""

from collections import defaultdict
from types import SimpleNamespace

from botocore.exceptions import ClientError

from sojourn.clock import SECOND

LAG = SECOND
"""How far the index, and a read that is not consistent, are behind."""


class ConditionFailed(ClientError):
    def __init__(self, item):
        super().__init__({"Error": {"Code": "ConditionalCheckFailedException"}, "Item": item}, "Simulated")


def key_of(item):
    return item["pk"]["S"], item["sk"]["S"]


def ttl_of(item):
    return int(item["ttl"]["N"])


class DynamoDB:
    """The service. Each operation is atomic; `watchers` hear of every write as `(key, old, new)`."""

    def __init__(self, scheduler, network):
        self._scheduler, self._network = scheduler, network
        self.items = {}
        self.watchers = []
        self._versions = defaultdict(lambda: defaultdict(list))

    def write(self, key, new):
        old = self.items.pop(key, None)
        if new:
            self.items[key] = new
        self._versions[key[0]][key[1]].append((self._scheduler.now, new))
        for watch in self.watchers:
            watch(key, old, new)

    def get_item(self, Key, ConsistentRead=False):
        found = self._read(key_of(Key), ConsistentRead)
        return {"Item": found} if found else {}

    def put_item(self, Item, **condition):
        self._check(key_of(Item), **condition)
        self.write(key_of(Item), Item)

    def delete_item(self, Key, **condition):
        self._check(key_of(Key), **condition)
        self.write(key_of(Key), None)

    def update_item(self, Key, UpdateExpression, ReturnValues=None, **condition):
        self._check(key_of(Key), **condition)
        new, values = dict(self.items.get(key_of(Key), Key)), condition["ExpressionAttributeValues"]
        addition, _, assignments = UpdateExpression.partition("SET ")
        if addition:
            assert addition == "ADD #total :amount "
            new["total"] = {"N": str(int(new.get("total", {"N": 0})["N"]) + int(values[":amount"]["N"]))}
        for assignment in assignments.split(", "):
            name, value = assignment.split(" = ")
            new[condition["ExpressionAttributeNames"][name]] = values[value]
        self.write(key_of(Key), new)
        return {"Attributes": new}

    def batch_get_item(self, RequestItems):
        [(table, request)] = RequestItems.items()
        done, left = self._split(request["Keys"])
        found = [self._read(key_of(key), request.get("ConsistentRead")) for key in done]
        unprocessed = {table: {**request, "Keys": left}} if left else {}
        return {"Responses": {table: list(filter(None, found))}, "UnprocessedKeys": unprocessed}

    def batch_write_item(self, RequestItems):
        [(table, requests)] = RequestItems.items()
        done, left = self._split(requests)
        for request in done:
            new = request.get("PutRequest", {}).get("Item")
            self.write(key_of(new or request["DeleteRequest"]["Key"]), new)
        return {"UnprocessedItems": {table: left} if left else {}}

    def query(self, KeyConditionExpression, ExpressionAttributeValues, IndexName=None, **request):
        values = ExpressionAttributeValues
        if IndexName:
            assert KeyConditionExpression == "due = :shard AND #ttl <= :now"
            due = (item for item in self.items.values() if item.get("due") == values[":shard"])
            lagging = filter(None, (self._read(key_of(item), consistent=False) for item in due))
            return {"Items": [item for item in lagging if ttl_of(item) <= int(values[":now"]["N"])]}

        assert KeyConditionExpression == "pk = :pk AND sk BETWEEN :first AND :last"
        pk, forward, after = values[":pk"]["S"], request.get("ScanIndexForward", True), request.get("ExclusiveStartKey")
        names = sorted(sk for sk in self._versions[pk] if values[":first"]["S"] <= sk <= values[":last"]["S"])
        names = names if forward else names[::-1]
        if after:
            names = names[names.index(after["sk"]["S"]) + 1 :]
        found = list(filter(None, (self._read((pk, sk), request["ConsistentRead"]) for sk in names)))
        page = found[: 1 if self._network.strikes("short page") else request["Limit"]]
        return {"Items": page} | ({"LastEvaluatedKey": page[-1]} if len(page) < len(found) else {})

    def _read(self, key, consistent):
        if consistent:
            return self.items.get(key)
        versions = reversed(self._versions[key[0]].get(key[1], ()))
        return next((item for at, item in versions if at <= self._scheduler.now - LAG), None)

    def _split(self, requests):
        """A batch may leave any of its requests undone, as long as it does one."""
        if len(requests) > 1 and self._network.strikes("partial batch"):
            return requests[1::2], requests[::2]
        return requests, []

    def _check(self, key, ConditionExpression=None, ExpressionAttributeNames=None, **request):
        old = self.items.get(key)
        match ConditionExpression and ConditionExpression.split():
            case None:
                holds = True
            case ["attribute_not_exists(pk)"]:
                holds = old is None
            case ["attribute_exists(pk)"]:
                holds = old is not None
            case [name, "=" | "<=" as comparison, value]:
                stored = (old or {}).get(ExpressionAttributeNames[name])
                wanted = request["ExpressionAttributeValues"][value]
                holds = stored == wanted if comparison == "=" else stored and int(stored["N"]) <= int(wanted["N"])
            case _:
                raise NotImplementedError(ConditionExpression)
        if not holds:
            raise ConditionFailed(old if request.get("ReturnValuesOnConditionCheckFailure") else None)


class Client:
    """botocore's client for a service in memory."""

    exceptions = SimpleNamespace(ConditionalCheckFailedException=ConditionFailed)

    def __init__(self, service, network):
        self._service, self._network = service, network
        self._listeners = {}
        self.meta = SimpleNamespace(events=SimpleNamespace(register_first=self._listeners.__setitem__))

    def __getattr__(self, operation):
        perform = getattr(self._service, operation)
        event = f"needs-retry.dynamodb.{operation.title().replace('_', '')}"

        def call(TableName=None, **request):
            return self._network.send(lambda: perform(**request), self._listeners.get(event, lambda **_: None))

        setattr(self, operation, call)
        return call
