"""What an eval found, in the words that all its reports use."""

from dataclasses import dataclass
from statistics import fmean

from sojourn_client import render
from sojourn_client.cli.terminal import Exit
from sojourn_client.evaluation import scores
from sojourn_client.evaluation.runner import Trial
from sojourn_client.evaluation.scores import Comparison, Score
from sojourn_client.evaluation.suite import Suite, Task


@dataclass(frozen=True)
class Results:
    suite: str
    seed: int | str
    prompts: dict[str, str]
    trials_per_task: int
    do_nothing_pass_rate: float
    min_pass_rate: float | None
    variants: list[Score]
    comparisons: list[Comparison]
    trials: list[Trial]

    @classmethod
    def of(
        cls, name: str, suite: Suite, seed: int | str, tasks: list[Task], idle: list[bool], trials: list[Trial]
    ) -> "Results":
        names, prompts = [variant.id for variant in suite.variants], {task.id: task.prompt or "" for task in tasks}
        place = {task: index for index, task in enumerate(prompts)}
        trials = sorted(trials, key=lambda trial: (names.index(trial.variant), place[trial.task], trial.number))
        baseline, *others = variants = [scores.score(variant.id, trials) for variant in suite.variants]
        # One variant has nothing to be worse than, so by default it has to pass everything.
        least = 1.0 if suite.min_pass_rate is None and not others else suite.min_pass_rate
        comparisons = [scores.compare(baseline, other, len(others)) for other in others]
        return cls(name, seed, prompts, suite.trials, fmean(idle), least, variants, comparisons, trials)

    @property
    def exit_code(self) -> Exit:
        if any(score.errors for score in self.variants):
            return Exit.SERVICE
        is_worse = any(comparison.verdict == "worse" for comparison in self.comparisons)
        return Exit.FAILED if is_worse or self._too_low or self._broken else Exit.OK

    def table(self) -> tuple[list[str], list[list[str]]]:
        k = self.trials_per_task
        rows = [
            [
                score.variant,
                percent(score.pass_rate),
                percent(score.pass_k.get(k)),
                f"{score.passed} of {score.passed + score.failed}",
                "-" if score.mean_calls is None else f"{score.mean_calls:.1f}",
                "-" if score.mean_seconds is None else f"{score.mean_seconds:.2f} s",
                str(score.errors),
            ]
            for score in self.variants
        ]
        idle = percent(self.do_nothing_pass_rate)
        header = ["variant", "pass rate", f"pass^{k}", "passed", "calls", "time", "infrastructure errors"]
        return header, [*rows, ["(doing nothing)", idle, idle, "", "0", "", ""]]

    def findings(self) -> list[str]:
        lines = [
            f"{c.variant} against {c.baseline}: {c.verdict}. {c.difference * 100:+.0f} points "
            f"({scores.CONFIDENCE:.0%} interval {c.low * 100:+.0f} to {c.high * 100:+.0f}, "
            f"paired over {c.tasks} tasks)."
            for c in self.comparisons
        ]
        lines += [f"{name} is below the required pass rate of {percent(self.min_pass_rate)}." for name in self._too_low]
        if self.comparisons and min(comparison.tasks for comparison in self.comparisons) < scores.FEWEST_TASKS:
            lines.append(f"With fewer than {scores.FEWEST_TASKS} tasks to pair, no difference can be conclusive.")
        lines += [f"{name} passed no trial at all." for name in self._broken]
        if errors := [trial for trial in self.trials if trial.outcome == "error"]:
            lines.append(
                f"{len(errors)} trials met a cap or an outage, and are not counted. The first: {errors[0].reason}"
            )
        return lines

    @property
    def _broken(self) -> list[str]:
        baseline, *others = self.variants
        return [score.variant for score in others if baseline.passed and score.failed and not score.passed]

    @property
    def _too_low(self) -> list[str]:
        """The baseline of a comparison is only the yardstick."""
        candidates, least = self.variants[1:] or self.variants, self.min_pass_rate or 0
        return [score.variant for score in candidates if score.pass_rate is not None and score.pass_rate < least - 1e-9]


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.0%}"


def evidence(trial: Trial) -> dict[str, str]:
    """Why a trial did not pass, by heading."""
    failed = (render.result_texts(result) for result in trial.results if not result["passed"])
    sections = {
        "Checks": "\n\n".join(f"expected {expected}\n{actual}" for expected, actual in failed),
        "Diff": trial.diff and ("\n".join(render.change_lines(render.changes_in(trial.diff))) or "Nothing changed."),
        "Trace": trial.diff and (render.trace_text(e for e in trial.trace if e["kind"] == "call") or "No calls."),
        "Output": trial.output.strip(),
    }
    return {heading: text for heading, text in sections.items() if text}
