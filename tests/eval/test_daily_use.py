"""Saved trials, stored baselines, choosing what to run, and running with no server."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from sojourn.agent.config import ModelChoice
from sojourn_client import client, own_stack
from sojourn_client.evaluation.trials.runner import Runner
from sojourn_client.evaluation.usage import Tokens
from sojourn_local.template import ROOT
from tests.eval.suites import DELETE, TASK, outcomes, program, programs_run, results, suite
from tests.support.model_server import Answer

TASKS = [TASK | {"id": name} for name in "ab"]
SECOND_TRIAL_HANGS = "[ {trial} = 1 ] || [ -e go ] || { echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 60; }; echo done"


def test_a_cancelled_eval_stops_its_agents_and_keeps_what_had_ended(sojourn):
    variants = [{"id": "slow", "command": ["sh", "-c", f"echo {{trial}} >> runs.log; {SECOND_TRIAL_HANGS}"]}]
    path = suite(variants=variants, tasks=[TASK | {"checks": [{"said": "done"}]}], trials=2, parallel=1)
    Path("build/eval").mkdir(parents=True)
    Path("build/eval/junit.xml").write_text("of yesterday")
    with subprocess.Popen([Path(sys.executable).with_name("sojourn"), "eval", path]) as run:
        while run.poll() is None and not (Path("pid").exists() and Path("build/eval/trials.jsonl").exists()):
            time.sleep(0.05)
        assert not Path("build/eval/junit.xml").exists()
        run.terminate()
    assert run.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)
    assert "interrupted with 1 trial to go" in ElementTree.parse("build/eval/junit.xml").find(".//error").get("message")
    assert programs_run() == ["1", "2"]

    Path("go").touch()
    with Path("build/eval/trials.jsonl").open("a") as saved:
        saved.write('{"variant": "cut off by a kill')
    assert (sojourn("eval", path, "--resume")[0], programs_run(), results()["variants"][0]["passed"]) == (0, ["2"], 2)


def test_resuming_never_takes_up_the_trials_of_the_eval_before(sojourn, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    sojourn("eval", suite("right"))
    with monkeypatch.context() as patched:
        patched.setattr(Runner, "run", interrupt)
        assert sojourn("eval", suite("right"))[0] == 130
    assert (sojourn("eval", suite("right"), "--resume")[0], programs_run()) == (0, ["right", "right"])


def test_a_bad_suite_leaves_no_earlier_report_but_loses_no_trial(sojourn):
    sojourn("eval", suite("right"))
    assert sojourn("eval", suite("right", trails=2))[0] == 2
    assert [path.name for path in Path("build/eval").iterdir()] == ["trials.jsonl"]


def test_resume_runs_again_only_what_has_changed(sojourn):
    sojourn("eval", suite("right", "wrong", tasks=TASKS))
    programs_run()
    sojourn("eval", suite("right", "wrong", tasks=[TASKS[0], TASKS[1] | {"prompt": "Other."}]), "--resume")
    assert programs_run() == ["right", "wrong"]
    variants = [program("right"), program("wrong", env={"NEW": 1})]
    sojourn("eval", suite(variants=variants, tasks=TASKS[:1]), "--resume")
    assert programs_run() == ["wrong"]
    Path("agent.py").write_text(Path("agent.py").read_text() + "# Changed.")
    sojourn("eval", "suite.yaml", "--resume")
    assert programs_run() == ["right", "wrong"]


def test_regrading_runs_no_agent_and_keeps_a_random_seed(sojourn, model):
    model.script = lambda seen: Answer(calls=[("list_orders", {"status": "pending"})]) if len(seen.said) == 1 else "40"
    task, more = {"id": "look", "prompt": "How many?"}, {"sandbox": {}, "variants": [{"id": "m", **model.choice()}]}
    assert sojourn("eval", suite(tasks=[task | {"checks": [{"said": 41}]}], **more), "--trials", 2)[0] == 1
    seed, asked = results()["seed"], len(model.seen)
    mended = task | {"checks": [{"said": 40}, {"called": "list_orders"}]}
    more["variants"][0]["model"]["api_key"] = "env:NOT_AT_HAND"
    assert sojourn("eval", suite(tasks=[mended], **more), "--regrade")[0] == 0
    assert (results()["seed"], len(model.seen), len(results()["trials"])) == (seed, asked, 2)


def test_regrading_copes_with_tool_names_that_the_agent_made_up(sojourn):
    file = suite("right")
    Path("agent.py").write_text(Path("agent.py").read_text().replace("delete_record", "notes/delete"))
    for more in ([], ["--regrade"]):
        assert sojourn("eval", file, *more)[0] == 1
        assert [(trial["outcome"], trial["calls"]) for trial in results()["trials"]] == [("failed", 1)]


def test_regrading_refuses_trials_that_no_longer_fit(sojourn):
    assert "no saved trials" in sojourn("eval", suite("right"), "--regrade")[2]
    sojourn("eval", suite("right"))
    assert "was not saved with" in sojourn("eval", suite("right", tasks=[TASK | {"prompt": "New."}]), "--regrade")[2]
    other = {"data": {"notes": [{"id": 1, "text": "other"}]}}
    assert "now have other effects" in sojourn("eval", suite("right", sandbox=other), "--regrade")[2]


def test_a_baseline_may_be_the_last_runs_results(sojourn):
    sojourn("eval", suite(variants=[program("right", id="ours")], tasks=TASKS, trials=4))
    changed = [TASKS[0], TASKS[1] | {"checks": [{"removed": "notes"}]}]
    command = ["eval", suite(variants=[program("wrong", id="ours")], tasks=changed, trials=4)]
    for more in ([], ["--resume"]):
        code, out, _ = sojourn(*command, "--baseline", "build/eval/results.json", *more)
        assert (code, "ours against ours (stored): worse. -100 points on 1 task" in out) == (1, True)
    assert "changed since the baseline: b." in out
    assert "ours (stored) #1" in Path("build/eval/report.html").read_text()
    assert "has none of these tasks" in sojourn(*command, "--baseline", "build/eval/baseline.json", "--task", "b")[2]
    assert "not the results.json" in sojourn(*command, "--baseline", "suite.yaml")[2]


def test_results_without_transcripts_serve_as_a_baseline(sojourn):
    score = {"variant": "old", "passed": 4, "failed": 0, "errors": 0, "pass_rate": 1, "pass_k": {"1": 1}}
    score |= {"mean_calls": 1, "mean_seconds": 1, "tasks": {"delete": [4, 4]}}
    trials = [{"variant": "old", "task": "delete", "number": 1, "outcome": "passed", "trace": []}]
    stored = {"seed": 1, "prompts": {"delete": TASK["prompt"]}, "variants": [score], "trials": trials}
    Path("old.json").write_text(json.dumps(stored))
    assert "wrong against old (stored): worse" in sojourn("eval", suite("wrong", trials=4), "--baseline", "old.json")[1]


def test_tasks_variants_and_an_agent_can_be_chosen(sojourn, model):
    path = suite("right", "wrong", tasks=TASKS)
    assert sojourn("eval", path, "--task", "b", "--variant", "right")[0] == 0
    assert [(trial["variant"], trial["task"]) for trial in results()["trials"]] == [("right", "b")]
    assert "It has: a, b." in sojourn("eval", path, "--task", "c")[2]
    Path("mine").mkdir()
    Path("mine/agent.yaml").write_text(json.dumps({"id": "mine", "name": "Mine", **model.choice()}))
    sojourn("eval", path, "--agent", "mine")
    assert list(outcomes()) == ["right", "mine"]


def test_tokens_and_cost_are_given_where_they_are_known(sojourn, model):
    model.script = lambda seen: Answer(calls=[DELETE]) if len(seen.said) == 1 else "Done."
    reports = ["sh", "-c", """echo '{"input_tokens": 5, "output_tokens": 2, "cost": 0.25}' > "$SOJOURN_USAGE_FILE" """]
    variants = [
        {"id": "priced", **model.choice(), "price": {"input": 1000, "output": 2000, "cached_input": 100}},
        {"id": "unpriced", **model.choice()},
        {"id": "reports", "command": reports},
        program("right"),
    ]
    _, out, _ = sojourn("eval", suite(variants=variants, trials=2))
    found = [(score["mean_tokens"], score["mean_cost"]) for score in results()["variants"]]
    assert found == [(36, pytest.approx(2 * (7 + 0.4 + 14) / 1000)), (36, None), (7, 0.25), (None, None)]
    assert "reports, 10 tokens in and 4 out ($0.5000)" in out


@pytest.mark.parametrize(("model_id", "is_known"), [("gpt-4o-mini", True), ("no-such-model", False)])
def test_a_providers_own_model_has_its_list_price(model_id, is_known):
    tokens = Tokens(ModelChoice(provider="openai", model_id=model_id))
    tokens.add({"input_tokens": 1000, "output_tokens": 100})
    assert bool(tokens.usage.cost) is is_known


@pytest.fixture
def nothing_running(sojourn, monkeypatch):
    """In place of the usual address, one that is ours and where nothing listens."""
    monkeypatch.delenv("SOJOURN_URL")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setattr(client, "LOCAL_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        yield client.LOCAL_URL


def test_with_nothing_running_the_eval_holds_its_own_stack(sojourn, nothing_running, stack_url, monkeypatch):
    assert sojourn("eval", suite("right"))[0] == 0
    monkeypatch.setattr(client, "LOCAL_URL", stack_url)
    assert own_stack.server_at_hand() == stack_url


def test_a_scenario_folder_cannot_go_to_a_server(sojourn, stack_url):
    code, _, err = sojourn("eval", ROOT / "examples/eval/bikes/suite.yaml", "--url", stack_url)
    assert (code, "Leave out --url." in err) == (2, True)


def test_with_nothing_running_the_fixture_holds_its_own_stack(nothing_running):
    Path("test_mine.py").write_text(f"""
import pytest, sojourn_client.client
sojourn_client.client.LOCAL_URL = {nothing_running!r}

def test_shop(sojourn_sandbox):
    assert sojourn_sandbox.call("list_orders", status="pending")["total"] == 40

@pytest.mark.parametrize("sojourn_options", [{{"scenario": {str(ROOT / "examples/eval/bikes/rental")!r}}}] * 2)
def test_own_scenario(sojourn_sandbox):
    assert sojourn_sandbox.call("cancel", number=1)["status"] == "cancelled"
""")
    done = subprocess.run([sys.executable, "-m", "pytest", "test_mine.py"], capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout
