"""MCP and the API's own paths lead to the same traced call."""

import subprocess
import sys

import pytest

from tests.support.app import refusal
from tests.twins.conftest import Twin
from tests.twins.documents import LIBRARY, TEXT, WHOLE, document, many, operation, record, things


def test_both_doors_share_the_data_the_trace_and_the_checks(twin_of):
    twin = twin_of(LIBRARY)
    member = twin.mcp_call("createMember", {"name": "Ann"})["structuredContent"]
    twin.api("PATCH", f"/members/{member['id']}", {"plan": "family"})
    assert [(entry["tool"], entry["arguments"]) for entry in twin.trace()] == [
        ("createMember", {"name": "Ann"}),
        ("updateMember", {"member_id": member["id"], "plan": "family"}),
    ]
    added = {"added": "members", "where": {"name": "Ann", "plan": "family"}, "count": 1}
    checks = [added, {"called": "createMember", "before": "updateMember"}, {"no_other_changes": True}]
    assert twin.request("POST", "/checks", {"checks": checks}).json["passed"] is True
    twin.reset()
    assert twin.api("GET", f"/members/{member['id']}").status_code == 404


def test_a_clone_is_a_twin_with_an_address_of_its_own(app, twin_of):
    twin = twin_of(LIBRARY)
    clone = Twin(app, twin.request("POST", "/clone"))
    assert (clone.modes, clone.api("GET", "/members").json) == (twin.modes, twin.api("GET", "/members").json)
    assert clone.made["api_url"] != twin.made["api_url"]


def test_a_fault_can_be_a_status(twin_of):
    faults = [
        {"tool": "listMembers", "on_call": 1, "status": 429},
        {"tool": "listMembers", "on_call": 2, "status": 429},
        {"tool": "listMembers", "on_call": 3, "error": "Down."},
        {"tool": "createMember", "on_call": 1, "lose_result": True},
        {"tool": "createMember", "on_call": 2, "lose_result": True, "status": 502},
    ]
    twin = twin_of(LIBRARY, faults=faults)
    limited = twin.api("GET", "/members")
    assert (limited.status_code, limited.headers["retry-after"]) == (429, "1")
    assert limited.json == {"error": {"status": 429, "message": "HTTP 429: Too Many Requests."}}
    assert twin.error("listMembers") == "unavailable: HTTP 429: Too Many Requests."
    assert [twin.api("GET", "/members").status_code for _ in range(2)] == [503, 200]
    assert [twin.api("POST", "/members", {"name": "Ann"}).status_code for _ in range(2)] == [504, 502]
    assert len(twin.get("/diff")["added"]) == 2
    assert twin.trace()[0]["fault"]["status"] == 429


def test_a_request_that_no_operation_serves_is_traced(twin_of):
    twin = twin_of(LIBRARY)
    wrong_method = twin.api("PUT", "/members")
    assert (wrong_method.status_code, wrong_method.headers["allow"]) == (405, "GET, POST")
    assert twin.api("GET", "/books?key=s3cret").status_code == 404
    assert [(entry["tool"], entry["ok"]) for entry in twin.trace()] == [("PUT /members", False), ("GET /books", False)]
    assert refusal(twin.api("POST", "/members", "{")) == (400, "invalid_request")
    assert twin.api("HEAD", "/members/").status_code == 200


def test_a_retry_with_an_idempotency_key_is_applied_once(twin_of):
    twin = twin_of(LIBRARY)
    first, again = (twin.api("POST", "/members", {"name": "Ann"}, headers={"idempotency-key": "k"}) for _ in range(2))
    assert (again.status_code, again.json, len(twin.trace())) == (201, first.json, 1)


