from random import Random
from statistics import fmean

import pytest

from sojourn_client.evaluation.scoring import scores, statistics
from sojourn_client.evaluation.scoring.scores import Score
from sojourn_client.evaluation.scoring.statistics import Tally, TaskPair
from sojourn_client.evaluation.trials.trial import Grade, Trial

PASSED = [Grade(passed=True, expected="this", actual="This.")]
MARKS = {"+": {"results": PASSED}, "-": {"failure": "It crashed."}, "!": {"trouble": "outage"}}


def score(*tasks):
    trials = [
        Trial(variant="v", task=str(t), number=n, **MARKS[mark])
        for t, marks in enumerate(tasks)
        for n, mark in enumerate(marks)
    ]
    return scores.score("v", trials)


def drawn(random, chances, trials):
    tasks = {str(t): Tally(sum(random.random() < p for _ in range(trials)), trials) for t, p in enumerate(chances)}
    return Score.model_construct(variant="v", tasks=tasks)


def verdicts(before, after, trials, times=400):
    random = Random(1)
    return [scores.compare(drawn(random, before, trials), drawn(random, after, trials)).verdict for _ in range(times)]


def test_pass_k_is_the_chance_that_k_trials_all_pass_and_errors_do_not_count():
    found = score("++++", "++--", "+!!!", "!!!!")
    assert (found.passed, found.failed, found.errors) == (7, 2, 7)
    assert found.pass_k == pytest.approx({1: (1 + 0.5 + 1) / 3, 2: (1 + 1 / 6) / 2, 3: 0.5, 4: 0.5})


@pytest.mark.parametrize(
    ("baseline", "other", "verdict"),
    [
        (["-"] * 8, ["+"] * 8, "better"),
        (["+"] * 8, ["-"] * 8, "worse"),
        (["+"] * 20, ["+"] * 20, "inconclusive"),
        (["++++"] * 20, ["++++"] * 19 + ["----"], "worse"),
        (["!"] * 8, ["+"] * 8, "inconclusive"),
        (["+" * 20, "-!!!"], ["+!!!", "-" * 20], "inconclusive"),
    ],
    ids=["better", "worse", "equal", "one task broke", "nothing to pair", "errors that hit hard and easy tasks"],
)
def test_the_verdict(baseline, other, verdict):
    assert scores.compare(score(*baseline), score(*other)).verdict == verdict


def test_tasks_that_always_fail_now_are_named():
    found = scores.compare(score(*["++++"] * 20), score(*["----"] * 5, "+++-", *["++++"] * 14))
    assert (found.verdict, list(found.broke), found.more_trials) == ("worse", ["0", "1", "2", "3", "4"], None)


def test_a_fall_that_is_spread_names_its_largest_parts():
    found = scores.compare(score(*["++++"] * 8), score(*["+++-"] * 7, "++--"))
    assert (found.verdict, found.broke, next(iter(found.largest_falls))) == ("worse", {}, "7")


def test_many_trials_settle_these_tasks_but_say_nothing_of_others():
    found = scores.compare(score(*["-" * 50] * 3), score(*["+" * 50] * 3))
    assert (found.verdict, found.low < 0) == ("better", True)


def test_one_task_gives_fishers_exact_test():
    assert statistics.tails([TaskPair(Tally(3, 4), Tally(1, 4))]) == pytest.approx((17 / 70, 69 / 70))


@pytest.mark.parametrize("trials", [1, 4, 20])
@pytest.mark.parametrize("chances", [[0.9] * 20, [n / 19 for n in range(20)]], ids=["alike", "from hard to easy"])
def test_false_alarms_are_at_most_5_percent(chances, trials):
    assert fmean(verdict != "inconclusive" for verdict in verdicts(chances, chances, trials)) <= 0.05


def test_a_fall_from_90_to_80_percent_is_found_and_more_surely_with_more_trials():
    power = [fmean(v == "worse" for v in verdicts([0.9] * 20, [0.8] * 20, trials)) for trials in (4, 10, 20)]
    assert (power == sorted(power), power[-1] >= 0.9) == (True, True)


def test_the_trials_advised_are_about_enough():
    found = scores.compare(score(*["++++"] * 12, *["+++-"] * 8), score(*["++++"] * 4, *["+++-"] * 16))
    assert (found.verdict, found.to_show) == ("inconclusive", pytest.approx(0.1))
    assert 0.7 <= fmean(v == "worse" for v in verdicts([0.9] * 20, [0.8] * 20, 4 + found.more_trials)) <= 0.95


def test_several_comparisons_share_the_allowance():
    assert [scores.compare(score("++++"), score("----"), n).verdict for n in (1, 2)] == ["worse", "inconclusive"]


def test_the_t_quantile_matches_the_tables():
    assert [statistics.t_quantile(0.975, n) for n in (3, 10, 30)] == pytest.approx([3.182, 2.228, 2.042], rel=0.01)


@pytest.mark.parametrize(("tasks", "gain"), [(5, 0), (20, 0), (20, 0.3), (60, 0.1)])
def test_the_interval_holds_the_true_difference_as_often_as_it_says(tasks, gain):
    random, held = Random(1), []

    def rate(chance):
        return fmean(random.random() < chance for _ in range(4))

    for _ in range(600):
        chances = [random.uniform(0, 1 - gain) for _ in range(tasks)]
        low, high = statistics.interval([rate(chance + gain) - rate(chance) for chance in chances], 0.95)
        held.append(low <= gain <= high)
    assert fmean(held) >= 0.94
