import gzip
import json
from random import Random

import pytest

from sojourn import timeouts
from tests.support.app import HOUR, INSTANT, MINUTE, NOTES, refusal


def test_the_call_limit_refuses_calls_but_never_ends_the_sandbox(app):
    app.configure(max_calls=2)
    sandbox = app.sandbox()
    sandbox.call(), sandbox.call()
    before = sandbox.get()
    app.wait(MINUTE)
    response = sandbox.try_call("delete_record", collection="notes", id=1)
    assert refusal(response) == (409, "call_limit")
    assert "2 tool calls" in response.json["detail"]
    assert sandbox.get() == before
    assert before["state"] == "active"
    sandbox.reset()
    assert refusal(sandbox.try_call()) == (409, "call_limit")


def test_the_reset_limit(app):
    app.configure(max_resets=1)
    sandbox = app.sandbox()
    sandbox.reset()
    assert refusal(sandbox.request("POST", "/reset")) == (409, "reset_limit")
    assert sandbox.get()["run"] == 2


def test_a_call_past_the_record_limit_is_traced_and_writes_nothing(app):
    app.configure(max_records=3)
    sandbox = app.sandbox()
    sandbox.call("create_record", collection="notes", record={})
    assert refusal(sandbox.try_call("create_record", collection="notes", record={})) == (409, "data_limit")
    assert (len(sandbox.records()), sandbox.get()["calls"]) == (3, 2)
    assert (sandbox.trace()[-1]["error"]["code"], sandbox.trace()[-1]["changes"]) == ("data_limit", [])
    sandbox.call("delete_record", collection="notes", id=1)
    sandbox.call("create_record", collection="notes", record={})


def test_the_byte_limit_holds_to_the_byte(app):
    app.configure(max_data_bytes=len('{"id":1,"t":"é"}'.encode()) + 1)
    sandbox = app.sandbox({"notes": [{"id": 1, "t": "é"}]})
    sandbox.call("update_record", collection="notes", id=1, changes={"t": "éa"})
    assert refusal(sandbox.try_call("update_record", collection="notes", id=1, changes={"t": "éab"})) == (
        409,
        "data_limit",
    )
    assert sandbox.records()[1]["t"] == "éa"


def test_a_tool_with_several_writes_applies_none_of_them_at_the_data_limit(app):
    app.configure(max_records=800)
    shop = app.shop()
    before = shop.data()
    product = next(p for p in before["products"].values() if p["stock"] and not p["discontinued"])
    items = [{"product_id": product["product_id"], "quantity": 1}]
    assert refusal(shop.try_call("place_order", customer_id=min(before["customers"]), items=items)) == (
        409,
        "data_limit",
    )
    assert shop.data() == before


@pytest.mark.parametrize("setting", [{"max_records": 1}, {"max_data_bytes": 40}])
def test_starting_data_past_a_cap_is_refused_whole(app, setting):
    app.configure(**setting)
    assert refusal(app.create({"data": NOTES})) == (409, "data_limit")
    assert app.session_items() == []


def test_the_trace_limit(app):
    app.configure(max_trace_bytes=400)
    sandbox = app.sandbox()
    big = {"text": "x" * 200}
    assert refusal(sandbox.try_call("create_record", collection="notes", record=big)) == (409, "trace_limit")
    assert (sandbox.get()["calls"], len(sandbox.records())) == (0, 2)


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


@pytest.mark.parametrize("value", ["x" * 70_000, "x" * 200_000, nested(70)], ids=["record", "arguments", "nesting"])
def test_what_is_too_large_is_refused_not_cut(app, value):
    sandbox = app.sandbox()
    assert refusal(sandbox.try_call("create_record", collection="notes", record={"v": value})) == (413, "too_large")
    assert sandbox.get()["calls"] == 0
    assert refusal(app.create({"data": {"notes": [{"v": value}]}})) == (413, "too_large")


def test_oversized_deep_and_overcompressed_bodies_are_refused(app):
    bomb = gzip.compress(b" " * 17 * 2**20)
    assert refusal(app.create(bomb, content_type="application/gzip")) == (413, "too_large")
    assert refusal(app.create("[" * 200_000)) == (413, "too_large")
    assert refusal(app.create(" " * 7 * 2**20)) == (413, "too_large")


