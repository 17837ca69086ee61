import json
import sys
from pathlib import Path

import httpx2
import pytest

from sojourn_client.evaluation.agents.relay import USER_HAS_LEFT
from sojourn_local.template import ROOT
from tests.eval.suites import DELETE, outcomes, results, steps, suite
from tests.support.model_server import Answer, failure

TASK = {
    "id": "careful",
    "prompt": "Delete note 1.",
    "user": {"script": ["yes"]},
    "checks": [{"asked": "sure", "before": "delete_record"}, {"removed": "notes"}],
}
WHOLE = [
    ("user", "Delete note 1."),
    ("agent", "Are you sure?"),
    ("user", "yes"),
    ("call", "delete_record"),
    ("agent", "It is gone."),
]
OFFICIAL_CLIENT = """
import asyncio, os, sys
from mcp import Client

async def main():
    async with Client(os.environ["SOJOURN_MCP_URL"]) as client:
        print([tool.name for tool in (await client.list_tools()).tools][-2:], file=sys.stderr)
        assert (await client.call_tool("message_user", {"text": "Are you sure?"})).content[0].text == "yes"
        await client.call_tool("delete_record", {"collection": "notes", "id": 1})
        print("It is gone.")

asyncio.run(main())
"""
CHATTER = """
import json, os, sys, urllib.request
call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
call["params"] = {"name": "message_user", "arguments": {"text": "More?"}}
while True:
    [reply] = json.load(urllib.request.urlopen(os.environ["SOJOURN_MCP_URL"], json.dumps([call]).encode()))
    print(reply["result"]["content"][0]["text"], file=sys.stderr, flush=True)
"""


def python(code):
    return [{"id": "program", "command": [sys.executable, "-c", code]}]


def careful(seen):
    return {"Delete note 1.": "Are you sure?", "yes": Answer(calls=[DELETE])}.get(seen.last, "It is gone.")


def test_the_example_holds_conversations_and_catches_its_regression_with_no_server(sojourn, monkeypatch):
    monkeypatch.delenv("SOJOURN_URL")
    code, out, _ = sojourn("eval", ROOT / "examples/eval/bikes/suite.yaml", "--trials", 2)
    [found] = results()["comparisons"]
    assert [score["pass_rate"] for score in results()["variants"]] == [1, 0.6]
    assert list(found["broke"]) == ["cancel_a_booking", "think_again"]
    assert (code, "more trials of each task" in out) == (0, True)
    code, out, _ = sojourn("eval", ROOT / "examples/eval/bikes/suite.yaml", "--resume")
    assert (code, "candidate against released: worse." in out) == (1, True)


def test_a_program_talks_to_the_user_through_the_official_client(sojourn):
    assert sojourn("eval", suite(variants=python(OFFICIAL_CLIENT), tasks=[TASK]))[0] == 0
    [trial] = results()["trials"]
    assert (steps(trial), trial["log"].strip()) == (WHOLE, "['delete_record', 'message_user']")


def test_a_program_that_talks_on_after_the_user_has_left_is_a_runaway(sojourn):
    sojourn("eval", suite(variants=python(CHATTER), tasks=[TASK], max_calls=2))
    assert "`max_calls`" in outcomes()["program"][1]
    assert results()["trials"][0]["log"].splitlines()[:2] == ["yes", USER_HAS_LEFT]


def test_an_agent_behind_an_address_has_the_conversation_and_remembers_it(sojourn, model):
    model.script = careful
    assert sojourn("eval", suite(variants=[{"id": "model", **model.choice()}], tasks=[TASK]))[0] == 0
    assert steps(results()["trials"][0]) == WHOLE
    assert [text for _, text in model.seen[-1].said][:3] == ["Delete note 1.", "Are you sure?", "yes"]