def test_credentials_are_accepted_and_never_stored(twin_of):
    api = things(record(id=WHOLE, name=TEXT), record(name=TEXT, client_secret=TEXT, auth=TEXT))
    api["paths"]["/things"]["post"]["parameters"] = [
        {"name": name, "in": place, "required": True, "schema": TEXT}
        for name, place in [("k", "query"), ("api_key", "query"), ("X-Token", "header")]
    ]
    api["components"]["securitySchemes"] = {"key": {"type": "apiKey", "in": "query", "name": "k"}}
    twin = twin_of(api)
    headers = {"authorization": "Bearer s3cret", "x-token": "s3cret", "cookie": "a=s3cret"}
    body = {"name": "a", "client_secret": "s3cret", "token": "s3cret"}
    assert twin.api("POST", "/things?k=s3cret&api_key=s3cret&other=s3cret", body, headers=headers).status_code == 201
    assert "s3cret" not in str(twin.trace())


def test_credentials_that_the_document_declares_are_hidden_in_the_trace(twin_of):
    thing = record(id=WHOLE, name=TEXT, secret=TEXT)
    listing = operation(record(items=many(thing), next_url=TEXT), page=WHOLE, limit=WHOLE, key=TEXT, api_token=TEXT)
    api = things(thing, record(name=TEXT, secret=TEXT, token=TEXT), listing=listing)
    login = record(user=TEXT, password=TEXT | {"pattern": "^s3"}, auth=record(api_key=TEXT))
    api["paths"] |= {"/login": {"post": operation(body=login)}, "/any": {"post": operation(body={"type": "object"})}}
    twin = twin_of(api)
    assert twin.api("GET", "/things?limit=1&key=s3cret&api_token=s3cret").json["next_url"]
    assert twin.api("POST", "/things", {"secret": "its own", "token": "s3cret"}).json["secret"] == "its own"
    for path in ("/login", "/any"):
        assert (
            twin.api("POST", path, {"user": "a", "password": "s3cret", "auth": {"api_key": "s3cret"}}).status_code
            == 200
        )
    assert "s3cret" not in str([twin.trace(), twin.get("/diff")])
    assert twin.trace()[2]["arguments"] == {"user": "a", "password": "[hidden]", "auth": {"api_key": "[hidden]"}}


