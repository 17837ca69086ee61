"""One eval from start to end. Everything that can be checked beforehand is, so that no trial is wasted."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import track

from sojourn.yamlfile import Loaded
from sojourn_client import Client, Refused, Sandbox
from sojourn_client.cli import terminal
from sojourn_client.evaluation import suite as suites
from sojourn_client.evaluation.agents import Agent, CommandAgent
from sojourn_client.evaluation.results import Results
from sojourn_client.evaluation.runner import Runner, Trial
from sojourn_client.evaluation.suite import Suite, Task


def evaluate(path: Path, url: str | None, api_key: str | None, overrides: dict[str, int]) -> Results:
    loaded = suites.load(path)
    suite, agents = loaded.value.model_copy(update=overrides), _agents(loaded)
    with Client(url, api_key=api_key) as client:
        original = client.create_sandbox(**suite.sandbox.arguments(path.parent))
        tasks = suites.tasks_of(loaded, original)
        idle = [_passes_untouched(loaded, index, task, original) for index, task in enumerate(tasks)]
        total = len(tasks) * len(agents) * suite.trials
        trials = list(_with_progress(Runner(suite, original, agents).run(tasks), total))
    return Results.of(path.name, suite, original.created["seed"], tasks, idle, trials)


def _agents(loaded: Loaded[Suite]) -> dict[str, Agent]:
    agents: dict[str, Agent] = {}
    folder, timeout = loaded.path.parent.resolve(), loaded.value.timeout_seconds
    for index, variant in enumerate(loaded.value.variants):
        try:
            if variant.command:
                agents[variant.id] = CommandAgent(variant.command, folder, timeout)
            else:
                from sojourn_client.evaluation.folder_agent import FolderAgent

                agents[variant.id] = FolderAgent(folder / (variant.agent or ""), timeout)
        except ValueError as cause:
            raise loaded.error(("variants", index, "command" if variant.command else "agent"), str(cause)) from None
    return agents


def _passes_untouched(loaded: Loaded[Suite], index: int, task: Task, original: Sandbox) -> bool:
    """What doing nothing would score. This is also where a malformed check shows."""
    try:
        return original.check(task.checks or [])["passed"]
    except Refused as refusal:
        if refusal.code != "invalid_request":
            raise
        raise loaded.error(("tasks", index, "checks"), f"is malformed: {refusal.detail}") from None


def _with_progress(trials: Iterator[Trial], total: int) -> Iterable[Trial]:
    if sys.stderr.isatty():
        yield from track(trials, "Trials", total, console=Console(stderr=True), transient=True)
        return
    for done, trial in enumerate(trials, 1):
        if done * 10 // total > (done - 1) * 10 // total:
            terminal.remark(f"{done} of {total} trials done")
        yield trial
