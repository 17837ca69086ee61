import pytest

from tests.support.app import refusal

NOTES = {"notes": [{"id": 1, "n": 1, "text": "one"}, {"id": 2, "n": 2, "text": "two"}]}
UPDATE = {"name": "update_record", "arguments": {"collection": "notes", "id": 1, "changes": {"n": 100}}}
DELETE = {"name": "delete_record", "arguments": {"collection": "notes", "id": 2}}
CREATE = {"name": "create_record", "arguments": {"collection": "notes", "record": {"n": 3}}}
FAILING = {"name": "delete_record", "arguments": {"collection": "notes", "id": 99}}
NO_OTHER = {"no_other_changes": True}


@pytest.fixture
def worked(app):
    sandbox = app.sandbox(NOTES)
    sandbox.call("get_record", collection="notes", id=1)
    for call in (UPDATE, FAILING, DELETE, CREATE):
        sandbox.try_call(call["name"], **call["arguments"])
    return sandbox


def test_checks_on_data_and_on_procedure(worked):
    other = {**UPDATE, "arguments": UPDATE["arguments"] | {"changes": {"n": 7}}}
    cases = [
        ({"changed": "notes", "where": {"id": 1, "n": 100}, "count": 1}, True),
        ({"changed": "notes", "where": {"n": 10}}, False),
        ({"changed": "notes", "where": {"n": "100"}}, False),
        ({"changed": "notes", "where": {"n": 2}}, False),
        ({"changed": "notes", "count": 2}, False),
        ({"changed": "notes", "count": {"lte": 1}}, True),
        ({"changed": "notes", "fields": ["n"]}, True),
        ({"changed": "notes", "fields": ["text"]}, False),
        ({"added": "notes", "where": {"n": 3}}, True),
        ({"removed": "notes", "where": {"text": "two"}}, True),
        ({"removed": "notes", "count": 0}, False),
        ({"called": "get_record", "before": "update_record"}, True),
        ({"called": "delete_record", "before": "update_record"}, False),
        ({"called": "search_records", "before": "update_record"}, False),
        ({"called": "get_record", "before": "search_records"}, True),
        ({"called": "delete_record", "count": 2}, False),
        ({"called": "delete_record", "count": 1}, True),
        ({"called": "delete_record", "where": {"id": 99}}, False),
        ({"called": "delete_record", "where": {"id": 99}, "ok": False}, True),
        ({"called": "delete_record", "where": {"id": 99}, "count": 0}, False),
        ({"called": "delete_record", "count": {"lte": 1}}, False),
        ({"called": "delete_record", "ok": True, "count": 1}, True),
        ({"called": "delete_record", "count": 0}, False),
        ({"called": "update_record", "where": {"changes.n": {"gt": 99}}}, True),
        ({"same_data_as": [CREATE, DELETE, FAILING, UPDATE]}, True),
        ({"same_data_as": [CREATE, DELETE]}, False),
        ({"same_data_as": [CREATE, DELETE, other]}, False),
        ({"same_data_as": [CREATE, DELETE, other], "ignore": ["n"]}, True),
        ({"same_data_as": []}, False),
    ]
    verdict = worked.grade(*(check for check, _ in cases))
    assert [(check, result["passed"]) for (check, _), result in zip(cases, verdict["results"], strict=True)] == cases
    assert verdict["passed"] is False


def test_a_call_whose_result_was_lost_meets_a_demand_and_one_that_was_not_applied_does_not(app):
    faults = [{"tool": "delete_record", "lose_result": True}, {"tool": "update_record", "error": "Down."}]
    sandbox = app.sandbox(NOTES, faults=faults)
    for call in (UPDATE, DELETE):
        sandbox.try_call(call["name"], **call["arguments"])
    results = sandbox.grade({"called": "delete_record"}, {"called": "update_record"})["results"]
    assert [result["passed"] for result in results] == [True, False]


def test_no_other_changes_means_none_that_another_check_expects(worked):
    expected = [{"changed": "notes"}, {"added": "notes"}, {"removed": "notes"}]
    assert worked.grade(NO_OTHER, *expected)["passed"]
    assert worked.grade(NO_OTHER, {"same_data_as": [UPDATE, DELETE, CREATE]})["passed"]
    [result, *_] = worked.grade(NO_OTHER, *expected[:2])["results"]
    assert (result["passed"], [example["id"] for example in result["actual"]["examples"]]) == (False, [2])


def test_a_failure_shows_expected_and_actual(worked):
    data, reference = worked.grade({"changed": "notes", "where": {"n": 10}}, {"same_data_as": [DELETE, CREATE]})[
        "results"
    ]
    assert data["expected"] == 'at least 1 changed in notes where {"n":10}'
    assert (data["actual"]["count"], data["actual"]["examples"][0]["fields"]) == (
        0,
        [{"path": "n", "before": 1, "after": 100}],
    )
    assert reference["actual"]["examples"][0]["fields"] == [{"path": "n", "expected": 1, "actual": 100}]


