"""One eval from start to end."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean

from rich.console import Console
from rich.progress import track

from sojourn.errors import ConfigError
from sojourn.yamlfile import Loaded
from sojourn_client.cli import terminal
from sojourn_client.evaluation import suite as suites
from sojourn_client.evaluation.hosting import Whereabouts
from sojourn_client.evaluation.preparation import Prepared, prepared
from sojourn_client.evaluation.reports import files
from sojourn_client.evaluation.scoring.baseline import StoredResults
from sojourn_client.evaluation.scoring.results import EvalPlan, Results
from sojourn_client.evaluation.suite import Suite, Variant
from sojourn_client.evaluation.tasks import EvalTask, check_chosen
from sojourn_client.evaluation.trials.runner import Runner, TrialJob
from sojourn_client.evaluation.trials.saved import SavedTrials
from sojourn_client.evaluation.trials.trial import Trial


@dataclass(frozen=True)
class EvalOptions:
    """The command line's."""

    suite: Path
    out: Path
    url: str | None = None
    api_key: str | None = None
    own_stack: bool = False
    trials: int | None = None
    parallel: int | None = None
    task: Sequence[str] = ()
    variant: Sequence[str] = ()
    agent: Path | None = None
    baseline: Path | None = None
    resume: bool = False
    regrade: bool = False


def evaluate(options: EvalOptions) -> Results:
    """If it is interrupted among its trials, the results are of those that had ended."""
    options.out.mkdir(parents=True, exist_ok=True)
    try:
        stored = _baseline(options)
    finally:
        files.remove(options.out)
    saved = SavedTrials(options.out, keep=options.resume or options.regrade)
    if options.regrade and not saved.earlier:
        raise ConfigError(f"There are no saved trials to grade in {options.out}. Name their folder with --out.")
    loaded = _suite(options, list(saved.earlier.values()), stored)

    where = Whereabouts(options.url, options.api_key, options.own_stack)
    with prepared(loaded, where, options.task, only_grade=options.regrade) as ready:
        if stored and not any(map(stored.has, ready.tasks)):
            raise ConfigError(
                f"{options.baseline} has none of these tasks as they are now, so nothing can be compared."
            )
        trials, jobs = (_to_regrade if options.regrade else _to_run)(loaded.value, ready, saved)
        saved.begin()
        with suppress(KeyboardInterrupt), closing(Runner(ready.bench).run(jobs, loaded.value.parallel)) as ending:
            for trial in _with_progress(ending, len(jobs)):
                saved.add(trial)
                trials.append(trial)

    plan = EvalPlan(
        suite=options.suite.name,
        seed=ready.seed,
        prompts={task.id: task.prompt for task in ready.tasks},
        task_digests={task.id: task.digest for task in ready.tasks},
        trials_per_task=loaded.value.trials,
        do_nothing_pass_rate=fmean(ready.pass_untouched),
    )
    return Results.of(plan, loaded.value, ready.tasks, trials, stored)


def _baseline(options: EvalOptions) -> StoredResults | None:
    if not options.baseline:
        return None
    path = options.baseline / files.RESULTS if options.baseline.is_dir() else options.baseline
    is_about_to_go, kept = path.resolve() == (options.out / files.RESULTS).resolve(), options.out / "baseline.json"
    if is_about_to_go and kept.exists() and (options.resume or options.regrade or not path.exists()):
        terminal.remark(f"The baseline is {kept}, where an earlier eval kept it.")  # That eval is being taken up again.
        return StoredResults.read(kept)
    stored = StoredResults.read(path)
    if is_about_to_go:
        terminal.remark(f"The baseline is kept as {path.replace(kept)}.")
    return stored


def _suite(options: EvalOptions, saved: Sequence[Trial], stored: StoredResults | None) -> Loaded[Suite]:
    """As the command line amends it."""
    loaded = suites.load(options.suite)
    suite = loaded.value
    check_chosen("--variant", options.variant, [variant.id for variant in suite.variants])
    variants = [variant for variant in suite.variants if not options.variant or variant.id in options.variant]
    if options.agent:
        folder = options.agent.resolve()
        name = folder.name if folder.name != variants[0].id else f"{folder.name} (--agent)"
        variants = [*([] if stored else variants[:1]), Variant(id=name, agent=str(folder))]
    sandbox = suite.sandbox
    if sandbox.seed is None and (saved or stored):  # A random seed would make other tasks than those had.
        sandbox = sandbox.model_copy(update={"seed": saved[-1].origin.seed if saved else stored and stored.seed})
    trials_saved = max(trial.number for trial in saved) if options.regrade else None
    changes = {
        "sandbox": sandbox,
        "variants": variants,
        "trials": options.trials or trials_saved or suite.trials,
        "parallel": options.parallel or suite.parallel,
    }
    return loaded._replace(value=suite.model_copy(update=changes))


def _planned(suite: Suite, tasks: Sequence[EvalTask]) -> Iterator[tuple[EvalTask, Trial]]:
    """Blank trials. Variants take turns, so that a slow minute hits them all alike."""
    for number, task, variant in product(range(1, suite.trials + 1), tasks, suite.variants):
        yield task, Trial(variant=variant.id, task=task.id, number=number)


def _to_run(suite: Suite, ready: Prepared, saved: SavedTrials) -> tuple[list[Trial], list[TrialJob]]:
    """The saved trials that stand, and the jobs."""
    kept, jobs = [], []
    for task, blank in _planned(suite, ready.tasks):
        old, origin = saved.earlier.get(blank.key), ready.origin(blank.variant, task)
        if not old or old.trouble or (old.origin.request, old.origin.setup) != (origin.request, origin.setup):
            jobs.append(TrialJob(task, blank.model_copy(update={"origin": origin})))
        elif old.origin.checks != origin.checks or old.outcome == "error":
            jobs.append(TrialJob(task, old, only_grade=True))
        else:
            kept.append(old)
    if saved.earlier:
        again = sum(job.only_grade for job in jobs)
        terminal.remark(f"Saved trials: {len(kept)} kept, {again} to grade again. {len(jobs) - again} to run.")
    return kept, jobs


def _to_regrade(suite: Suite, ready: Prepared, saved: SavedTrials) -> tuple[list[Trial], list[TrialJob]]:
    """The saved trials that met trouble and so have nothing to grade, and the jobs."""
    kept, jobs = [], []
    for task, blank in _planned(suite, ready.tasks):
        old = saved.earlier.get(blank.key)
        if not old or old.origin.request != task.request_digest:
            raise ConfigError(
                f"{blank.title} was not saved with the prompt, user and faults that the task has now. "
                "Run it with --resume, or leave it out with --task or --variant."
            )
        if old.trouble:
            kept.append(old)
        else:
            jobs.append(TrialJob(task, old, only_grade=True))
    return kept, jobs


def _with_progress(trials: Iterator[Trial], total: int) -> Iterator[Trial]:
    if sys.stderr.isatty():
        yield from track(trials, "Trials", total, console=Console(stderr=True), transient=True)
        return
    for done, trial in enumerate(trials, 1):
        yield trial
        if done * 10 // total > (done - 1) * 10 // total:
            terminal.remark(f"{done} of {total} trials done")
