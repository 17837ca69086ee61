"""The caller's own records in a twin."""

from tests.support.app import refusal
from tests.twins.documents import LIBRARY, TEXT, many, operation, record, things


def test_own_records_are_shown_as_written_where_they_break_the_document(twin_of):
    thing = record(["id", "state"], id=TEXT | {"format": "uuid"}, state=TEXT | {"enum": ["open"]}, name=TEXT)
    own = {"id": "t1", "state": "paid", "name": "a"}
    twin = twin_of(things(thing, listing=operation(record(data=many(thing)))), data={"things": [own]})
    assert (twin.api("GET", "/things/t1").json, twin.api("GET", "/things").json) == (own, {"data": [own]})


def test_a_numbered_record_has_its_children_where_ids_are_text(twin_of):
    api = things(record(id=TEXT, name=TEXT))
    api["paths"]["/things/{id}/notes"] = {"get": operation(many(record(id=TEXT, thing_id=TEXT)))}
    twin = twin_of(api, data={"things": [{"id": 7}], "notes": [{"id": 1, "thing_id": 7}]})
    assert twin.api("GET", "/things/7/notes").json == [{"id": "1", "thing_id": "7"}]


def test_two_sources_for_one_collection_are_refused(app):
    data = {"members": [{"id": "a"}], "member": [{"id": "b"}]}
    assert refusal(app.create({"openapi": LIBRARY, "data": data})) == (400, "invalid_data")
