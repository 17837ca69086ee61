import copy
import json
import re

import pytest

from tests.support.app import Sandbox, refusal
from tests.support.outside import outside

ORDERS = {
    "orders": [
        {"id": "A", "status": "pending", "total": 5, "address": {"city": "Oslo", "zip": "1"}, "items": [{"sku": "x"}]},
        {"id": "B", "status": "shipped", "total": 9, "address": {"city": "Rome", "zip": "2"}, "items": []},
    ]
}


def tool(name, op, required=(), optional=None, collection="orders", **members):
    properties = {argument: {"type": "string"} for argument in required} | (optional or {})
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": name, "description": "Ours.", "inputSchema": schema, "op": op, "collection": collection, **members}


GET = tool("get_order", "get", ["order_id"], id="$order_id")
MOVE = tool(
    "move_order",
    "update",
    ["order_id"],
    {"city": {"type": "string"}, "zip": {"type": "string"}},
    id="$order_id",
    require={"status": "pending"},
    changes={"address": {"city": "$city", "zip": "$zip"}},
    **{"else": "Only a pending order can be changed."},
)


def test_the_callers_tools_replace_the_set_and_are_served_as_given(app):
    given = GET | {"annotations": {"readOnlyHint": True}}
    given["inputSchema"] = GET["inputSchema"] | {"title": "Kept", "$defs": {"a": {"type": "string"}}, "x-ours": 1}
    sandbox = app.sandbox(ORDERS, tools=[given])
    app.cold_start()
    served = {name: given[name] for name in ("name", "description", "inputSchema", "annotations")}
    assert sandbox.rpc("tools/list")["result"]["tools"] == [served]
    assert sandbox.call("get_order", order_id="A") == ORDERS["orders"][0]
    assert sandbox.error("get_record").startswith("unknown_tool")
    assert '"order_id" is a required property' in sandbox.error("get_order")
    assert "`order_id`: " in sandbox.error("get_order", order_id=5)


def test_update_has_its_condition_and_leaves_out_absent_arguments(app):
    sandbox = app.sandbox(ORDERS, tools=[MOVE])
    assert sandbox.call("move_order", order_id="A", city="$zip")["address"] == {"city": "$zip", "zip": "1"}
    assert sandbox.error("move_order", order_id="B", city="Oslo") == "rejected: Only a pending order can be changed."
    assert sandbox.error("move_order", order_id="C").startswith("record_not_found")
    assert sandbox.records("orders")["B"] == ORDERS["orders"][1]


def test_search_create_delete_and_returns(app):
    filters = {"status": {}, "least": {"type": "integer", "default": 0}}
    sandbox = app.sandbox(
        ORDERS,
        tools=[
            tool(
                "find",
                "search",
                optional=filters,
                where={"status": "$status", "total": {"gte": "$least"}},
                returns="id",
            ),
            tool("skus", "get", ["id"], id="$id", returns="items.sku"),
            tool("add", "create", ["note"], record={"note": "$note", "fee": "$$note", "price": "$5"}),
            tool("drop", "delete", ["id"], id="$id", returns="status", **{"else": "No such order."}),
        ],
    )
    assert (sandbox.call("find"), sandbox.call("find", least="6"), sandbox.call("find", status="pending")) == (
        ["A", "B"],
        ["B"],
        ["A"],
    )
    assert sandbox.call("find", status={"ne": "nothing"}) == [], "an argument is a value, never an operator"
    assert sandbox.mcp_call("find")["structuredContent"] == {"result": ["A", "B"]}
    assert (sandbox.call("skus", id="A"), sandbox.call("skus", id="B")) == (["x"], [])
    added = sandbox.call("add", note="hi")
    assert added == {"id": added["id"], "note": "hi", "fee": "$note", "price": "$5"}
    assert (sandbox.call("drop", id="B"), sandbox.error("drop", id="B")) == ("shipped", "rejected: No such order.")