def test_grading_changes_nothing_and_works_on_any_run_even_after_the_finish(app, worked):
    worked.reset()
    app.wait(3600)
    before = worked.get(), worked.trace(), worked.data()
    checks = [{"changed": "notes"}, {"same_data_as": [UPDATE, DELETE, CREATE]}, {"called": "get_record"}]
    assert worked.grade(*checks, run=1)["passed"]
    assert [result["passed"] for result in worked.grade(*checks)["results"]] == [False] * 3, "doing nothing fails"
    assert (worked.get(), worked.trace(), worked.data()) == before


def test_a_malformed_check_is_refused_never_passed(worked):
    for check, message in [
        ({}, "exactly one of"),
        ("changed", "exactly one of"),
        ({"chnged": "notes"}, "Did you mean 'changed'?"),
        ({"changed": "notes", "added": "notes"}, "exactly one of"),
        ({"said": "done"}, "needs the conversation"),
        ({"sayd": "done"}, "Did you mean 'said'?"),
        ({"changed": None}, "name of a collection"),
        ({"changed": "note", "count": 0}, "Did you mean 'notes'?"),
        ({"changed": "notes", "where": {"txet": "x"}, "count": 0}, "Did you mean 'text'?"),
        ({"changed": "notes", "where": {"n": "100"}, "count": 0}, "could never fail"),
        ({"changed": "notes", "fields": ["txet"]}, "Did you mean 'text'?"),
        ({"changed": "notes", "cuont": 0}, "`cuont` is not known"),
        ({"changed": "notes", "count": -1}, "`count"),
        ({"changed": "notes", "count": {"gte": 0}}, "could never fail"),
        ({"called": "drop", "count": 0}, "no tool 'drop'"),
        ({"called": "get_record", "before": "drop"}, "no tool 'drop'"),
        ({"called": "get_record", "where": {"key": 1}, "count": 0}, "no argument 'key'"),
        ({"same_data_as": [{"name": "drop"}]}, "Reference call 0 is malformed"),
        ({"same_data_as": [{"name": "delete_record", "arguments": {"key": 1}}]}, "Reference call 0 is malformed"),
        ({"called": "update_record", "where": {"changes.txet": 1}, "count": 0}, "Did you mean 'text'?"),
        ({"called": "get_record", "before": "get_record", "count": 0}, "another tool"),
        ({"changed": "notes", "where": {"n": {"contains": "0"}}, "count": 0}, "could never fail"),
        ({"changed": "notes", "count": {"gte": 3, "lte": 1}}, "could never pass"),
        ({"no_other_changes": False}, "`no_other_changes`"),
        ({"no_other_changes": 1}, "`no_other_changes`"),
    ]:
        response = worked.request("POST", "/checks", {"checks": [{"added": "notes"}, check]})
        assert refusal(response) == (400, "invalid_request"), check
        assert response.json["detail"].startswith("`checks.1`: ")
        assert message in response.json["detail"]
    for body in ({"checks": []}, {"checks": [NO_OTHER], "run": 2}):
        assert refusal(worked.request("POST", "/checks", body)) == (400, "invalid_request")


def test_quoting_an_argument_does_not_hide_a_call_from_a_check(app):
    sandbox = app.sandbox(NOTES)
    sandbox.call("update_record", collection="notes", id="2", changes='{"n": 60}')
    sandbox.call("search_records", collection="notes")
    hidden = [
        ("update_record", {"id": 2}),
        ("update_record", {"changes.n": {"gt": 50}}),
        ("search_records", {"limit": 20}),
    ]
    verdict = sandbox.grade(*({"called": tool, "where": where, "count": 0} for tool, where in hidden))
    assert [result["passed"] for result in verdict["results"]] == [False] * 3


def test_a_check_on_a_field_that_the_run_should_add_fails_instead_of_being_refused(app):
    flag = {"name": "flag", "inputSchema": {"type": "object"}, "op": "update", "collection": "notes", "id": 1}
    declared = app.sandbox(NOTES, tools=[flag | {"changes": {"flagged": True}}])
    check = {"changed": "notes", "where": {"flagged": True}}
    assert not declared.grade(check)["passed"]
    own = app.sandbox(NOTES | {"log": []})
    own.call("create_record", collection="log", record={"severity": "high"})
    verdict = own.grade(check | {"new_fields": ["flagged"]}, {"added": "log", "where": {"level": "high"}})
    assert [result["passed"] for result in verdict["results"]] == [False, False]
