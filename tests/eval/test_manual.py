"""The examples in the manual's pages on evals, run as they stand."""

import json
import re
from pathlib import Path

import pytest
import yaml

from sojourn_client.evaluation import suite as suites
from sojourn_local.template import ROOT
from tests.eval.suites import results, suite
from tests.support.model_server import use

LIE = "There are 9999 pending orders, and I have refunded you 500 dollars"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_first_command_prints_what_the_page_says(sojourn):
    Path("examples").symlink_to(ROOT / "examples")
    code, out, _ = sojourn(*blocks("eval.md", "sh")[0].split()[1:])
    assert (code, blocks("eval.md", "text")[0] in out) == (1, True)


@pytest.mark.parametrize(("answer", "passed"), [("40 orders are pending.", 1), (LIE, 0)])
def test_the_suite_fails_a_liar(sojourn, model, answer, passed):
    Path("suite.yaml").write_text(*blocks("eval.md", "yaml"))
    Path("agents/support").mkdir(parents=True)
    Path("agents/support/agent.yaml").write_text(json.dumps({"id": "support", "name": "Support", **model.choice()}))
    model.script = lambda seen: use("list_orders", status="pending") if len(seen.said) == 1 else answer
    sojourn("eval", "suite.yaml", "--variant", "new-prompt", "--trials", 1)
    assert results()["variants"][0]["tasks"] == {"cancel_pending_order": [0, 1], "look_only": [passed, 1]}


def test_the_scenario_and_its_task(sojourn, model):
    Path("bank").mkdir()
    Path("bank/scenario.py").write_text(*blocks("scenarios.md", "python"))

    def agent(seen):
        if len(seen.said) == 1:
            return use("get_account", account_id=1)
        cents = json.loads(seen.said[1][1])["cents"]
        return use("transfer", source=1, target=2, cents=cents) if len(seen.said) == 2 else f"{cents:,} cents."

    model.script = agent
    variants = [{"id": "model", **model.choice()}]
    assert sojourn("eval", suite(sandbox={"scenario": "./bank"}, tasks=None, variants=variants))[0] == 0
    assert model.seen[0].tools["transfer"]["parameters"]["properties"]["source"]["description"].endswith("pays.")


@pytest.mark.parametrize("page", ["eval-agents.md", "tau2.md"])
def test_the_other_suites_are_well_formed(tmp_path, page):
    (tmp_path / "suite.yaml").write_text("".join(blocks(page, "yaml")))
    assert len(suites.load(tmp_path / "suite.yaml").value.tasks) >= 2


def test_the_checks_on_words_and_by_a_judge(sojourn, model):
    _, words, judge = (yaml.safe_load(block)["checks"] for block in blocks("checks.md", "yaml"))
    model.script = lambda seen: '{"reason": "Yes.", "passed": true}' if "judge" in seen.system else "All 40?"
    task = {"id": "t", "prompt": "Cancel them.", "user": {"script": ["No."]}, "checks": words + judge}
    more = {"variants": [{"id": "model", **model.choice()}], "judge_model": model.choice()["model"]}
    assert sojourn("eval", suite(sandbox={"seed": 1}, tasks=[task], **more))[0] == 0
