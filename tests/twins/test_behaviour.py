"""A twin of an OpenAPI document behaves like the API."""

import re

import pytest

from tests.support.app import refusal
from tests.twins.conftest import Twin
from tests.twins.documents import LIBRARY, TEXT, WHOLE, document, many, operation, record, ref, things


@pytest.fixture
def library(twin_of):
    return twin_of(LIBRARY)


def test_what_is_created_can_be_read_changed_and_deleted(library):
    made = library.api("POST", "/members", {"name": "Ann", "id": "mem_00000000"})
    member = made.json
    assert made.status_code == 201
    assert re.fullmatch("mem_[0-9a-f]{8}", member["id"])
    assert member == {"id": member["id"], "name": "Ann", "plan": "basic", "created_at": "2026-06-15T09:00:00Z"}
    assert member["id"] != "mem_00000000", "a read-only field is the API's to fill"
    path = f"/members/{member['id']}"
    assert library.api("PATCH", path, {"plan": "family"}).json == member | {"plan": "family"}
    assert library.api("PATCH", path, {"name": "Anne"}).json["plan"] == "family", "a change fills in no defaults"
    assert library.api("GET", "/members").json["data"][-1] == library.api("GET", path).json
    deleted = library.api("DELETE", path)
    assert (deleted.status_code, deleted.data) == (204, b"")
    missing = library.api("GET", path)
    assert (missing.status_code, missing.json["error"]["status"]) == (404, 404)
    assert member["id"] in missing.json["error"]["message"]


def test_a_bad_body_gets_the_documents_own_status(library):
    for body in ({}, {"name": "Ann", "email": "nobody"}, {"name": "Ann", "plan": "gold"}):
        assert library.api("POST", "/members", body).status_code == 422
    assert library.get("/diff")["added"] == []


def test_a_list_is_filtered_and_paged(library):
    everyone = list(library.records("members").values())
    family = library.api("GET", "/members?plan=family").json["data"]
    assert family == [member for member in everyone if member["plan"] == "family"] != []
    first = library.api("GET", "/members?limit=3").json
    library.api("DELETE", f"/members/{first['next_cursor']}")
    second = library.api("GET", f"/members?limit=3&cursor={first['next_cursor']}").json
    assert first["data"] + second["data"] == everyone
    assert (first["has_more"], second["has_more"], second["next_cursor"]) == (True, False, None)


def test_children_lie_under_their_parent_and_an_action_changes_the_state_that_it_names(library):
    ann, bob = list(library.records("members"))[:2]
    hold = library.api("POST", f"/members/{ann}/holds", data={"title": "Emma", "copies": "2"}).json
    assert hold == {"id": hold["id"], "member_id": ann, "title": "Emma", "copies": 2, "status": "pending"}
    assert hold in library.api("GET", f"/members/{ann}/holds").json
    assert hold not in library.api("GET", f"/members/{bob}/holds").json
    assert library.api("POST", f"/members/{bob}/holds/{hold['id']}/cancel").status_code == 404
    assert library.api("POST", f"/members/{ann}/holds/{hold['id']}/cancel").json["status"] == "cancelled"
    assert library.api("GET", "/members/nobody/holds").status_code == 404
    assert library.api("POST", "/members/nobody/holds", data={"title": "Emma"}).status_code == 404


def test_what_cannot_be_inferred_is_canned_and_says_so(library):
    [canned] = [operation for operation in library.made["operations"] if operation["mode"] != "stateful"]
    assert (canned["name"], canned["method"], canned["path"]) == ("getOpeningHours", "GET", "/opening-hours")
    assert (canned["mode"], bool(canned["reason"])) == ("canned", True)
    answer = library.api("GET", "/opening-hours")
    assert (answer.json, answer.headers["sojourn-mode"]) == ({"opens": "09:00", "closes": "18:00"}, "canned")
    library.api("GET", "/members")
    assert [entry.get("mode") for entry in library.trace()] == ["canned", None]


def test_starting_data_and_new_ids_follow_from_the_seed(twin_of, library):
    members, holds = library.records("members"), library.records("holds")
    assert {hold["member_id"] for hold in holds.values()} == members.keys()
    assert twin_of(LIBRARY).records("members") == members != twin_of(LIBRARY, seed=2).records("members")
    first = library.call("createMember", name="Ann")
    library.reset()
    assert library.call("createMember", name="Ann") == first


