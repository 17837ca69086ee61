"""What counts as the agent's failure and what does not, and what a bad suite is told."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from sojourn_client import Client
from sojourn_client.evaluation.trials import conversation, runner
from sojourn_local import embedded
from sojourn_local.template import ROOT
from tests.eval.suites import DELETE, TASK, outcomes, program, results, suite
from tests.support.app import NOTES
from tests.support.model_server import Answer, failure, use


def test_the_careful_agent_beats_the_careless_one_within_the_default_caps(sojourn):
    caps = {"SOJOURN_SANDBOXES_PER_HOUR": "300", "SOJOURN_CALLS_PER_MINUTE": "1200", "SOJOURN_DAILY_UNITS": "2000000"}
    with embedded.running(environment=caps) as url:
        code, out, _ = sojourn("eval", ROOT / "examples/eval/suite.yaml", "--url", url)
    assert (code, "careful against careless: better." in out) == (0, True)
    careless, careful = results()["variants"]
    assert (careful["passed"], careful["pass_k"]["4"], careless["errors"], len(results()["trials"])) == (80, 1, 0, 160)
    assert careless["pass_rate"] < 0.5
    assert results()["do_nothing_pass_rate"] == 0


def test_each_trial_starts_alike(sojourn):
    code, _, _ = sojourn("eval", suite("right", "wrong", trials=3, parallel=1))
    found = [(trial["outcome"], trial["calls"]) for trial in results()["trials"]]
    assert found == [("passed", 1)] * 3 + [("failed", 2)] * 3
    assert (code, results()["comparisons"][0]["verdict"], Path("pwned").exists()) == (1, "inconclusive", False)


def test_the_exit_code_is_for_ci(sojourn):
    assert sojourn("eval", suite("right"))[0] == 0
    assert sojourn("eval", suite("wrong"))[0] == 1
    assert sojourn("eval", suite("right", "wrong", min_pass_rate=0.5))[0] == 1
    assert sojourn("eval", suite("right", "idle", tasks=[TASK | {"id": n} for n in range(7)]))[0] == 1


def test_a_crash_or_a_hang_is_the_agents_failure(sojourn):
    sojourn("eval", suite("crash"))
    assert outcomes() == {"crash": ("failed", "It exited with 1.")}
    sojourn("eval", suite("hang", timeout_seconds=0.3))
    assert outcomes() == {"hang": ("failed", "It did not finish within 0.3 seconds.")}


def test_a_runaway_fails_although_its_checks_would_pass(sojourn, model):
    model.script = lambda _: Answer(calls=[DELETE])
    variants = [program("loops"), {"id": "model", **model.choice()}]
    assert sojourn("eval", suite(variants=variants, max_calls=6, min_pass_rate=1))[0] == 1
    assert set(outcomes().values()) == {("failed", "It went past the limit of 6 tool calls (`max_calls`).")}
    assert [(trial["calls"], trial["results"][0]["passed"]) for trial in results()["trials"]] == [(6, True)] * 2


def test_a_runaway_fails_at_the_sandboxs_own_cap_too_and_takes_no_calls_from_the_next_trial(sojourn):
    variants = [program("many"), program("right"), program("many", id="direct", direct=True)]
    with embedded.running(environment={"SOJOURN_MAX_CALLS": "4"}) as url:
        sojourn("eval", suite(variants=variants, trials=2, parallel=1), "--url", url)
        assert [(score["passed"], score["failed"]) for score in results()["variants"]] == [(0, 2), (2, 0), (0, 2)]
        assert "limit of 4 tool calls" in outcomes()["direct"][1]
        assert "above the 4 calls" in sojourn("eval", suite("right", max_calls=5), "--url", url)[2]


def test_an_agent_behind_an_address_may_use_all_of_its_calls_in_one_turn(sojourn, model):
    model.script = lambda _: Answer(calls=[DELETE]) if len(model.seen) <= 25 else "Done."
    assert sojourn("eval", suite(variants=[{"id": "model", **model.choice()}], max_calls=25))[0] == 0
    assert results()["trials"][0]["calls"] == 25


def test_a_runaway_that_calls_directly_is_stopped_too(sojourn, monkeypatch):
    monkeypatch.setattr(conversation, "_LOOKS_AT_THE_TRACE_EVERY", 0)
    sojourn("eval", suite(variants=[program("loops", direct=True)], max_calls=3, timeout_seconds=7000))
    assert outcomes() == {"loops": ("failed", "It went past the limit of 3 tool calls (`max_calls`).")}


def test_a_variant_that_always_crashes_is_not_let_through_by_a_baseline_that_does_too(sojourn):
    code, out, _ = sojourn("eval", suite(variants=[program("crash", id="old"), program("crash", id="new")]))
    assert (code, "new finished no trial at all.\n  The first: It exited with 1." in out) == (1, True)


def test_an_eval_in_which_nothing_passes_says_that_it_shows_nothing(sojourn):
    code, out, _ = sojourn("eval", suite("idle", "wrong"))
    assert (code, "could not have shown a regression.\n  The first: Expected exactly 1 removed" in out) == (0, True)


def test_a_number_that_stands_for_text_keeps_its_spelling(sojourn):
    Path("suite.yaml").write_text("""
        sandbox: {data: {prices: [{id: 1, amount: 9.50}]}}
        variants: [{id: 1.10, command: [sh, -c, 'echo $VERSION $0 $SOJOURN_PROMPT', 0.70], env: {VERSION: 2.10}}]
        tasks: [{id: a, prompt: 10.50, checks: [{changed: prices, where: {amount: {gt: 9.50}}, count: 0}]}]
    """)
    assert sojourn("eval", "suite.yaml", "--trials", 1)[0] == 0
    assert [(trial["variant"], trial["output"]) for trial in results()["trials"]] == [("1.10", "2.10 0.70 10.50")]


def test_an_outage_counts_for_nothing(sojourn):
    code, _, _ = sojourn("eval", suite("right", "outage"))
    assert (code, outcomes()["outage"][0], results()["variants"][1]["pass_rate"]) == (3, "error", None)
    assert len(ElementTree.parse("build/eval/junit.xml").findall(".//error")) == 1


@pytest.mark.parametrize("way", ["relay", "direct", "loop"])
def test_the_rate_cap_never_counts_against_an_agent(sojourn, model, monkeypatch, time_machine, way):
    """The first trial's call uses up the minute, which ends when the eval waits."""
    time_machine.move_to("2030-01-01 00:00:00Z", tick=False)
    waited = []
    monkeypatch.setattr(runner.Runner, "_pause", lambda _, seconds: waited.append(seconds) or time_machine.shift(60))
    model.script = lambda seen: Answer(calls=[DELETE]) if len(seen.said) == 1 else "Done."
    variant = {"id": "loop", **model.choice()} if way == "loop" else program("right", direct=way == "direct")
    with embedded.running(environment={"SOJOURN_CALLS_PER_MINUTE": "40"}) as url, Client(url) as client:
        other = client.create_sandbox(data=NOTES)
        for _ in range(39):
            other.call("list_collections")
        code, _, _ = sojourn("eval", suite(variants=[variant], trials=2, parallel=1), "--url", url)
    assert (code, results()["variants"][0]["passed"], waited) == (0, 2, [60])


