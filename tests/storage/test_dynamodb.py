"""Batches that DynamoDB leaves partly undone, which no emulator does."""

import threading
from unittest import mock

import pytest

from sojourn.errors import Busy
from sojourn.storage.dynamodb import DynamoTable
from sojourn.storage.table import Key, key_of

KEYS = [Key("p", str(n)) for n in range(25)]


def table_that_does(per_call):
    def get(RequestItems):  # noqa: N803
        keys = RequestItems["t"]["Keys"]
        left = {"t": {"Keys": keys[per_call:]}} if keys[per_call:] else {}
        return {"Responses": {"t": keys[:per_call]}, "UnprocessedKeys": left}

    def write(RequestItems):  # noqa: N803
        written.extend(RequestItems["t"][:per_call])
        return {"UnprocessedItems": {"t": left} if (left := RequestItems["t"][per_call:]) else {}}

    written = []
    return DynamoTable(mock.Mock(batch_get_item=get, batch_write_item=write), "t"), written


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("sojourn.storage.dynamodb._back_off", lambda _: None)


def test_a_batch_that_makes_progress_is_finished_however_many_calls_it_takes():
    table, written = table_that_does(1)
    assert list(map(key_of, table.get_all(KEYS))) == KEYS
    table.write_all(delete=KEYS)
    assert len(written) == len(KEYS)


def test_many_batches_are_written_beside_each_other_and_each_item_once():
    def write(RequestItems):  # noqa: N803
        together.wait()
        written.extend(request["DeleteRequest"]["Key"]["sk"]["S"] for request in RequestItems["t"])
        return {}

    together, written = threading.Barrier(4, timeout=20), []
    DynamoTable(mock.Mock(batch_write_item=write), "t").write_all(delete=[Key("p", str(n)) for n in range(190)])
    assert sorted(map(int, written)) == list(range(190))


@pytest.mark.parametrize("times", [1, 5])
def test_a_batch_that_makes_none_ends_in_busy(times):
    table, _ = table_that_does(0)
    with pytest.raises(Busy):
        list(table.get_all(KEYS))
    with pytest.raises(Busy):
        table.write_all(delete=KEYS * times)