def test_nested_arguments_times_new_ids_and_appending(app):
    add = tool(
        "add",
        "create",
        optional={"to": {"type": "object"}},
        record={"city": "$to.address.city"},
        defaults={"status": "pending", "city": "Oslo", "at": "$now", "day": "$now.date"},
        new_ids={"id": "ord_{hex:8}", "number": "{number}"},
    )
    note = tool("note", "update", ["id", "text"], id="$id", append={"notes": {"text": "$text", "at": "$now.seconds"}})
    sandbox = app.sandbox(ORDERS, tools=[add, note])
    first, second = sandbox.call("add", to={"address": {"city": "Rome"}}), sandbox.call("add")
    usual = {"status": "pending", "day": "2026-06-15"}
    assert first == usual | {"id": first["id"], "number": 1, "city": "Rome", "at": "2026-06-15T09:00:00Z"}
    assert second == usual | {"id": second["id"], "number": 2, "city": "Oslo", "at": "2026-06-15T09:01:00Z"}
    assert re.fullmatch("ord_[0-9a-f]{8}", first["id"])
    assert first["id"] < second["id"]
    sandbox.call("note", id="A", text="one")
    notes = sandbox.call("note", id="A", text="two")["notes"]
    assert notes == [{"text": "one", "at": 1781514120}, {"text": "two", "at": 1781514180}]


def test_an_argument_named_now_is_still_that_argument(app):
    sandbox = app.sandbox(ORDERS, tools=[tool("add", "create", optional={"now": {}}, record={"at": "$now", "n": 1})])
    assert (sandbox.call("add", now="soon")["at"], "at" in sandbox.call("add")) == ("soon", False)


def test_parents_paging_envelopes_and_fixed_answers(app):
    data = ORDERS | {"lines": [{"id": n, "order": "A" if n < 5 else "B"} for n in range(7)]}
    lines = tool(
        "lines",
        "search",
        ["order"],
        {"skip": {"type": "integer"}},
        collection="lines",
        parents=[{"collection": "orders", "id": "$order"}],
        where={"order": "$order"},
        paging={"offset": "$skip", "default_size": 2},
        returns="id",
        answer={"of": "$order", "ids": "$result", "total": "$paging.total", "next": "$paging.next_offset"},
    )
    ping = tool("ping", "fixed", ["word"], collection=None, answer={"echo": "$word", "price": "$$5"})
    sandbox = app.sandbox(data, tools=[lines, ping])
    assert sandbox.call("lines", order="A") == {"of": "A", "ids": [0, 1], "total": 5, "next": 2}
    assert sandbox.call("lines", order="A", skip=4) == {"of": "A", "ids": [4], "total": 5, "next": None}
    assert sandbox.error("lines", order="C").startswith("record_not_found: 'orders' has no record 'C'")
    assert sandbox.call("ping", word="hi") == {"echo": "hi", "price": "$5"}
    assert [operation["mode"] for operation in sandbox.made["operations"]] == ["stateful", "canned"]


def test_a_shape_fits_the_answer_and_leaves_the_record_alone(app):
    properties = {
        "status": {"enum": ["PENDING"]},
        "total": {"type": "string"},
        "address": {"type": "string"},
        "paid": {"type": "boolean"},
        "currency": {"default": "EUR"},
    }
    shape = {"properties": properties, "required": ["paid", "currency"], "additionalProperties": False}
    sandbox = app.sandbox(ORDERS, tools=[GET | {"shape": shape}])
    assert sandbox.call("get_order", order_id="A") == {
        "status": "PENDING",
        "total": "5",
        "paid": False,
        "currency": "EUR",
    }
    assert sandbox.records("orders")["A"] == ORDERS["orders"][0]