def test_a_program_reaches_a_twin_under_an_address_of_its_own_run(sojourn):
    note = {"type": "object", "properties": {"id": {"type": "integer"}, "text": {"type": "string"}}}
    body = {"description": "A note.", "content": {"application/json": {"schema": note}}}
    by_id = {"parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}]}
    paths = {
        "/notes": {"post": {"operationId": "add", "requestBody": body, "responses": {"201": body}}},
        "/notes/{id}": {"get": {"operationId": "read", "responses": {"200": body}, **by_id}},
    }
    sandbox = {"openapi": {"openapi": "3.0.3", "info": {"title": "Notes", "version": "1"}, "paths": paths}}
    code = "import httpx2, sys; httpx2.post(sys.argv[1], json={'text': 'new'}); print(sys.argv[1])"
    variants = [{"id": "http", "command": ["{python}", "-c", code, "{api_url}/notes"]}]
    task = TASK | {"checks": [{"added": "notes", "where": {"text": "new"}}, {"said": "/run1-", "whole_words": False}]}
    assert sojourn("eval", suite(sandbox=sandbox, variants=variants, tasks=[task]))[0] == 0


def test_a_task_may_have_faults_of_its_own(sojourn):
    faulty = TASK | {"id": "faulty", "faults": [{"tool": "delete_record", "error": "Down."}]}
    sojourn("eval", suite("right", tasks=[faulty, TASK], trials=2, parallel=1))
    assert results()["variants"][0]["tasks"] == {"faulty": [0, 2], "delete": [2, 2]}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"trails": 3}, "`trails` is not used. Did you mean 'trials'?"),
        ({"tasks": None}, "`tasks` is required"),
        ({"tasks": [TASK, TASK]}, "like an earlier one"),
        ({"tasks": [TASK | {"checks": [{"removed": "note"}]}]}, "`tasks.0.checks` is malformed"),
        ({"tasks": [TASK | {"checks": [{"said": "a"}, {"sayd": "b"}]}]}, "is malformed: `checks.1`"),
        ({"tasks": [TASK | {"checks": [{"said": " "}]}]}, "`said.0`"),
        ({"tasks": [TASK | {"checks": [{"said": "a", "before": "delete"}]}]}, "Did you mean 'delete_record'?"),
        ({"tasks": [TASK | {"checks": [{"asked": True}]}]}, "needs a `user`"),
        ({"tasks": [TASK | {"checks": [{"judge": "Kind."}]}]}, "Give the suite a `judge_model`"),
        ({"tasks": [TASK | {"checks": [{"python": "none.py:check"}]}]}, "There is no file"),
        ({"tasks": [TASK | {"user": {"instructions": "Be brief."}}]}, "`user_model` is required"),
        ({"tasks": [TASK | {"faults": [{"tool": "drop", "error": "No."}]}]}, "`tasks.0.faults` is malformed"),
        ({"user_model": {"provider": "openai"}}, "`user_model` needs a `model_id`"),
        ({"sandbox": {}, "tasks": ["move_huose"]}, "Did you mean 'move_house'?"),
        ({"sandbox": {"scenario": "./none"}}, "has neither scenario.py nor data/"),
        ({"variants": [{"id": "a"}]}, "needs either `command` or `agent`"),
        ({"variants": [{"id": "a", "command": "./missing"}]}, "not a program"),
    ],
)
def test_a_bad_suite_is_named_by_file_and_line_before_any_trial(sojourn, more, message):
    code, _, err = sojourn("eval", suite("right", **more))
    assert (code, err.startswith("sojourn: suite.yaml:"), Path("runs.log").exists()) == (2, True, False)
    assert message in err


def test_an_agent_folder_is_run_by_our_own_loop_and_its_providers_outage_is_not_its_failure(sojourn, model):
    names = ("good", "idle", "down", "confused", "mute")
    for name in names:
        Path(name).mkdir()
        Path(name, "agent.yaml").write_text(yaml.dump({"id": name, "name": name, **model.choice()}))
    model.script = lambda seen: {"idle": "No.", "down": failure(401), "confused": use("nothing"), "mute": ""}.get(
        seen.agent, Answer(calls=[DELETE]) if len(seen.said) == 1 else "Done."
    )
    sojourn("eval", suite(variants=[{"id": name, "agent": name} for name in names], max_calls=3))
    assert [outcome for outcome, _ in outcomes().values()] == ["passed", "failed", "error", "failed", "failed"]
    assert "search_records" in model.seen[0].tools
    assert "no tool 'nothing'" in results()["trials"][3]["transcript"][1]["error"]