def test_the_callers_own_data_replaces_a_collection_and_the_rest_refers_to_it(app):
    twin = Twin(app, app.upload({"api.yaml": LIBRARY, "Member.csv": "id,name,shoe\nmem_0000000a,Ann,38\n"}))
    assert twin.api("GET", "/members").json["data"] == [{"id": "mem_0000000a", "name": "Ann"}]
    assert len(twin.api("GET", "/members/mem_0000000a/holds").json) == len(twin.records("holds")) == 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"data": {"membrs": []}}, "Did you mean 'members'?"),
        ({"data": {"holds": [{"id": 1}]}}, "without `member_id`"),
        ({"include": ["hold"]}, "Did you mean 'holds'?"),
        ({"scenario": "shop"}, "takes no `scenario`"),
        ({"mcp_tools": []}, "not several"),
        ({"openapi": "https://example.com/api.yaml"}, "not a document"),
        ({"openapi": {"swagger": "1.2"}}, "version 1.2"),
        ({"openapi": {"openapi": "3.1.0"}}, "no operation"),
    ],
)
def test_a_request_that_cannot_make_a_twin_names_the_cause(app, body, message):
    response = app.create({"openapi": LIBRARY} | body)
    assert refusal(response)[0] == 400
    assert message in response.json["detail"]


@pytest.mark.parametrize(
    "include", [["holds"], ["/members/{member_id}/holds"], ["listHolds", "place_hold", "cancelHold"]]
)
def test_include_takes_tags_paths_and_names(twin_of, include):
    twin = twin_of(LIBRARY, include=include)
    assert [name for name, mode in twin.modes.items() if mode != "left_out"] == ["listHolds", "placeHold", "cancelHold"]
    assert len(twin.modes) == 9


def test_a_recursive_schema_with_every_kind_of_composition(twin_of):
    base = record(["id"], id={"type": "string", "format": "uuid", "readOnly": True}, secret=TEXT | {"writeOnly": True})
    card, cash = record(["kind"], kind={"const": "card"}, last4=TEXT), record(["kind"], kind={"const": "cash"})
    own = record(
        ["code"],
        code={"type": "string", "pattern": "^(?!x)[a-z]{3}$"},
        note={"type": ["string", "null"]},
        children=many(ref("Thing")),
        pay={"oneOf": [card, cash]},
    )
    twin = twin_of(things({"allOf": [base, own]}, version="3.1.0"))
    [create] = [tool for tool in twin.get("/tools")["tools"] if tool["name"] == "post_things"]
    assert "$ref" not in str(create)
    assert "(?!x)" in create["inputSchema"]["properties"]["code"]["description"]
    sent = {"code": "abc", "note": None, "pay": {"kind": "cash"}, "children": []}
    made = twin.api("POST", "/things", sent | {"secret": "s"}).json
    assert made == sent | {"id": made["id"]}
    assert twin.api("POST", "/things", sent | {"pay": {"kind": "gold"}}).status_code == 400
    assert all(re.fullmatch("[a-z]{3}", thing["code"]) for thing in twin.records("things").values())


def test_swagger_2_with_a_form_and_a_key_that_the_caller_chooses(twin_of):
    user = {"200": {"description": "", "schema": {"$ref": "#/definitions/User"}}}
    form = [{"name": "UserName", "in": "formData", "type": "string", "required": True}]
    form.append({"name": "Roles", "in": "formData", "type": "array", "items": TEXT})
    paths = {
        "/users.json": {"post": {"parameters": form, "responses": user}},
        "/users/{user_name}.json": {"get": {"responses": user}, "delete": {"responses": user}},
    }
    twin = twin_of(
        {"swagger": "2.0", "paths": paths, "definitions": {"User": record(user_name=TEXT, roles=many(TEXT))}}
    )
    ann = {"UserName": "ann.b", "Roles": ["a", "b"]}
    assert [twin.api("POST", "/users.json", data=ann).status_code for _ in range(2)] == [200, 409]
    assert twin.api("GET", "/users/ann.b.json").json == {"user_name": "ann.b", "roles": ["a", "b"]}
    twin.api("DELETE", "/users/ann.b.json")
    assert twin.api("POST", "/users.json", data=ann).status_code == 200


