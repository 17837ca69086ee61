"""What `Table` and `Fifo` promise, on every engine."""

import pytest

from sojourn.errors import NewerFormat
from sojourn.storage.table import FORMAT, Key, item, key_of

KEY, OTHER = Key("p", "a"), Key("p", "b")
SOON, LATER = 4_000_000_000_000, 4_000_000_060_000


def names(items):
    return [found["sk"] for found in items]


def test_an_item_reads_back_exactly_and_a_put_replaces_all_of_it(table):
    odd = {"text": 'é"\\\n😀', "blank": "", "digits": "01", "number": -(2**62), "zero": 0, "owns": b"\x00\xff"}
    full = item(KEY, SOON, punctual=True, body=bytes(range(256)) * 1500, **odd)
    table.put(full)
    assert (table.get(KEY), table.get(OTHER)) == (full, None)
    table.put(item(KEY, LATER))
    assert (table.get(KEY), list(table.due(LATER))) == (item(KEY, LATER), [])


def test_only_the_first_claim_wins_and_the_others_are_shown_the_winner(table):
    first = item(KEY, SOON, body=b"first")
    assert [table.claim(first), table.claim(item(KEY, SOON, body=b"second")), table.get(KEY)] == [None, first, first]


def test_a_conditional_write_needs_the_item_and_the_value(table):
    new = item(KEY, SOON, status="done")
    assert (table.put_if(new, "status", "open"), table.delete_if(KEY, "status", "open")) == (False, False)
    table.put(item(KEY, SOON, status="open"))
    assert [table.put_if(new, name, "open") for name in ("absent", "status", "status")] == [False, True, False]
    assert [table.delete_if(KEY, "status", value) for value in ("open", "done")] == [False, True]
    assert table.get(KEY) is None


def test_batches_are_whole_at_any_size_and_skip_what_is_missing(table):
    keys = [Key(f"p{n % 3}", f"{n:03}") for n in range(130)]
    table.write_all(put=(item(key, SOON) for key in keys))
    table.write_all(put=[item(KEY, SOON)], delete=[*keys[:30], OTHER])
    table.write_all()
    assert sorted(map(key_of, table.get_all([*keys, KEY, OTHER]))) == sorted([*keys[30:], KEY])
    assert list(table.get_all([])) == []


def test_a_query_keeps_to_its_partition_and_bounds_in_the_order_of_utf8(table):
    in_order = ["A", "a", "a#10", "a#9", "a~", "b", "é"]
    table.write_all(put=[item(Key(pk, sk), SOON, body=b"x", owns=b"y") for pk in ("p", "p2") for sk in in_order])
    for page in (1, 2, 1000):
        assert names(table.query("p", "a", "b", page=page)) == in_order[1:-1]
    assert names(table.query("p", "A", "é")) == in_order
    assert list(table.query("p", "b", "b", only=["owns", "session"])) == [{"pk": "p", "sk": "b", "owns": b"y"}]
    assert [names(table.newest("p", "a", "a~", most)) for most in (2, 9)] == [["a~", "a#9"], in_order[4:0:-1]]
    assert (list(table.query("none", "a", "b")), table.newest("none", "a", "b", 2)) == ([], [])


def test_a_query_is_whole_beyond_a_megabyte(table):
    table.write_all(put=[item(Key("p", f"{n:03}"), SOON, body=bytes(12_000)) for n in range(105)])
    assert names(table.query("p", "0", "9")) == [f"{n:03}" for n in range(105)]


def test_a_counter_starts_at_zero_and_gets_an_expiry(table):
    assert [table.add(KEY, amount, SOON) for amount in (2, 3)] == [2, 5]
    assert table.get(KEY) == item(KEY, SOON, total=5)


def test_only_punctual_items_come_due_and_none_early(table):
    table.write_all(put=[item(KEY, SOON, punctual=True), item(OTHER, SOON)])
    assert (list(table.due(SOON - 1)), table.delete_if_due(KEY, SOON - 1)) == ([], False)
    assert [(key_of(found), found["ttl"]) for found in table.due(SOON)] == [(KEY, SOON // 1000)]
    table.set_expiry(KEY, LATER)
    assert [table.delete_if_due(KEY, now) for now in (SOON, LATER, LATER)] == [False, True, False]
    table.set_expiry(KEY, LATER)
    assert table.get(KEY) is None


def test_no_read_hands_out_an_item_of_a_newer_format(table):
    table.put(item(KEY, SOON) | {"format": FORMAT + 1})
    reads = [
        lambda: table.get(KEY),
        lambda: list(table.get_all([KEY])),
        lambda: list(table.query("p", "a", "b")),
        lambda: table.newest("p", "a", "b", 2),
        lambda: table.claim(item(KEY, SOON)),
    ]
    for read in reads:
        with pytest.raises(NewerFormat):
            read()


def test_units_are_counted_alike(table):
    table.put(item(KEY, SOON, body=bytes(5000)))
    table.get(KEY), table.get(OTHER)
    assert table.capacity.take() == (3, 5)


def test_a_group_is_delivered_in_order_one_at_a_time_and_holds_up_no_other(engine_parts):
    _, fifo, mailbox = engine_parts
    for body in ("a1", "a2", "a2", "b1"):
        fifo.send(body, group=body[0], once=body)
    received = {record["body"]: record for _ in range(3) for record in mailbox.receive()}
    assert sorted(received) == ["a1", "b1"]

    fifo.hide(received["a1"]["receiptHandle"], 0)
    [again] = mailbox.receive()
    assert (again["body"], again["attributes"]["ApproximateReceiveCount"]) == ("a1", "2")
    mailbox.delete(again["receiptHandle"])
    [second] = mailbox.receive()
    mailbox.delete(second["receiptHandle"])
    assert (second["body"], mailbox.receive()) == ("a2", [])
