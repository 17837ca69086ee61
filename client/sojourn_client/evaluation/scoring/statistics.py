"""The arithmetic of comparing two variants.

Two questions have different answers. "Is it worse on these tasks?" treats the tasks as fixed and each trial as a
draw, so more trials settle it. "Would it be worse on other tasks?" treats the tasks as a sample, so only more tasks do.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil, comb, sqrt
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

POWER = 0.8
"""The chance with which the number of trials that we advise shows a difference that is there."""

_NEGLIGIBLE = 1e-15


class Tally(NamedTuple):
    passed: int
    tried: int

    @property
    def rate(self) -> float:
        return self.passed / self.tried


class TaskPair(NamedTuple):
    """One task's trials under both variants."""

    baseline: Tally
    other: Tally

    @property
    def difference(self) -> float:
        return self.other.rate - self.baseline.rate

    @property
    def pooled(self) -> Tally:
        return Tally(self.baseline.passed + self.other.passed, self.baseline.tried + self.other.tried)


class Tails(NamedTuple):
    """If the variants were alike: the chance that the other passes as few trials as it did, and as many."""

    as_few: float
    as_many: float


def tails(pairs: Sequence[TaskPair]) -> Tails:
    """The exact Cochran-Mantel-Haenszel test, which for one task is Fisher's.

    If the variants are alike, each task's passes fall on its trials at random, however hard the task is.
    """
    totals = {0: 1.0}
    for pair in pairs:
        sums: dict[int, float] = defaultdict(float)
        for passed, chance in _chances(pair).items():
            for before, chance_before in totals.items():
                sums[before + passed] += chance_before * chance
        totals = {total: chance for total, chance in sums.items() if chance > _NEGLIGIBLE}
    seen = sum(pair.other.passed for pair in pairs)
    return Tails(
        as_few=sum(chance for total, chance in totals.items() if total <= seen),
        as_many=sum(chance for total, chance in totals.items() if total >= seen),
    )


def _chances(pair: TaskPair) -> dict[int, float]:
    """By the number of passes that could fall to the other variant."""
    (passed, tried), draws = pair.pooled, pair.other.tried
    possible = range(max(0, draws - (tried - passed)), min(draws, passed) + 1)
    return {k: comb(passed, k) * comb(tried - passed, draws - k) / comb(tried, draws) for k in possible}


def trials_to_show(difference: float, pairs: Sequence[TaskPair], tail: float) -> int:
    """How many trials of each task would show a true difference of this size, on tasks as erratic as these."""
    seen = fmean(passed * (tried - passed) / (tried * (tried - 1)) for passed, tried in (p.pooled for p in pairs))
    variance = max(seen, difference / 2 * (1 - difference / 2))  # The difference itself would bring this much.
    z = NormalDist().inv_cdf(1 - tail) + NormalDist().inv_cdf(POWER)
    return ceil(2 * variance * (z / difference) ** 2 / len(pairs))


def interval(differences: Sequence[float], confidence: float) -> tuple[float, float]:
    """For other tasks like these: Student's interval for the mean, after adding one task that each side wins outright.

    Without those two, three tasks that happen to agree would have no spread, and so prove anything.
    """
    values = [*differences, -1, 1]
    margin = t_quantile((1 + confidence) / 2, len(values) - 1) * stdev(values) / sqrt(len(values))
    return max(-1, fmean(values) - margin), min(1, fmean(values) + margin)


def t_quantile(probability: float, freedom: int) -> float:
    """By its expansion around the normal quantile, which is within 1% from three degrees of freedom on."""
    z = NormalDist().inv_cdf(probability)
    terms = [z, (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384]
    return sum(term / freedom**power for power, term in enumerate(terms))
