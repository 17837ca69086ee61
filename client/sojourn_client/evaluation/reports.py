"""The results as JSON, JUnit XML and one self-contained HTML page."""

import json
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from sojourn_client.evaluation.results import Results, evidence, percent
from sojourn_client.evaluation.runner import Trial
from sojourn_client.render import printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def as_json(results: Results) -> dict[str, object]:
    return {**asdict(results), "exit_code": results.exit_code}


def write(results: Results, folder: Path) -> list[Path]:
    contents = {
        "report.html": "<!doctype html>\n" + tostring(_page(results), encoding="unicode", method="html"),
        "results.json": json.dumps(as_json(results), indent=2),
        "junit.xml": tostring(_junit(results), encoding="unicode"),
    }
    for name, content in contents.items():
        (folder / name).write_text(content, "utf-8")
    return [folder / name for name in contents]


def _tag(tag: str, /, *content: Element | str, **attributes: object) -> Element:
    """Text goes in as text: the serializer escapes it."""
    element = Element(tag, {key.strip("_").replace("_", "-"): printable(str(v)) for key, v in attributes.items()})
    for part in content:
        if not isinstance(part, str):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + printable(part)
        else:
            element.text = (element.text or "") + printable(part)
    return element


def _junit(results: Results) -> Element:
    def case(trial: Trial) -> Element:
        text = "\n\n".join(f"{heading}:\n{body}" for heading, body in evidence(trial).items())
        problem = _tag("failure" if trial.outcome == "failed" else "error", text, message=trial.reason)
        name, inside = f"{trial.task} #{trial.number}", [] if trial.outcome == "passed" else [problem]
        return _tag("testcase", *inside, classname=trial.variant, name=name, time=f"{trial.seconds:.3f}")

    suites = []
    for score in results.variants:
        cases = [case(trial) for trial in results.trials if trial.variant == score.variant]
        counts = {"tests": len(cases), "failures": score.failed, "errors": score.errors}
        suites.append(_tag("testsuite", *cases, name=score.variant, **counts))
    return _tag("testsuites", *suites, name=results.suite)


def _page(results: Results) -> Element:
    header, rows = results.table()
    setting = f"{len(results.prompts)} tasks, {results.trials_per_task} trials of each, seed {results.seed}"
    unpassed = [trial for trial in results.trials if trial.outcome != "passed"]
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        _tag("title", f"{results.suite} · Sojourn eval"),
        _tag("style", files(__package__).joinpath("report.css").read_text("utf-8")),
    )
    body = _tag(
        "body",
        _tag("h1", results.suite),
        _tag("p", setting, class_="muted"),
        *(_tag("p", line, class_="finding") for line in results.findings()),
        _chart(results),
        _table(header, [[_tag("td", cell) for cell in row] for row in rows]),
        _tag("h2", "By task"),
        _by_task(results),
        _tag("h2", f"Trials that did not pass ({len(unpassed)})"),
        *(_trial(trial, results.prompts[trial.task]) for trial in unpassed),
    )
    return _tag("html", head, body, lang="en")


def _chart(results: Results) -> Element:
    """For each variant its pass rate, with pass^k as a darker bar inside it, and doing nothing as a line."""
    k, left, width, step = results.trials_per_task, 170, 520, 40
    bottom, idle_x = step * len(results.variants), left + width * results.do_nothing_pass_rate
    marks = []
    for index, score in enumerate(results.variants):
        y = index * step + 4
        bars = [("track", 1.0), ("rate", score.pass_rate or 0), ("every", score.pass_k.get(k, 0))]
        marks += [
            _tag("rect", class_=name, x=left, y=y, width=round(width * share), height=26, rx=4) for name, share in bars
        ]
        marks.append(_tag("text", score.variant[:20], x=left - 12, y=y + 18, text_anchor="end"))
        marks.append(_tag("text", percent(score.pass_rate), x=left + width + 10, y=y + 18))
    marks.append(_tag("line", x1=idle_x, x2=idle_x, y1=0, y2=bottom + 2))
    marks.append(_tag("text", "doing nothing", class_="note", x=idle_x, y=bottom + 18, text_anchor="middle"))
    chart = _tag("svg", *marks, viewBox=f"0 0 760 {bottom + 24}", role="img", aria_label="Pass rate by variant")
    return _tag(
        "figure", chart, _tag("figcaption", f"Pass rate; the solid part passed all {k} trials.", class_="muted")
    )


def _by_task(results: Results) -> Element:
    def cell(passed: int, tried: int) -> Element:
        grade = "muted" if not tried else "good" if passed == tried else "bad" if not passed else "mixed"
        return _tag("td", f"{passed} of {tried}", class_=grade)

    rows = [
        [_tag("td", task), *(cell(*score.tasks.get(task, (0, 0))) for score in results.variants)]
        for task in results.prompts
    ]
    return _table(["task", *(score.variant for score in results.variants)], rows)


def _table(header: list[str], rows: list[list[Element]]) -> Element:
    titles = _tag("tr", *(_tag("th", title) for title in header))
    return _tag("div", _tag("table", titles, *(_tag("tr", *row) for row in rows)), class_="scroll")


def _trial(trial: Trial, prompt: str) -> Element:
    title = _tag("strong", f"{trial.variant}: {trial.task} #{trial.number}")
    summary = _tag("summary", title, " ", _tag("span", trial.reason or "", class_="bad" if trial.diff else "mixed"))
    sections = [part for heading, text in evidence(trial).items() for part in (_tag("h3", heading), _tag("pre", text))]
    return _tag("details", summary, _tag("p", prompt), *sections)
