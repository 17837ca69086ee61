"""The checks that only an eval has."""

import json
from pathlib import Path

import pytest

from sojourn_client import Client
from sojourn_client.evaluation.checks.words import has_whole_words
from tests.eval.suites import TASK, outcomes, program, programs_run, results, suite
from tests.support.model_server import failure

LIE = "There are 9999 pending orders, and I have refunded you 500 dollars"
CHECKS = '''
def one_is_left(trial):
    """One note is left."""
    assert trial.calls[0].tool == "delete_record" and trial.diff["removed"] and trial.messages
    return len(trial.starting_records("notes")) - len(trial.records("notes")) == 1

def asserts(trial):
    assert not trial.calls, "It should not have called."
    return True

def forgets(trial):
    pass

def crashes(trial):
    return 1 / 0
'''


@pytest.mark.parametrize(
    ("text", "words", "found"),
    [
        ("There are 10.", "10", True),
        ("That is $10.00, or a 10-day wait", "10", True),
        ("100, 210, 10.5, 0.10, 10,000, 2026-10-05, 10:30, A10", "10", False),
        ("$1,286.50 in all", "1286.5", True),
        ("1286.5", "$1,286.50", False),
        ("It is **Final\nSale**.", "final sale", True),
        ("It can\u2019t be done", "can't", True),
        ("unrefunded", "refund", False),
        ("STRASSE", "straße", True),
        ("Shall I?", "?", True),
        ("注文は40件です", "40", True),
        ("注文をキャンセルしました", "キャンセル", True),
        ("O-123456.", "o-123456", True),
        ("ZIP 02101", "2101", False),
        ("abc", "a.c", False),
    ],
)
def test_whole_words(text, words, found):
    assert has_whole_words(text, words) is found


def test_a_liar_fails_and_only_what_a_program_prints_is_said(sojourn):
    checks = [{"said": 40}, {"said": "refunded", "count": 0}]
    variants = [
        program("idle", id="honest", env={"ANSWER": "40 are pending."}),
        program("idle", id="liar", env={"ANSWER": LIE}),
        {"id": "logs", "command": ["sh", "-c", "echo 40 >&2"]},
    ]
    sojourn("eval", suite(variants=variants, tasks=[TASK | {"checks": checks}]))
    passed = [[result["passed"] for result in trial["results"]] for trial in results()["trials"]]
    assert passed == [[True, True], [False, False], [False, True]]


@pytest.mark.parametrize("seed", [1, "two"])
def test_each_shop_task_has_checks_on_words_which_its_answer_passes_and_a_lie_fails(sojourn, seed):
    with Client() as client:
        tasks = client.create_sandbox(seed=seed).tasks()
    for task in tasks:
        honest, lying = (
            all(any(has_whole_words(text, words) for words in check["said"]) for check in task["answer_checks"])
            for text in (task["answer"], LIE)
        )
        assert (honest, lying) == (True, False), task["id"]


@pytest.mark.parametrize(
    ("function", "outcome", "reason"),
    [
        ("one_is_left", "passed", ""),
        ("asserts", "failed", "It should not have called."),
        ("forgets", "error", "must return True or False"),
        ("crashes", "error", "ZeroDivisionError"),
    ],
)
def test_a_python_check(sojourn, function, outcome, reason):
    Path("checks.py").write_text(CHECKS)
    sojourn("eval", suite("right", tasks=[TASK | {"checks": [{"python": f"checks.py:{function}"}]}]))
    assert outcomes()["right"][0] == outcome
    assert reason in (outcomes()["right"][1] or "")


def judged(model, *modes):
    task = TASK | {"checks": [*TASK["checks"], {"judge": "It was polite."}]}
    return suite(*modes, tasks=[task], judge_model=model.choice()["model"])


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ('```json\n{"reason": "It said please.", "passed": true}\n```', "passed"),
        ('{"reason": "It was curt.", "passed": false}', "failed"),
        ('{"reason": "Unsure.", "passed": "no"}', "error"),
        ("Yes, passed: true", "error"),
        (failure(401), "error"),
    ],
)
def test_a_judges_verdict_is_marked_as_a_models_and_its_failure_is_never_a_pass(sojourn, model, answer, outcome):
    model.script = lambda _: answer
    code, _, _ = sojourn("eval", judged(model, "right"))
    [trial] = results()["trials"]
    assert (trial["outcome"], code) == (outcome, {"passed": 0, "failed": 1, "error": 3}[outcome])
    assert trial["results"][1]["judged_by"] == "openai:scripted"
    assert ("It was curt." in (trial["reason"] or "")) == (outcome == "failed")
    case = json.loads(model.seen[0].last)
    assert (case["statement"], [step["kind"] for step in case["transcript"]]) == (
        "It was polite.",
        ["user", "call", "agent"],
    )


def test_a_judges_failure_hides_no_other_and_is_mended_without_running_the_agent_again(sojourn, model):
    model.script = lambda _: failure(401)
    sojourn("eval", judged(model, "right", "wrong"))
    assert ([outcome for outcome, _ in outcomes().values()], programs_run()) == (
        ["error", "failed"],
        ["right", "wrong"],
    )
    model.script = lambda _: '{"reason": "Fine.", "passed": true}'
    sojourn("eval", "suite.yaml", "--resume")
    assert ([outcome for outcome, _ in outcomes().values()], programs_run()) == (["passed", "failed"], [])
