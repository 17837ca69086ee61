"""One trial in the report: what was expected beside what happened, then the conversation. No value is cut."""

import json
from xml.etree.ElementTree import Element

from sojourn_client.evaluation.checks.wording import as_text, change_lines
from sojourn_client.evaluation.reports import wording
from sojourn_client.evaluation.reports.markup import tag
from sojourn_client.evaluation.trials.trial import Grade, ToolUse, Trial, Utterance

_TONES = {"passed": "good", "failed": "bad", "error": "mixed"}
_LONGEST_UNFOLDED = 160
_LONGEST_SIDE_BY_SIDE = 500


def trial_view(trial: Trial, anchor: str | None, *, is_open: bool) -> Element:
    title = tag("strong", f"{trial.variant} #{trial.number}")
    summary = tag("summary", title, " ", tag("span", trial.reason or "passed", class_=_TONES[trial.outcome]))
    unmet = [_grade(result) for result in trial.results if not result.passed]
    met = [_grade(result) for result in trial.results if result.passed]
    steps = (_call(step) if isinstance(step, ToolUse) else _message(step) for step in trial.transcript)
    parts = [*unmet, tag("h4", "Conversation"), tag("ol", *steps, class_="transcript")]
    if trial.results:
        parts += [tag("h4", "Changes to the data"), tag("pre", wording.diff_text(trial))]
    if trial.log.strip():
        parts += [tag("h4", "Standard error"), tag("pre", trial.log.strip())]
    if met:
        parts.append(tag("details", tag("summary", f"{wording.counted(len(met), 'check')} passed"), *met))
    return tag("details", summary, *parts, id=anchor, class_="trial", open="" if is_open else None)


def _grade(result: Grade) -> Element:
    happened = f"A model's verdict ({result.judged_by})" if result.judged_by else "What happened"
    tone = "good" if result.passed else "mixed" if result.broken else "bad"
    is_long = len(result.expected) + len(result.actual) > _LONGEST_SIDE_BY_SIDE
    sides = _side("Expected", result.expected, folds=is_long), _side(happened, result.actual, folds=False)
    return tag("div", *sides, class_=f"check is-{tone}{' long' * is_long}")


def _side(title: str, text: str, *, folds: bool) -> Element:
    first, *lines = text.split("\n")
    details = tag("ul", *(tag("li", line) for line in lines if line.strip())) if lines else None
    if details is not None and folds:
        details = tag("details", tag("summary", "in full"), details)
    return tag("div", tag("h4", title), tag("p", first), details)


def _message(message: Utterance) -> Element:
    return tag("li", tag("span", message.kind.capitalize(), class_="who"), message.text, class_=message.kind)


def _call(call: ToolUse) -> Element:
    fault = tag("span", " planned fault", class_="mixed") if call.fault else None
    head = tag("p", tag("strong", call.tool), " ", as_text(call.arguments), fault)
    text = call.result if isinstance(call.result, str) else as_text(call.result)
    if call.error:
        outcome = tag("p", call.error, class_="bad")
    elif len(text) <= _LONGEST_UNFOLDED:
        outcome = tag("p", f"= {text}", class_="muted")
    else:
        whole = text if isinstance(call.result, str) else json.dumps(call.result, indent=1, ensure_ascii=False)
        outcome = tag("details", tag("summary", f"result, {len(text):,} characters"), tag("pre", whole))
    changes = (tag("p", line, class_="change") for change in call.changes for line in change_lines(change))
    return tag("li", head, outcome, *changes, class_="call")
