"""The files that an eval leaves in its folder."""

from collections.abc import Callable
from pathlib import Path

from sojourn_client.evaluation.reports.junit import junit
from sojourn_client.evaluation.reports.markdown import markdown
from sojourn_client.evaluation.reports.page import page
from sojourn_client.evaluation.scoring.results import Results

RESULTS = "results.json"

_REPORTS: dict[str, Callable[[Results], str]] = {
    "report.html": page,
    "summary.md": markdown,
    RESULTS: lambda results: results.model_dump_json(indent=1),
    "junit.xml": junit,
}


def remove(folder: Path) -> None:
    """However this eval ends, CI must not publish an earlier one's reports as its own."""
    for name in _REPORTS:
        (folder / name).unlink(missing_ok=True)


def write(results: Results, folder: Path) -> list[Path]:
    for name, make in _REPORTS.items():
        (folder / name).write_text(make(results), "utf-8")
    return [folder / name for name in _REPORTS]
