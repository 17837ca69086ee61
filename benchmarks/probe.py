"""Adds latency to every DynamoDB request of this process, and works out what AWS would bill for it."""

import base64
import json
import time
from collections.abc import Iterable
from typing import Any

from botocore.httpsession import URLLib3Session

Item = dict[str, Any]

_indexed: set[str] = set()


class Probe:
    def __init__(self) -> None:
        self.delay = 0.0
        self._seen: list[tuple[str, bytes, bytes]] = []
        send = URLLib3Session.send

        def probed(session: URLLib3Session, request: Any) -> Any:
            target = request.headers.get("X-Amz-Target", b"").decode()
            if not target.startswith("DynamoDB_"):
                return send(session, request)
            if self.delay:
                time.sleep(self.delay)
            response = send(session, request)
            self._seen.append((target.partition(".")[2], request.body, response.content))
            return response

        URLLib3Session.send = probed

    def take(self) -> dict[str, float]:
        """Requests and units since the last time. The parsing happens here, outside what is timed."""
        seen, self._seen = self._seen, []
        units = [_units(operation, json.loads(request), json.loads(response)) for operation, request, response in seen]
        return {"requests": len(seen), "reads": sum(r for r, _ in units), "writes": sum(w for _, w in units)}


def _units(operation: str, request: Item, response: Item) -> tuple[float, float]:
    if operation == "GetItem":
        return _reads([response.get("Item", {})], request), 0
    if operation == "Query":
        return _reads(response.get("Items", []), request), 0
    if operation == "BatchGetItem":
        [(table, asked)] = request["RequestItems"].items()
        found = response["Responses"].get(table, [])
        absent = [{}] * (len(asked["Keys"]) - len(found))  # Billed like the smallest item.
        return sum(_reads([item], asked) for item in found + absent), 0
    if operation == "BatchWriteItem":
        requests = [one for batch in request["RequestItems"].values() for one in batch]
        return 0, sum(_writes(one.get("PutRequest", {}).get("Item", {})) for one in requests)
    if operation in ("PutItem", "UpdateItem", "DeleteItem"):
        return 0, _writes(request.get("Item") or response.get("Attributes", {}))
    raise ValueError(f"no rule for the price of {operation}")


def _reads(items: Iterable[Item], request: Item) -> float:
    return max(1, -(-sum(map(_size, items)) // 4096)) * (1 if request.get("ConsistentRead") else 0.5)


def _writes(item: Item) -> int:
    """Entering Sojourn's index takes a write of its own, and so does leaving it."""
    key = json.dumps([item.get("pk"), item.get("sk")])
    touches_index = "due" in item or key in _indexed
    (_indexed.add if "due" in item else _indexed.discard)(key)
    return max(1, -(-_size(item) // 1024)) + touches_index


def _size(item: Item) -> int:
    return sum(len(name) + _value_size(value) for name, value in item.items())


def _value_size(typed: Item) -> int:
    [(kind, value)] = typed.items()
    if kind == "M":
        return 3 + _size(value) + len(value)
    if kind == "L":
        return 3 + sum(1 + _value_size(element) for element in value)
    if kind == "N":
        return 1 + (len(value) + 1) // 2
    return len(base64.b64decode(value)) if kind == "B" else len(value.encode()) if kind == "S" else 1
