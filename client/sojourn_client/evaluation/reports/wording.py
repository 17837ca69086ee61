"""What an eval found, in the words that all its reports use."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from sojourn_client.cli.terminal import Exit
from sojourn_client.evaluation.checks.wording import as_text, change_lines
from sojourn_client.evaluation.scoring.results import INTERRUPTED, Results
from sojourn_client.evaluation.scoring.scores import Comparison, Score
from sojourn_client.evaluation.scoring.statistics import Tally, TaskPair
from sojourn_client.evaluation.trials.trial import ToolUse, Trial
from sojourn_client.evaluation.usage import Usage

_MOST_TASKS_NAMED = 20
_HEADLINES = {
    Exit.OK: "Passed",
    Exit.FAILED: "Failed",
    Exit.SERVICE: "No verdict: some trials could not be run or graded",
    INTERRUPTED: "Interrupted",
}


class Conclusion(NamedTuple):
    tone: Literal["good", "bad", "mixed"]
    text: str
    details: tuple[str, ...] = ()


def headline(results: Results) -> str:
    if results.exit_code == Exit.OK and any(found.verdict == "inconclusive" for found in results.comparisons):
        return "No regression is shown"
    return _HEADLINES[results.exit_code]


def setting(results: Results) -> str:
    tasks, trials = counted(len(results.prompts), "task"), counted(results.trials_per_task, "trial")
    return f"{tasks}, {trials} of each, seed {results.seed}"


def conclusions(results: Results) -> Iterator[Conclusion]:
    if results.trials_not_run:
        missing = counted(results.trials_not_run, "trial")
        yield Conclusion("bad", f"The eval was interrupted with {missing} to go.", ("Go on with --resume.",))
    yield from map(_compared, results.comparisons)
    for name in results.too_low:
        yield Conclusion("bad", f"{name} is below the required pass rate of {percent(results.min_pass_rate)}.")
    for name, cause in results.never_finishing.items():
        yield Conclusion("bad", f"{name} finished no trial at all.", (f"The first: {cause}",))
    for name in results.passing_nothing:
        if name not in results.never_finishing:
            yield Conclusion("bad", f"{name} passed no trial at all.")
    failed = [trial for trial in results.trials if trial.outcome == "failed"]
    if results.comparisons and failed and not any(score.passed for score in results.all_scores):
        text = "No variant passed any trial, so this eval could not have shown a regression."
        yield Conclusion("mixed", text, (f"The first: {failed[0].reason}",))
    if left_out := results.tasks_not_in_baseline:
        yield Conclusion("mixed", f"Not compared, being new or changed since the baseline: {_some(left_out)}.")
    if errors := [trial for trial in results.trials if trial.outcome == "error"]:
        text = f"Not counted, for a cap, an outage or a broken check: {counted(len(errors), 'trial')}."
        yield Conclusion("mixed", text, (f"The first: {errors[0].reason}", "Try those again with --resume."))


def _compared(found: Comparison) -> Conclusion:
    if not found.tasks:
        return Conclusion("mixed", f"{found.variant} against {found.baseline}: no task has counted trials of both.")
    chance = "p < 0.001" if found.p_value < 0.001 else f"p = {found.p_value:.3f}"
    text = (
        f"{found.variant} against {found.baseline}: {found.verdict}. "
        f"{points(found.difference)} points on {counted(found.tasks, 'task')} ({chance})."
    )
    named = {"Broke": found.broke, "Fixed": found.fixed, "No single task broke. The largest falls": found.largest_falls}
    details = [f"{title}: {_changes(tasks)}." for title, tasks in named.items() if tasks]
    if found.more_trials and found.to_show:
        more = counted(found.more_trials, "more trial")
        details.append(f"It takes about {more} of each task to show a difference of {found.to_show * 100:.0f} points.")
    spread = f"On other tasks like these, expect {points(found.low)} to {points(found.high)} points"
    if found.low <= 0 <= found.high:
        details.append(f"{spread}: that could go either way.")
    elif found.verdict != "inconclusive":  # What is not shown for these tasks cannot carry over to others.
        details.append(f"{spread}.")
    tone: Literal["good", "bad", "mixed"] = "mixed"
    if found.verdict != "inconclusive":
        tone = "good" if found.verdict == "better" else "bad"
    return Conclusion(tone, text, tuple(details))


def _changes(tasks: Mapping[str, TaskPair]) -> str:
    """Tasks with the same counts are named together."""
    alike: dict[TaskPair, list[str]] = defaultdict(list)
    for task, pair in tasks.items():
        alike[pair].append(task)
    return "; ".join(f"{_some(names)} ({share(old)}, now {share(new)})" for (old, new), names in alike.items())


def _some(names: list[str]) -> str:
    rest = len(names) - _MOST_TASKS_NAMED
    return ", ".join(names[:_MOST_TASKS_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def table(results: Results) -> tuple[list[str], list[list[str]]]:
    """A column in which nothing is known is left out."""
    k, idle = results.trials_per_task, percent(results.do_nothing_pass_rate)
    rows = [_row(score, k) for score in results.all_scores]
    header = [title for title in rows[0] if any(row[title] != "-" for row in rows) or title == "pass rate"]
    rows.append({"variant": "(doing nothing)", "pass rate": idle, f"pass^{k}": idle})
    return header, [[row.get(title, "") for title in header] for row in rows]


def _row(score: Score, k: int) -> dict[str, str]:
    return {
        "variant": score.variant,
        "pass rate": percent(score.pass_rate),
        f"pass^{k}": percent(score.pass_k.get(k) if k > 1 else None),
        "passed": share(Tally(score.passed, score.passed + score.failed)),
        "calls": "-" if score.mean_calls is None else f"{score.mean_calls:.1f}",
        "time": "-" if score.mean_seconds is None else f"{score.mean_seconds:.2f} s",
        "tokens": "-" if score.mean_tokens is None else f"{score.mean_tokens:,.0f}",
        "cost": "-" if score.mean_cost is None else dollars(score.mean_cost),
        "not counted": str(score.errors or "-"),
    }


def legend(results: Results) -> str:
    k = results.trials_per_task
    reliability = f"pass^{k} is the share of tasks that pass {k} times in a row: how far you can rely on the agent. "
    return f"{reliability if k > 1 else ''}Calls, time, tokens and cost are means for one trial."


def spending(results: Results) -> str | None:
    used = [(score.variant, score.usage) for score in results.variants]
    used += [("the user's model", results.user_usage), ("the judge", results.judge_usage)]
    parts = [f"{who}, {_amount(usage)}" for who, usage in used if usage]
    return f"Used in all: {'; '.join(parts)}." if parts else None


def _amount(usage: Usage) -> str:
    tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    return tokens if usage.cost is None else f"{tokens} ({dollars(usage.cost)})"


def evidence(trial: Trial) -> dict[str, str]:
    """Why a trial did not pass, as plain text by heading."""
    unmet = [f"Expected {result.expected}\n{result.actual}" for result in trial.results if not result.passed]
    steps = [_call_text(step) if step.kind == "call" else f"{step.kind}: {step.text}" for step in trial.transcript]
    sections = {
        "Checks": "\n\n".join(unmet),
        "Diff": diff_text(trial) if trial.results else "",
        "Conversation": "\n".join(steps),
        "Log": trial.log.strip(),
    }
    return {heading: text for heading, text in sections.items() if text}


def diff_text(trial: Trial) -> str:
    return "\n".join(line for change in trial.diff for line in change_lines(change)) or "Nothing changed."


def _call_text(call: ToolUse) -> str:
    outcome = f"! {call.error}" if call.error else f"= {as_text(call.result)}"
    return f"call: {call.tool} {as_text(call.arguments)}{' [fault]' * call.fault}\n    {outcome}"


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.0%}"


def points(difference: float) -> str:
    return f"{round(difference * 100):+d}"


def share(tally: Tally) -> str:
    return f"{tally.passed} of {tally.tried}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"