def test_a_result_that_breaks_its_output_schema_is_an_error_and_changes_nothing(app):
    promise = {"type": "object", "properties": {"total": {"type": "string"}}}
    listing = {"type": "object", "properties": {"result": {"type": "array"}}, "required": ["result"]}
    sandbox = app.sandbox(ORDERS, tools=[MOVE | {"outputSchema": promise}, tool("all", "search", outputSchema=listing)])
    answer = sandbox.mcp_call("move_order", {"order_id": "A", "city": "Rome"})
    assert (answer["isError"], answer["content"][0]["text"].startswith("invalid_result")) == (True, True)
    [entry] = sandbox.trace()
    assert (entry["ok"], entry["changes"], "`total`" in entry["error"]["message"]) == (False, [], True)
    assert sandbox.call("all") == ORDERS["orders"]


def schema(**more):
    return GET | {"inputSchema": GET["inputSchema"] | more}


DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 4} for n in range(8)} | {"d8": {}}


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ([], "`tools`"),
        ([GET, GET], "the same name"),
        ([GET | {"name": "a b"}], "`tools.0.name`"),
        ([GET | {"op": "exec"}], "`tools.0.op`"),
        ([GET | {"id": None}], "the op get needs `id`"),
        ([GET | {"changes": {}}], "the op get does not take `changes`"),
        ([GET | {"collection": "order"}], "Did you mean 'orders'?"),
        ([GET | {"id": "$orderid"}], "Did you mean 'order_id'?"),
        ([GET | {"returns": "adress"}], "Did you mean 'address'?"),
        ([GET | {"require": {"state": "x"}}], "Did you mean 'status'?"),
        ([GET | {"require": {"status": {"like": "x"}}}], "unknown operator"),
        ([MOVE | {"changes": {"address.city": "$city"}}], "nest it instead"),
        ([GET | {"answer": {"a": "$paging.total"}}], "`answer` uses $paging.total"),
        ([GET | {"answer": ["$result"] * 21}], "more than 20 times"),
        ([GET | {"parents": [{"collection": "shops", "id": 1}]}], "no collection 'shops'"),
        ([GET | {"shape": {"required": 1}}], "`shape` is not a JSON Schema"),
        ([GET | {"http": {"method": "GET", "path": "/orders/{id}"}}], "`http.path` uses $id"),
        ([GET | {"http": {"method": "GET", "path": "/orders", "status": 302}}], "`tools.0.http.status`"),
        ([tool("add", "create", record={}, new_ids={"id": "ord"})], "`new_ids.id` should be"),
        ([schema(required=[])], "the schema must require it"),
        ([schema(type="array")], '"type": "object"'),
        ([schema(minProperties="many")], "not a usable JSON Schema"),
        ([schema(allOf=[{"$ref": "http://127.0.0.1:9/schema"}])], "only one to a part of the same schema"),
        ([schema(allOf=[{"$ref": "file:///schema.json"}])], "only one to a part of the same schema"),
        ([schema(**{"$schema": "http://127.0.0.1:9/meta"})], "not a usable JSON Schema"),
        ([schema(allOf=[{"$ref": "#/allOf/0"}])], "in a circle"),
        ([schema(**{"$defs": DOUBLING})], "more than 500 parts"),
        ([schema(propertyNames={"pattern": "(?=a)a"})], "not a usable JSON Schema"),
        ([schema(propertyNames={"pattern": "(a{1000}){1000}"})], "not a usable JSON Schema"),
    ],
)
def test_a_tool_is_checked_when_the_sandbox_is_made(app, tools, message):
    response = app.create({"data": ORDERS, "tools": tools})
    assert refusal(response) == (400, "invalid_request")
    assert message in response.json["detail"]


def test_a_condition_may_name_a_field_that_only_a_tool_writes(app):
    flag = tool("flag", "update", ["id"], id="$id", require={"flagged": {"exists": False}}, changes={"flagged": True})
    sandbox = app.sandbox(ORDERS, tools=[flag])
    assert sandbox.call("flag", id="A")["flagged"] is True
    assert "condition on flagged" in sandbox.error("flag", id="A")


