"""A conversation has one shop, whoever asks the shop's agent."""

import json

import pytest

from tests.support.app import DAY, HOUR, MINUTE
from tests.support.model_server import delegate, use


@pytest.fixture
def shop(app, model):
    app.install({"main": model.choice(), "clerk": model.choice() | {"mcp_servers": [{"sandbox": "shop"}]}})

    def shop(route, tool, where=None, **arguments):
        is_delegated = route == "delegated"
        model.play(*[delegate("clerk")] * is_delegated, use(tool, **arguments), *["done"] * (1 + is_delegated))
        app.say(f"{route} go", **where or {})
        return model.seen[-1 - is_delegated].last

    return shop


def cancel_one(shop, route):
    order_id = json.loads(shop(route, "list_orders", status="pending"))["orders"][0]["order_id"]
    shop(route, "cancel_order", order_id=order_id, reason="test")
    return order_id


@pytest.mark.parametrize(("first", "second"), [("@clerk", "delegated"), ("delegated", "@clerk")])
def test_it_stays_while_any_session_that_used_it_goes_on(app, shop, first, second):
    order_id = cancel_one(shop, first)
    assert "cancelled" not in shop(second, "get_order", {"chat_ref": "other"}, order_id=order_id)
    for _ in range(3):
        assert json.loads(shop(second, "get_order", order_id=order_id))["status"] == "cancelled"
        app.wait(25 * MINUTE), app.sweep(), app.cold_start()
    assert json.loads(shop(first, "get_order", order_id=order_id))["status"] == "cancelled"
    for seconds in (2 * HOUR, DAY):
        app.wait(seconds), app.sweep()
    assert app.session_items() == []


@pytest.mark.parametrize("ending", ["/new", "/forget", "silence"])
def test_a_fresh_start_has_a_fresh_shop(app, shop, ending):
    order_id = cancel_one(shop, "@clerk")
    app.wait(HOUR) if ending == "silence" else app.say(ending)
    assert "cancelled" not in shop("delegated", "get_order", order_id=order_id)
