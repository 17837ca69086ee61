"""What an eval found. This is the form of `results.json`."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field, computed_field

from sojourn_client.cli.terminal import Exit
from sojourn_client.evaluation.scoring import scores
from sojourn_client.evaluation.scoring.baseline import StoredResults
from sojourn_client.evaluation.scoring.scores import Comparison, Score
from sojourn_client.evaluation.suite import Suite
from sojourn_client.evaluation.tasks import EvalTask
from sojourn_client.evaluation.trials.trial import Saved, Trial
from sojourn_client.evaluation.usage import Usage, total

INTERRUPTED = 130


class EvalPlan(Saved):
    """What the eval set out to do."""

    suite: str
    seed: int | str
    prompts: dict[str, str]
    task_digests: dict[str, str]
    trials_per_task: int
    do_nothing_pass_rate: float


class Results(EvalPlan):
    min_pass_rate: float | None
    trials_not_run: int
    variants: list[Score]
    stored_variants: list[Score]
    """Those of `--baseline`."""
    tasks_not_in_baseline: list[str]
    comparisons: list[Comparison]
    user_usage: Usage | None
    judge_usage: Usage | None
    trials: list[Trial]
    stored_trials: list[Trial] = Field(exclude=True)
    """Passing ones of the baseline, to show beside failures."""

    @classmethod
    def of(
        cls,
        plan: EvalPlan,
        suite: Suite,
        tasks: Sequence[EvalTask],
        trials: Sequence[Trial],
        stored: StoredResults | None,
    ) -> Self:
        names, place = [variant.id for variant in suite.variants], {task.id: at for at, task in enumerate(tasks)}
        trials = sorted(trials, key=lambda trial: (names.index(trial.variant), place[trial.task], trial.number))
        variants = [scores.score(name, trials) for name in names]
        if stored:
            pairs = [(stored.score_for(score.variant, tasks), score) for score in variants]
        else:
            pairs = [(variants[0], score) for score in variants[1:]]
        return cls(
            **dict(plan),
            # A lone variant has nothing to be worse than, so by default it has to pass everything.
            min_pass_rate=1.0 if suite.min_pass_rate is None and not pairs else suite.min_pass_rate,
            trials_not_run=len(names) * len(tasks) * plan.trials_per_task - len(trials),
            variants=variants,
            stored_variants=list({old.variant: old for old, _ in pairs}.values()) if stored else [],
            tasks_not_in_baseline=[task.id for task in tasks if stored and not stored.has(task)],
            comparisons=[scores.compare(baseline, other, len(pairs)) for baseline, other in pairs],
            user_usage=total(trial.user_usage for trial in trials),
            judge_usage=total(trial.judge_usage for trial in trials),
            trials=trials,
            stored_trials=stored.passing_trials(tasks) if stored else [],
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_code(self) -> int:
        if self.trials_not_run:
            return INTERRUPTED
        if any(score.errors for score in self.variants):
            return Exit.SERVICE
        is_worse = any(comparison.verdict == "worse" for comparison in self.comparisons)
        return Exit.FAILED if is_worse or self.too_low or self.passing_nothing or self.never_finishing else Exit.OK

    @property
    def all_scores(self) -> list[Score]:
        return [*self.stored_variants, *self.variants]

    @property
    def passing_nothing(self) -> list[str]:
        """Where the baseline passes something."""
        by_name = {score.variant: score for score in self.all_scores}
        pairs = [(by_name[comparison.baseline], by_name[comparison.variant]) for comparison in self.comparisons]
        return [other.variant for baseline, other in pairs if baseline.passed and other.failed and not other.passed]

    @property
    def never_finishing(self) -> dict[str, str]:
        """Those that crashed or passed a limit in every trial, with the first cause. An equal baseline is no excuse."""
        failures = {
            score.variant: [trial.failure or "" for trial in self.trials if trial.variant == score.variant]
            for score in self._candidates
        }
        return {name: causes[0] for name, causes in failures.items() if causes and all(causes)}

    @property
    def too_low(self) -> list[str]:
        least = (self.min_pass_rate or 0) - 1e-9
        return [score.variant for score in self._candidates if score.pass_rate is not None and score.pass_rate < least]

    @property
    def _candidates(self) -> list[Score]:
        """The baseline of a comparison is only the yardstick."""
        baselines = {comparison.baseline for comparison in self.comparisons}
        return [score for score in self.variants if score.variant not in baselines]