@pytest.mark.parametrize("pattern", ["^.{1,255}$", r"^\S{1,255}$", r"^\p{L}{1,20}$"])
def test_ordinary_patterns_are_accepted(app, pattern):
    sandbox = app.sandbox(ORDERS, tools=[schema(properties={"order_id": {"pattern": pattern}})])
    assert sandbox.call("get_order", order_id="A")["id"] == "A"


def test_a_pattern_that_would_backtrack_for_ever_just_fails_to_match(app):
    given = schema(properties={"order_id": {"$ref": "#/$defs/id"}}, **{"$defs": {"id": {"pattern": "^(A+)+$"}}})
    sandbox = app.sandbox(ORDERS, tools=[given])
    assert sandbox.call("get_order", order_id="A")["id"] == "A"
    assert "does not match" in sandbox.error("get_order", order_id="A" * 50_000 + "!")
    assert refusal(sandbox.try_call("get_order", order_id="A", more=[0] * 1000)) == (413, "too_large")


PLACE = ["address1", "address2", "city", "state", "country", "zip"]
NEW_ADDRESS = {"address": {field: f"${field}" for field in PLACE}}
BY_NAME = {"name.first_name": "$first_name", "name.last_name": "$last_name", "address.zip": "$zip"}
RETAIL = [
    tool("get_order_details", "get", ["order_id"], id="$order_id"),
    tool("get_user_details", "get", ["user_id"], collection="users", id="$user_id"),
    tool("get_product_details", "get", ["product_id"], collection="products", id="$product_id"),
    tool(
        "find_user_id_by_email", "search", ["email"], collection="users", where={"email": "$email"}, returns="user_id"
    ),
    tool(
        "find_user_id_by_name_zip",
        "search",
        ["first_name", "last_name", "zip"],
        collection="users",
        where=BY_NAME,
        returns="user_id",
    ),
    tool("modify_user_address", "update", ["user_id", *PLACE], collection="users", id="$user_id", changes=NEW_ADDRESS),
    tool(
        "modify_pending_order_address",
        "update",
        ["order_id", *PLACE],
        id="$order_id",
        require={"status": {"contains": "pending"}},
        changes=NEW_ADDRESS,
    ),
]


def in_plain_python(db, name, arguments):
    """What each retail tool should give; None where it should fail."""
    if name == "find_user_id_by_email":
        return [key for key, user in db["users"].items() if user["email"] == arguments["email"]]
    if name == "find_user_id_by_name_zip":
        return [key for key, user in db["users"].items() if user["name"] | {"zip": user["address"]["zip"]} == arguments]
    kind = next(kind for kind in ("order", "user", "product") if f"{kind}_id" in arguments)
    record = db[f"{kind}s"].get(arguments[f"{kind}_id"])
    if name.startswith("modify"):
        if "pending" not in record.get("status", "pending"):
            return None
        record["address"] = {field: arguments[field] for field in PLACE}
    return record


def test_seven_tools_of_tau2_retail_are_mirrored_and_its_tasks_calls_replayed(app):
    path = outside("tau2-retail/db.json")
    db = json.loads(path.read_bytes())
    sandbox = Sandbox(app, app.upload({"db.json": path.read_bytes()}, tools=RETAIL))
    actions = [
        a
        for task in json.loads(path.with_name("tasks.json").read_bytes())
        for a in task["evaluation_criteria"]["actions"]
    ]
    mirrored = [action for action in actions if action["name"] in {spec["name"] for spec in RETAIL}]
    assert len(mirrored) == 389
    for action in mirrored:
        expected = copy.deepcopy(in_plain_python(db, action["name"], action["arguments"]))
        outcome = sandbox.try_call(action["name"], **action["arguments"]).json
        assert (outcome["ok"], outcome.get("result")) == (expected is not None, expected), action
    assert sandbox.data() == db