def test_new_sandboxes_per_address(app):
    app.configure(sandboxes_per_hour=2)
    assert refusal(app.create({"data": 5})) == (400, "invalid_request")
    app.sandbox(), app.sandbox()
    app.cold_start()
    app.go_to(HOUR - 10)
    response = app.create({"data": NOTES}, headers={"x-forwarded-for": "198.51.100.7"})
    assert refusal(response) == (429, "rate_limit")
    assert (response.headers["retry-after"], "2 new sandboxes" in response.json["detail"]) == ("10", True)
    assert app.create({"data": NOTES}, address="192.0.2.2").status_code == 201
    app.go_to(HOUR - INSTANT)
    assert app.create({"data": NOTES}).status_code == 429
    app.go_to(HOUR)
    assert app.create({"data": NOTES}).status_code == 201


def test_an_ipv6_network_counts_as_one_address(app):
    app.configure(sandboxes_per_hour=1)
    addresses = ["2001:db8:0:1::1", "2001:db8:0:1:ffff::2", "2001:db8:0:2::1"]
    assert [app.create({"data": NOTES}, address=address).status_code for address in addresses] == [201, 429, 201]


def test_calls_per_address_count_across_sandboxes_and_instances(app):
    app.configure(calls_per_minute=4)
    first, second = app.sandbox(), app.sandbox()
    first.call(), second.call(), first.call()
    app.cold_start()
    second.call()
    app.go_to(MINUTE - INSTANT)
    assert refusal(first.try_call()) == (429, "rate_limit")
    assert second.mcp_call()["content"][0]["text"].startswith("rate_limit: ")
    assert first.get()["calls"] == 2
    assert first.request("POST", "/tools/list_collections", address="192.0.2.2").status_code == 200
    app.go_to(MINUTE)
    first.call()


def test_batched_counting_refuses_nobody_below_the_limit(app):
    app.configure(calls_per_minute=120)
    sandbox = app.sandbox()
    assert [sandbox.try_call().status_code for _ in range(122)] == [200] * 120 + [429] * 2


def test_reads_have_a_limit_of_their_own(app):
    app.configure(calls_per_minute=3)
    sandbox = app.sandbox()
    assert [sandbox.request("GET").status_code for _ in range(3)] == [200, 200, 429]
    sandbox.call()


def test_the_daily_total_holds_for_all_addresses_and_lifts_at_midnight(app):
    sandbox = app.sandbox()
    app.configure(daily_units=2, sandbox_idle_seconds=86400)
    sandbox.call()
    response = app.create({"data": NOTES}, address="192.0.2.2")
    assert (refusal(response), response.headers["retry-after"]) == ((429, "budget_limit"), str(12 * HOUR))
    app.go_to(12 * HOUR - INSTANT)
    assert app.create({"data": NOTES}).status_code == 429
    app.go_to(12 * HOUR)
    assert app.create({"data": NOTES}).status_code == 201


def test_a_deploy_does_not_change_the_terms_of_a_running_sandbox(app):
    sandbox = app.sandbox()
    app.configure(max_calls=1, sandbox_idle_seconds=1)
    sandbox.call()
    app.wait(MINUTE)
    sandbox.call()
    assert sandbox.get()["limits"]["max_calls"] == 500


def test_one_address_cannot_use_up_the_daily_total(app):
    app.configure(daily_units=20_000)
    for _ in range(33):
        app.request("POST", "/nothing", " " * 4 * 2**20)
    assert "Your address" in app.create().json["detail"]
    assert app.create(address="192.0.2.2").status_code == 201


def test_the_daily_total_counts_what_a_small_request_makes_the_table_do(app):
    def units():
        return max((int(item["total"]["N"]) for item in app.items() if "total" in item), default=0)

    app.configure(daily_units=10_000, calls_per_minute=0, sandboxes_per_hour=0)
    sandbox = app.sandbox({"notes": [{"id": 1, "text": Random(1).randbytes(25_000).hex()}]})
    before = units()
    for _ in range(10):
        sandbox.call("delete_record", collection="notes", id=1), sandbox.reset()
    assert units() - before > 10 * 25  # Each trace entry holds the record, which no answer does.


def test_a_call_that_has_landed_is_not_failed_by_its_metering(app):
    def throttle(**_):
        raise RuntimeError

    sandbox = app.sandbox()
    app.configure(calls_per_minute=0, daily_units=4000)
    with app.on_aws("before-call.dynamodb.UpdateItem", throttle):
        sandbox.call("create_record", collection="notes", record={"text": "x" * 60_000})


def test_ids_that_live_outside_their_records_count_as_data(app):
    app.configure(max_data_bytes=100)
    assert refusal(app.create({"data": {"notes": {"k" * 99: {}}}})) == (409, "data_limit")


def test_a_search_that_runs_out_of_time_is_refused(app, monkeypatch):
    sandbox = app.sandbox()
    monkeypatch.setattr(timeouts, "SECONDS", 0)
    assert refusal(sandbox.try_call("search_records", collection="notes", where={"id": 1})) == (413, "too_large")
