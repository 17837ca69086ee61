"""`make cost`: what each kind of use takes from AWS, from its first request until nothing of it is left."""

from collections import Counter
from contextlib import contextmanager
from unittest import mock

from botocore.client import BaseClient

from sojourn.storage.capacity import Capacity
from sojourn.storage.dynamodb import _decode
from sojourn_local.functions import Function
from tests.support.app import DAY, HOUR, MINUTE
from tests.support.standalone import app_and_model

TIMES = 50
DOLLARS_PER_MILLION = {
    "requests": 1.0,
    "invocations": 0.2,
    "writes": 0.625,
    "reads": 0.125,
    "SQS": 0.5,
    "KiB out": 0.086,
}


@contextmanager
def measuring(app):
    used, resources = Counter(), app.stack.resources
    invoke, send, note_read = Function.__call__, BaseClient._make_api_call, Capacity.note_read

    def invoking(function, event):
        result = invoke(function, event)
        used["invocations"] += function.name != "Sweeper"  # That runs each minute, whatever happens.
        used["SQS"] += 4 * (function.name == "AgentWorker")  # Send, receive, lease and delete.
        if "body" in result:
            used.update({"requests": 1, "KiB out": len(result["body"]) / 1024})
        return result

    def stored(key):
        request = {"TableName": resources.table, "Key": {name: key[name] for name in ("pk", "sk")}}
        return send(resources.dynamodb, "GetItem", request).get("Item", {})

    def sending(client, operation, request):
        """A write is billed for the larger of the item before and after, and once more if it is in the index."""
        keys = _written_by(operation, request)
        before = list(map(stored, keys))
        try:
            return send(client, operation, request)
        finally:
            for versions in zip(before, map(stored, keys), strict=True):
                used["writes"] += max(map(_write_units, versions)) + sum("due" in item for item in versions)

    def reading(_, items):
        note_read(capacity := Capacity(), items)
        used["reads"] += capacity.take().read_units

    with (
        mock.patch.object(Function, "__call__", invoking),
        mock.patch.object(BaseClient, "_make_api_call", sending),
        mock.patch.object(Capacity, "note_read", reading),
    ):
        yield used


def _written_by(operation, request):
    if operation == "BatchWriteItem":
        [requests] = request["RequestItems"].values()
        return [item for one in requests for part in one.values() for item in part.values()]
    return [request.get("Item") or request["Key"]] if operation in ("PutItem", "UpdateItem", "DeleteItem") else []


def _write_units(item):
    (capacity := Capacity()).note_write(_decode(item))
    return capacity.take().write_units


def whole_life(app, use, times):
    with measuring(app) as used:
        use(times)
        run_out(app)
    return used


def run_out(app):
    for pause in (16 * MINUTE, 2 * HOUR, DAY):
        app.wait(pause)
        app.sweep()
    assert app.session_items() == []


def main(app, model):
    def calls(times, *, cold=False):
        shop = app.shop()
        for order_id in [orders[0], *orders[:times]]:
            if cold:
                app.cold_start()
            assert not shop.mcp_call("get_order", {"order_id": order_id})["isError"]

    def writes(times):
        sandbox = app.sandbox({"notes": [{"id": n, "text": f"note {n} " * 20} for n in range(100)]})
        for n in range(times + 1):
            sandbox.mcp_call("update_record", {"collection": "notes", "id": n, "changes": {"done": True}})

    def turns(times):
        for n in range(times + 1):
            app.say(f"Message {n}. " + "A few words more. " * 10)

    app.install({"main": model.choice()})
    orders = list(app.shop().records("orders"))
    run_out(app)
    rows = {"a `shop` sandbox with one call": whole_life(app, calls, 0)}
    uses = {
        "a call that reads, on an instance that has the sandbox cached": calls,
        "the same on one that has never seen it": lambda times: calls(times, cold=True),
        "a call that changes a record, cached": writes,
        "a chat turn, with one request for its reply": turns,
    }
    for name, use in uses.items():
        more, base = whole_life(app, use, TIMES), whole_life(app, use, 0)
        rows[name] = {unit: (more[unit] - base[unit]) / TIMES for unit in DOLLARS_PER_MILLION}

    print("| one of |", " | ".join(DOLLARS_PER_MILLION), "| US$ per million |")
    print("|---" * (len(DOLLARS_PER_MILLION) + 2) + "|")
    for name, used in rows.items():
        dollars = sum(used[unit] * price for unit, price in DOLLARS_PER_MILLION.items())
        print(
            f"| {name} |", " | ".join(f"{round(used[unit], 1):g}" for unit in DOLLARS_PER_MILLION), f"| {dollars:.2f} |"
        )


with app_and_model() as fixtures:
    main(*fixtures)
