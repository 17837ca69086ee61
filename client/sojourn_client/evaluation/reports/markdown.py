"""A summary in Markdown, short enough for a comment on a pull request."""

import re
from collections.abc import Sequence

from sojourn_client.evaluation.reports import wording
from sojourn_client.evaluation.scoring.results import Results
from sojourn_client.render import printable

_MOST_FAILURES = 30
_LONGEST_REASON = 300


def markdown(results: Results) -> str:
    blocks = [f"### {_text(results.suite)}: {wording.headline(results)}"]
    for conclusion in wording.conclusions(results):
        blocks.append(
            "\n".join([f"**{_text(conclusion.text)}**", *(f"- {_text(line)}" for line in conclusion.details)])
        )
    blocks.append(_table(*wording.table(results)))
    notes = [f"{wording.setting(results)}.", wording.legend(results), wording.spending(results)]
    blocks.append(f"<sub>{_text(' '.join(filter(None, notes)))}</sub>")
    if rows := _failures(results):
        table = _table(["task", "variant", "passed", "first failure"], rows[:_MOST_FAILURES])
        rest = f"\n\nThe report has {len(rows) - _MOST_FAILURES} more." * (len(rows) > _MOST_FAILURES)
        blocks.append(f"<details><summary>What failed</summary>\n\n{table}{rest}\n\n</details>")
    return "\n\n".join(blocks) + "\n"


def _failures(results: Results) -> list[list[str]]:
    """The variants under test come before their baseline."""
    first = {(trial.variant, trial.task): trial for trial in reversed(results.trials) if trial.outcome == "failed"}
    return [
        [task, score.variant, wording.share(tally), _shortened(first[score.variant, task].reason or "")]
        for score in reversed(results.variants)
        for task, tally in score.tasks.items()
        if tally.passed < tally.tried
    ]


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_REASON else f"{text[:_LONGEST_REASON]}…"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [list(map(_text, header)), ["---"] * len(header), *(list(map(_text, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(text: str) -> str:
    """On one line, and with nothing in it that Markdown acts on. A word joiner keeps `@name` from calling anybody."""
    text = re.sub(r"[\\`*\[\]<>|~&$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(printable(text).split()))
    return re.sub(r"(?<=[@#])(?=\w)|(?<=:)(?=//)|(?<=\bwww)(?=\.)", "\N{WORD JOINER}", text)
