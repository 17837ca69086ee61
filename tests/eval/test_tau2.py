import sys
from pathlib import Path

import pytest

from tests.eval.suites import results, steps, suite
from tests.support.model_server import use


@pytest.fixture
def tau2(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).with_name("tau2_stand_in"))
    for name in ("LITELLM_LOCAL_MODEL_COST_MAP", "LOGURU_LEVEL"):
        monkeypatch.setenv(name, "set by the test")
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] == "tau2"]:
        del sys.modules[name]


def run(sojourn, model, *moves, domain="library", tasks=(0,)):
    def script(seen):
        if seen.system == "Play this reader: You want zebras.":
            return "Zebras, please." if len(seen.said) == 1 else "###TRANSFER###"
        if "judge" in seen.system:
            return '{"reason": "Kind enough.", "passed": true}'
        return moves[sum(role == "tool" for role, _ in seen.said)]

    model.script = script
    options = {"variants": [{"id": "m", **model.choice()}], "user_model": model.choice()["model"], "parallel": 1}
    return sojourn("eval", suite(sandbox={"tau2": domain}, tasks=tasks and list(tasks), **options))


def test_a_domain_runs_with_its_own_tools_policy_tasks_and_user(sojourn, model, tau2):
    code, _, _ = run(
        sojourn, model, use("lend", book_id="none"), use("lend", book_id="zebras"), "1,199 left", tasks=None
    )
    first, second = results()["trials"]
    assert (code, [len(trial["results"]) for trial in (first, second)]) == (0, [2, 3])
    assert steps(first) == [("user", "Zebras, please."), ("call", "lend"), ("call", "lend"), ("agent", "1,199 left")]
    assert first["transcript"][1]["error"] == "rejected: Error: No such book"
    assert "Lend one book at a time." in model.seen[1].system


def test_changes_are_written_back_and_records_keep_the_domains_order(sojourn, model, tau2):
    run(sojourn, model, use("lend", book_id="ants"), use("take_back", loan_id="old"), use("shelf"), "119")
    [trial] = results()["trials"]
    assert (trial["outcome"], trial["transcript"][3]["result"]) == ("failed", "zebras:1200 ants:1200 new")
    assert [(change["collection"], change["id"]) for change in trial["diff"]] == [("loans", "new"), ("loans", "old")]
    assert "books zebras copies: 1200, but should be 1199" in trial["results"][0]["actual"]


@pytest.mark.parametrize(("domain", "message"), [("phones", "the user has tools"), ("libary", "mean 'library'?")])
def test_a_domain_that_cannot_run_is_refused(sojourn, model, tau2, domain, message):
    code, _, err = run(sojourn, model, domain=domain)
    assert (code, message in err) == (2, True)


def test_without_the_benchmark_the_message_says_where_it_is(sojourn, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "tau2", None)
    assert "sierra-research/tau2-bench" in run(sojourn, model)[2]
