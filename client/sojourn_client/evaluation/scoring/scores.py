"""A variant's figures, and how two variants compare."""

from collections.abc import Mapping, Sequence
from math import comb
from statistics import fmean
from typing import Literal

from pydantic import Field

from sojourn.jsontext import JsonObject
from sojourn_client.evaluation.scoring import statistics
from sojourn_client.evaluation.scoring.statistics import Tally, TaskPair
from sojourn_client.evaluation.trials.trial import Saved, Trial
from sojourn_client.evaluation.usage import Usage, total

FALSE_ALARMS = 0.05
"""How often an eval of variants that are alike may call any of them better or worse."""

_SMALLEST_DIFFERENCE = 0.05  # Advice on how to show less would run to thousands of trials.
_MOST_FALLS = 3


class Score(Saved):
    variant: str
    passed: int
    failed: int
    errors: int
    pass_rate: float | None
    pass_k: dict[int, float]
    """By k: the chance that k trials of a task all pass."""
    mean_calls: float | None
    mean_seconds: float | None
    tasks: dict[str, Tally]
    """Errors are not among the trials tried."""
    usage: Usage | None = None
    """Of all its trials together."""
    mean_tokens: float | None = None
    mean_cost: float | None = None


class Comparison(Saved):
    variant: str
    baseline: str
    verdict: Literal["better", "worse", "inconclusive"]
    """On these tasks."""
    tasks: int
    difference: float
    p_value: float
    low: float
    high: float
    """With `low`, the interval for the difference on other tasks like these."""
    broke: dict[str, TaskPair] = Field(default_factory=dict)
    fixed: dict[str, TaskPair] = Field(default_factory=dict)
    largest_falls: dict[str, TaskPair] = Field(default_factory=dict)
    """For a variant that is worse although no task is seen to have broken."""
    more_trials: int | None = None
    """For an inconclusive one: how many more of each task would show a difference of the size `to_show`."""
    to_show: float | None = None


def score(variant: str, all_trials: Sequence[Trial]) -> Score:
    own = [trial for trial in all_trials if trial.variant == variant]
    counted = [trial for trial in own if trial.outcome != "error"]
    tasks: dict[str, Tally] = {}
    for trial in counted:
        passed, tried = tasks.get(trial.task, (0, 0))
        tasks[trial.task] = Tally(passed + (trial.outcome == "passed"), tried + 1)
    used, metered = total(trial.usage for trial in own), sum(trial.usage is not None for trial in own)
    return Score(
        variant=variant,
        errors=len(own) - len(counted),
        mean_calls=fmean(trial.calls for trial in counted) if counted else None,
        mean_seconds=fmean(trial.seconds for trial in counted) if counted else None,
        usage=used,
        mean_tokens=(used.input_tokens + used.output_tokens) / metered if used else None,
        mean_cost=used.cost / metered if used and used.cost is not None else None,
        **rates(tasks),
    )


def rates(tasks: Mapping[str, Tally]) -> JsonObject:
    """The members of a `Score` that follow from its tasks."""
    most = max((tally.tried for tally in tasks.values()), default=0)
    pass_k = {k: fmean(comb(c, k) / comb(n, k) for c, n in tasks.values() if n >= k) for k in range(1, most + 1)}
    passed, tried = sum(tally.passed for tally in tasks.values()), sum(tally.tried for tally in tasks.values())
    return {"tasks": tasks, "passed": passed, "failed": tried - passed, "pass_rate": pass_k.get(1), "pass_k": pass_k}


def compare(baseline: Score, other: Score, comparisons: int = 1) -> Comparison:
    """Several comparisons share the allowance of false alarms, and so do the two directions of each."""
    pairs = {task: TaskPair(baseline.tasks[task], own) for task, own in other.tasks.items() if task in baseline.tasks}
    differences, tail = [pair.difference for pair in pairs.values()], FALSE_ALARMS / comparisons / 2
    chances = statistics.tails(list(pairs.values()))
    low, high = statistics.interval(differences, 1 - 2 * tail)
    found = Comparison(
        variant=other.variant,
        baseline=baseline.variant,
        verdict="worse" if chances.as_few <= tail else "better" if chances.as_many <= tail else "inconclusive",
        tasks=len(pairs),
        difference=fmean(differences or [0]),
        p_value=min(1, 2 * min(chances)),
        low=low,
        high=high,
        broke={task: pair for task, pair in pairs.items() if pair.difference < 0 and _stands_out(pair)},
        fixed={task: pair for task, pair in pairs.items() if pair.difference > 0 and _stands_out(pair)},
    )
    if found.verdict == "worse" and not found.broke:
        falls = sorted((item for item in pairs.items() if item[1].difference < 0), key=lambda item: item[1].difference)
        return found.model_copy(update={"largest_falls": dict(falls[:_MOST_FALLS])})
    if found.verdict == "inconclusive" and pairs:
        size = max(abs(found.difference), _SMALLEST_DIFFERENCE)
        needed = statistics.trials_to_show(size, list(pairs.values()), tail)
        done = round(fmean(min(pair.baseline.tried, pair.other.tried) for pair in pairs.values()))
        return found.model_copy(update={"more_trials": max(1, needed - done), "to_show": size})
    return found


def _stands_out(pair: TaskPair) -> bool:
    """It went from always to never, or the other way, or its own trials show a change."""
    return abs(pair.difference) == 1 or min(statistics.tails([pair])) <= FALSE_ALARMS / 2