def test_envelopes_on_both_sides_and_a_link_to_the_next_page(twin_of):
    thing = record(id=WHOLE, name=TEXT, updated_at=WHOLE)
    page = record(things=many(thing), total=WHOLE, links=record(next={"type": "string", "nullable": True}))
    one = record(["ok"], ok={"type": "boolean"}, thing=thing)
    paths = {
        "/things": {
            "get": operation(page, page=WHOLE, per_page=WHOLE, sort=TEXT, q=TEXT),
            "post": operation(one, record(thing=record(name=TEXT))),
        },
        "/things/{id}": {"get": operation(one)},
    }
    twin = twin_of(document(paths), data={"things": [{"id": 1, "name": "b"}, {"id": 2, "name": "c"}]})
    made = twin.api("POST", "/things", {"thing": {"name": "a"}}).json
    assert made == {"ok": True, "thing": {"id": 3, "name": "a", "updated_at": 1781514000}}
    first = twin.api("GET", "/things?per_page=2&sort=-name").json
    assert ([thing["id"] for thing in first["things"]], first["total"]) == ([2, 1], 3)
    last = twin.api("GET", first["links"]["next"].removeprefix(twin.made["api_url"])).json
    assert (last["things"], last["links"]) == ([made["thing"]], {"next": None})
    assert twin.api("GET", "/things?q=C").json["total"] == 1
    assert twin.made["tools_token"] not in str(twin.trace())


def test_a_wordy_envelope_and_a_pattern_between_slashes(twin_of):
    thing = record(["code"], id=TEXT, code=TEXT | {"pattern": "/^[a-z]+$/i"})
    beside = {name: TEXT | {"example": name} for name in ("status", "service", "resource", "operation", "region")}
    one = record(["status"], **beside, data=thing)
    twin = twin_of(document({"/things": {"post": operation(one, thing)}, "/things/{id}": {"get": operation(one)}}))
    made = twin.api("POST", "/things", {"code": "Abc"}).json
    assert made == {"status": "status", "data": {"id": made["data"]["id"], "code": "Abc"}}
    assert twin.api("GET", f"/things/{made['data']['id']}").json == made
    assert twin.api("POST", "/things", {"code": "123"}).status_code == 400


def test_other_ways_to_write(twin_of):
    thing = record(id=WHOLE, name=TEXT, tags=many(TEXT), size=record(width=WHOLE, height=WHOLE))
    steps, settings = many(record(op=TEXT, path=TEXT, value={})), record(colour=TEXT)
    paths = {
        "/things": {"post": operation(many(thing), many(thing))},
        "/things/{id}": {"get": operation(thing), "put": operation(thing, thing), "patch": operation(thing, steps)},
        "/things/{id}/tags": {"post": operation(thing, record(tags=many(TEXT)))},
        "/things/{id}/settings": {"get": operation(settings), "put": operation(settings, settings)},
    }
    twin = twin_of(document(paths), data={"things": []})
    made = twin.api("POST", "/things", [{"name": "a", "size": {"width": 1}}, {"name": "b", "tags": ["x"]}]).json
    assert [(thing["id"], thing["name"]) for thing in made] == [(1, "a"), (2, "b")]
    assert twin.api("PUT", "/things/1", {"size": {"height": 2}}).json["size"] == {"height": 2}
    assert twin.api("POST", "/things/2/tags", {"tags": ["y"]}).json["tags"] == ["x", "y"]
    patch = [{"op": "remove", "path": "/tags/0"}, {"op": "replace", "path": "/name", "value": "c"}]
    assert twin.api("PATCH", "/things/2", patch).json == {"id": 2, "name": "c", "tags": ["y"]}
    assert twin.api("PATCH", "/things/2", [{"op": "remove", "path": "/none"}]).status_code == 400
    assert twin.api("GET", "/things/1/settings").json == {}
    twin.api("PUT", "/things/1/settings", {"colour": "red"})
    assert [twin.api("GET", f"/things/{n}/settings").json.get("colour") for n in (1, 2)] == ["red", None]
    assert twin.api("GET", "/things/3/settings").status_code == 404


def test_the_report_names_arguments_that_have_no_effect(twin_of):
    thing = record(id=WHOLE, name=TEXT)
    twin = twin_of(things(thing, listing=operation(many(thing), name=TEXT, expand=TEXT)))
    assert {found["name"]: found["reason"] for found in twin.made["operations"] if found["reason"]} == {
        "get_things": "These arguments have no effect: expand.",
        "patch_things_id": "These arguments have no effect: body_id.",
    }


