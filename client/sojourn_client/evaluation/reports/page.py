"""The report: one page that needs no other file and runs no script."""

from collections import defaultdict
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from sojourn_client.evaluation.reports import wording
from sojourn_client.evaluation.reports.markup import tag
from sojourn_client.evaluation.reports.trial_view import trial_view
from sojourn_client.evaluation.scoring.results import Results
from sojourn_client.evaluation.scoring.scores import Score
from sojourn_client.evaluation.scoring.statistics import Tally
from sojourn_client.evaluation.trials.trial import Trial

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def page(results: Results) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", f"{results.suite} · Sojourn eval"),
        tag("style", files(__package__).joinpath("report.css").read_text("utf-8")),
    )
    body = tag(
        "body",
        tag("p", f"{results.suite} · {wording.setting(results)}", class_="muted"),
        tag("h1", wording.headline(results), class_="bad" if results.exit_code else "good"),
        *map(_conclusion, wording.conclusions(results)),
        tag("h2", "Variants"),
        _chart(results),
        _figures(*wording.table(results)),
        tag("p", wording.legend(results), " ", wording.spending(results), class_="note"),
        tag("h2", "Tasks", id="tasks"),
        _grid(results),
        *_task_sections(results),
    )
    return "<!doctype html>\n" + tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")


def _conclusion(conclusion: wording.Conclusion) -> Element:
    details = (tag("p", line) for line in conclusion.details)
    return tag("div", tag("p", tag("strong", conclusion.text)), *details, class_=f"conclusion is-{conclusion.tone}")


def _chart(results: Results) -> Element:
    """Names stand above their bars as text, so that they are whole at any length and width."""
    k, idle = results.trials_per_task, f"{results.do_nothing_pass_rate:.1%}"

    def row(score: Score) -> Element:
        bars = {"track": 1.0, "rate": score.pass_rate or 0, "every": score.pass_k.get(k, 0)}
        marks = [tag("rect", class_=name, width=f"{share:.1%}", height="100%", rx=4) for name, share in bars.items()]
        label = tag("p", tag("span", score.variant), tag("strong", wording.percent(score.pass_rate)))
        return tag("div", label, tag("svg", *marks, tag("line", x1=idle, x2=idle, y2="100%"), aria_hidden="true"))

    solid = f" Its solid part is pass^{k}." if k > 1 else ""
    caption = f"The bar is the pass rate.{solid} The dashed line is what doing nothing scores."
    return tag("figure", *map(row, results.all_scores), tag("figcaption", caption, class_="note"))


def _figures(header: list[str], rows: list[list[str]]) -> Element:
    """Each cell knows its title, which a narrow screen shows in place of the header."""

    def cells(row: list[str]) -> list[Element]:
        titled = zip(header[1:], row[1:], strict=True)
        return [tag("th", row[0]), *(tag("td", text, data_title=title) for title, text in titled)]

    return _table(header, list(map(cells, rows)), "figures")


def _grid(results: Results) -> Element:
    """Each cell leads to that variant's first trial that did not pass, or else to the task."""
    unpassed = {(t.variant, t.task): t for t in reversed(results.trials) if t.outcome != "passed"}
    anchors = _anchors(results)

    def cell(score: Score, task: str, number: int) -> Element:
        tally, trial = score.tasks.get(task, Tally(0, 0)), unpassed.get((score.variant, task))
        tone = "muted" if not tally.tried else "good" if tally.rate == 1 else "mixed" if tally.passed else "bad"
        target = anchors[trial.key] if trial else f"task-{number}"
        return tag("td", tag("a", wording.share(tally), href=f"#{target}", class_=tone))

    rows = [
        [tag("th", tag("a", task, href=f"#task-{number}")), *(cell(s, task, number) for s in results.all_scores)]
        for number, task in enumerate(results.prompts, 1)
    ]
    return _table(["task", *(score.variant for score in results.all_scores)], rows, "grid")


def _anchors(results: Results) -> dict[tuple[str, str, int], str]:
    return {trial.key: f"trial-{number}" for number, trial in enumerate(results.trials, 1)}


def _task_sections(results: Results) -> list[Element]:
    """Tasks that broke come first, then others with failures."""
    by_task: dict[str, list[Trial]] = defaultdict(list)
    for trial in [*results.trials, *results.stored_trials]:
        by_task[trial.task].append(trial)
    broke = {task for found in results.comparisons for task in (*found.broke, *found.largest_falls)}
    numbered, anchors = list(enumerate(results.prompts, 1)), _anchors(results)
    numbered.sort(key=lambda item: (item[1] not in broke, all(t.outcome == "passed" for t in by_task[item[1]])))
    return [_task_section(number, task, by_task[task], anchors) for number, task in numbered]


def _task_section(number: int, task: str, trials: list[Trial], anchors: dict[tuple[str, str, int], str]) -> Element:
    unpassed = [trial for trial in trials if trial.outcome != "passed"]
    passing = next((trial for trial in trials if trial.outcome == "passed"), None)
    firsts = {trial.variant: trial.key for trial in reversed(unpassed)}.values()
    columns = []
    if unpassed:
        views = (trial_view(trial, anchors[trial.key], is_open=trial.key in firsts) for trial in unpassed)
        columns.append(tag("div", tag("h3", f"Did not pass ({len(unpassed)})"), *views))
    if passing:
        title = "A passing trial, for comparison" if unpassed else "A passing trial"
        columns.append(tag("div", tag("h3", title), trial_view(passing, None, is_open=bool(unpassed))))
    else:
        columns.append(tag("div", tag("h3", "No trial of this task passed.")))
    heading = tag("h2", task, " ", tag("a", "all tasks", href="#tasks", class_="note"))
    return tag("section", heading, tag("div", *columns, class_="columns"), id=f"task-{number}")


def _table(header: list[str], rows: list[list[Element]], kind: str) -> Element:
    titles = tag("thead", tag("tr", *(tag("th", title) for title in header)))
    return tag(
        "div", tag("table", titles, tag("tbody", *(tag("tr", *row) for row in rows)), class_=kind), class_="scroll"
    )