def test_a_retry_with_an_idempotency_key_gets_past_a_fault(twin_of):
    faults = [{"on_call": 1, "status": 429}, {"on_call": 2, "lose_result": True}]
    twin = twin_of(LIBRARY, faults=[{"tool": "createMember", **fault} for fault in faults])
    answers = [twin.api("POST", "/members", {"name": "Ann"}, headers={"idempotency-key": "k"}) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [429, 504, 201]
    assert [change["after"] for change in twin.get("/diff")["added"]] == [answers[2].json]


def test_an_error_is_of_the_kind_that_names_its_status(twin_of):
    api = things(record(id=WHOLE))
    error = record(["type"], type=TEXT | {"enum": ["invalid_request", "not_found", "rate_limited"]})
    api["paths"]["/things/{id}"]["get"]["responses"] |= operation(error, status="default")["responses"]
    twin = twin_of(api, faults=[{"tool": "get_things_id", "on_call": 1, "status": 429}])
    kinds = [twin.api("GET", "/things/1").json["type"] for _ in range(2)]
    assert kinds == ["rate_limited", "not_found"]


def test_a_list_is_divided_as_its_elements_allow(twin_of):
    twin = twin_of(document({"/report": {"get": operation(record(), ids=many(WHOLE), tags=many(TEXT))}}))
    twin.api("GET", "/report?ids=1|2&tags=late,%20again,paid")
    assert twin.trace()[0]["arguments"] == {"ids": [1, 2], "tags": ["late, again", "paid"]}


def test_the_document_chooses_no_header_no_markup_and_no_redirect(twin_of):
    page = {
        "description": "",
        "headers": {"Set-Cookie": {"schema": TEXT | {"default": "a=b"}}},
        "content": {"text/html": {"schema": TEXT | {"enum": ["<script>alert(1)</script>"]}}},
    }
    away = {"302": {"description": "", "headers": {"Location": {"schema": TEXT}}}}
    twin = twin_of(document({"/page": {"get": {"responses": {"200": page}}}, "/away": {"get": {"responses": away}}}))
    answer = twin.api("GET", "/page")
    assert (answer.text, answer.content_type) == ("<script>alert(1)</script>", "text/plain; charset=utf-8")
    assert answer.headers["x-content-type-options"] == "nosniff"
    assert "set-cookie" not in answer.headers
    assert (twin.modes["get_away"], twin.api("GET", "/away").status_code) == ("left_out", 404)


@pytest.mark.parametrize(
    "query",
    [
        "on=True&ids=1&ids=2&range[from]=3",
        "on=true&ids=1,2&range={%22from%22:3}",
        "on=true&ids[]=1&ids[]=2&range[from]=3",
        "on=true&ids[0]=1&ids[1]=2&range[from]=3&unknown=4&limit=",
    ],
)
def test_a_query_is_read_in_each_usual_spelling(twin_of, query):
    listing = operation(record(), on={"type": "boolean"}, ids=many(WHOLE), limit=WHOLE, range=record(**{"from": WHOLE}))
    twin = twin_of(document({"/report": {"get": listing}}))
    assert twin.api("GET", f"/report?{query}").status_code == 200
    assert twin.trace()[0]["arguments"] == {"on": True, "ids": [1, 2], "range": {"from": 3}}


def test_a_form_can_say_null_and_leaves_out_an_empty_list(twin_of):
    body = record(["tags"], tags=many(TEXT), size=WHOLE | {"nullable": True})
    twin = twin_of(document({"/send": {"post": operation(body=body, media="application/x-www-form-urlencoded")}}))
    assert twin.api("POST", "/send", data={"size": "null"}).status_code == 200
    assert twin.trace()[0]["arguments"] == {"tags": [], "size": None}


def test_a_name_wins_over_an_argument(twin_of):
    user = record(id=TEXT)
    twin = twin_of(document({"/users/{id}": {"get": operation(user)}, "/users/me": {"get": operation(user)}}))
    twin.api("GET", "/users/me")
    twin.api("GET", "/users/you")
    assert [entry["tool"] for entry in twin.trace()] == ["get_users_me", "get_users_id"]


def api_of(count):
    thing = record(id=WHOLE, **{f"field{n}": TEXT | {"description": f"Number {n}."} for n in range(12)})
    paths = {}
    for n in range(count // 5):
        paths[f"/k{n}/things"] = {"get": operation(many(thing)), "post": operation(thing, thing)}
        paths[f"/k{n}/things/{{id}}"] = {"get": operation(thing), "put": operation(thing, thing), "delete": operation()}
    return document(paths)


def test_a_call_on_an_unseen_instance_reads_no_more_with_300_tools_than_with_30(app, twin_of):
    requests = []
    for count in (30, 300):
        twin = twin_of(api_of(count))
        assert [tool["name"] for tool in twin.rpc("tools/list")["result"]["tools"]] == list(twin.modes)
        assert list(twin.modes.values()) == ["stateful"] * count
        app.cold_start()
        app.request("GET", "/health")
        with app.aws_calls() as calls:
            twin.call("get_k3_things")
        keys = [key for _, asked in calls for table in asked.get("RequestItems", {}).values() for key in table["Keys"]]
        requests.append((sorted(name for name, _ in calls), len(keys)))
    assert requests[0] == requests[1]


def test_a_warm_request_costs_the_table_what_a_tool_call_does(app, twin_of):
    twin = twin_of(api_of(100))
    twin.api("GET", "/k3/things")
    with app.aws_calls() as by_path:
        twin.api("GET", "/k3/things")
    with app.aws_calls() as by_name:
        twin.call("get_k3_things")
    assert [name for name, _ in by_path] == [name for name, _ in by_name] == ["PutItem"]


def test_neither_door_imports_an_importer():
    doors = "sojourn.sandbox.http.rest, sojourn.sandbox.http.mcp, sojourn.sandbox.http.twin_api"
    script = f"""if True:
        import sys, {doors}
        print([name for name in sys.modules if "twins" in name or "declared" in name or name == "jsonschema_rs"])
        import sojourn.sandbox.http.twin_exchange
        print([name for name in sys.modules if "twins" in name or name == "yaml"])
    """
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n[]\n"