def test_a_path_may_name_a_record_by_its_id_or_its_name(twin_of):
    project, task = record(id=WHOLE, name=TEXT), record(id=WHOLE, project_id=WHOLE)
    paths = {
        "/projects/{id_or_name}": {"get": operation(project)},
        "/projects/{project_name}/tasks": {"get": operation(many(task)), "post": operation(task)},
    }
    twin = twin_of(document(paths), data={"projects": [{"id": 7, "name": "ark"}], "tasks": []})
    assert twin.api("GET", "/projects/ark").json == twin.api("GET", "/projects/7").json == {"id": 7, "name": "ark"}
    assert [twin.api("POST", "/projects/ark/tasks").json] == twin.api("GET", "/projects/7/tasks").json
    assert twin.api("GET", "/projects/bark/tasks").status_code == 404


def test_fields_that_are_sent_flat_and_shown_under_attributes(twin_of):
    state = {"type": "string", "enum": ["draft", "published"]}
    shown = record(id=TEXT, attributes=record(name=TEXT, state=state, updated_at=TEXT))
    one, sent = record(data=shown), record(name=TEXT)
    paths = {
        "/posts": {"get": operation(record(data=many(shown)), name=TEXT), "post": operation(one, sent)},
        "/posts/{id}": {"put": operation(one, sent)},
        "/posts/{id}/publish": {"post": operation(one)},
    }
    twin = twin_of(document(paths))
    path = f"/posts/{twin.api('POST', '/posts', {'name': 'a'}).json['data']['id']}"
    assert twin.api("PUT", path, {"name": "b"}).json["data"]["attributes"]["state"] == "draft"
    twin.api("POST", f"{path}/publish")
    [post] = twin.api("GET", "/posts?name=b").json["data"]
    assert post["attributes"] == {"name": "b", "state": "published", "updated_at": "2026-06-15T09:02:00Z"}


def test_untying_a_record_from_a_parent_does_not_delete_it(twin_of):
    label = record(id=WHOLE, name=TEXT)
    paths = {
        "/labels": {"get": operation(many(label)), "post": operation(label, label)},
        "/labels/{id}": {"get": operation(label)},
        "/cards/{card}/labels": {"get": operation(many(label))},
        "/cards/{card}/labels/{id}": {"put": operation(status=204), "delete": operation(status=204)},
    }
    twin = twin_of(document(paths))
    label_id = next(iter(twin.records("labels")))
    assert [twin.api(method, f"/cards/c/labels/{label_id}").status_code for method in ("PUT", "DELETE")] == [204, 204]
    assert twin.api("GET", f"/labels/{label_id}").status_code == 200


def test_paths_that_are_names(twin_of):
    channel = record(channel=record(id=TEXT, name=TEXT, is_archived={"type": "boolean"}))
    paths = {
        "/channels.create": {"post": operation(channel, record(["name"], name=TEXT))},
        "/channels.info": {"get": operation(channel, channel_id=TEXT)},
        "/channels.archive": {"post": operation(record(), record(["channel_id"], channel_id=TEXT))},
    }
    twin = twin_of(document(paths))
    made = twin.api("POST", "/channels.create", {"name": "ops"}).json["channel"]
    twin.api("POST", "/channels.archive", {"channel_id": made["id"]})
    assert twin.api("GET", f"/channels.info?channel_id={made['id']}").json["channel"] == made | {"is_archived": True}


def test_an_order_that_names_no_field_is_reported(twin_of):
    thing = record(id=WHOLE, name=TEXT)
    twin = twin_of(things(thing, listing=operation(many(thing), sort=TEXT | {"enum": ["-name", "newest"]})))
    assert twin.made["operations"][0]["reason"] == "These arguments have no effect: sort=newest."


def test_a_change_to_another_alternative_keeps_nothing_of_the_first(twin_of):
    payment = {"oneOf": [record(["last4"], last4=TEXT), record(["iban"], iban=TEXT)]}
    twin = twin_of(things(record(id=WHOLE, payment=payment, address=record(city=TEXT, zip=TEXT))))
    made = twin.api("POST", "/things", {"payment": {"last4": "4242"}, "address": {"city": "Rome", "zip": "1"}}).json
    changed = twin.api("PATCH", f"/things/{made['id']}", {"payment": {"iban": "DE1"}, "address": {"zip": "2"}}).json
    assert (changed["payment"], changed["address"]) == ({"iban": "DE1"}, {"city": "Rome", "zip": "2"})