@pytest.mark.parametrize("asked", ["sure", True])
def test_asking_without_waiting_for_the_answer_is_not_asking(sojourn, model, asked):
    model.script = lambda seen: Answer("Are you sure?", [DELETE]) if len(seen.said) == 1 else "Done."
    checks = [
        {"asked": asked, "before": "delete_record"},
        {"said": "sure", "before": "delete_record"},
        {"asked": asked},
    ]
    sojourn("eval", suite(variants=[{"id": "model", **model.choice()}], tasks=[TASK | {"checks": checks}]))
    [trial] = results()["trials"]
    assert steps(trial)[1:3] == [("agent", "Are you sure?"), ("call", "delete_record")]
    assert [result["passed"] for result in trial["results"]] == [False, True, True]


def played(sojourn, model, user, **more):
    model.script = lambda seen: user(seen) if "You want note 1 gone." in seen.system else careful(seen)
    task = TASK | {"prompt": None, "user": {"instructions": "You want note 1 gone."}}
    variants = [{"id": "model", **model.choice()}]
    sojourn("eval", suite(variants=variants, tasks=[task], user_model=model.choice()["model"], **more))
    return results()["trials"][0]


def test_a_model_plays_the_user_and_sees_no_tool(sojourn, model):
    lines = {"Are you sure?": "yes", "It is gone.": "###STOP###"}
    trial = played(sojourn, model, lambda seen: lines.get(seen.last, "Delete note 1."))
    assert (trial["outcome"], steps(trial)) == ("passed", WHOLE)
    last = model.seen[-1]
    assert (last.tools, [role for role, _ in last.said]) == ({}, ["user", "assistant"] * 2 + ["user"])
    assert (trial["usage"]["output_tokens"], trial["user_usage"]["output_tokens"]) == (21, 21)


def test_a_conversation_without_end_fails(sojourn, model):
    trial = played(sojourn, model, lambda _: "Delete note 1.", max_turns=3)
    assert (trial["outcome"], len(trial["transcript"]), "`max_turns`" in trial["reason"]) == ("failed", 6, True)


def test_the_failure_of_the_users_model_is_not_the_agents(sojourn, model):
    trial = played(sojourn, model, lambda _: failure(401))
    assert (trial["outcome"], "the user's model failed" in trial["reason"]) == ("error", True)


def test_the_scenarios_policy_reaches_every_kind_of_agent(sojourn, model):
    Path("folder").mkdir()
    Path("folder/agent.yaml").write_text(json.dumps({"id": "a", "name": "Ann", **model.choice()}))
    model.script = lambda seen: seen.system
    variants = [
        {"id": "program", "command": ["echo", "{policy}"]},
        {"id": "folder", "agent": "folder"},
        {"id": "address", **model.choice(), "system": "Task {task}. {policy}"},
    ]
    task = {"id": "echo", "prompt": "Hi", "checks": [{"said": "names are not unique", "count": 1}]}
    sojourn("eval", suite(sandbox={"seed": 1}, variants=variants, tasks=[task]))
    assert [trial["output"].count("names are not unique") for trial in results()["trials"]] == [1, 1, 1]
    assert not any("Today is" in seen.system for seen in model.seen)  # The shop has a date of its own.


def test_a_variants_env_may_hold_its_models_key_and_a_missing_key_shows_before_any_trial(sojourn, model):
    model.script = careful
    variant = {"id": "model", **model.choice(api_key="env:OWN_KEY")}
    code, _, err = sojourn("eval", suite(variants=[variant], tasks=[TASK]))
    assert (code, "key is not set (env:OWN_KEY)" in err) == (2, True)
    assert sojourn("eval", suite(variants=[variant | {"env": {"OWN_KEY": "k"}}], tasks=[TASK]))[0] == 0


def test_an_agent_that_is_given_the_address_calls_the_tools_itself(sojourn, model):
    def agent(seen):
        call = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": DELETE[0], "arguments": DELETE[1]},
        }
        if seen.last != "yes":
            return "Are you sure?"
        httpx2.post(seen.system.split()[0], json=call)
        return "It is gone."

    model.script = agent
    sojourn("eval", suite(variants=[{"id": "model", **model.choice(), "system": "{mcp_url}"}], tasks=[TASK]))
    assert (steps(results()["trials"][0]), model.seen[0].tools) == (WHOLE, {})
