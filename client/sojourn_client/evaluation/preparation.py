"""Getting ready for the trials. Everything that can be checked beforehand is, so that none is wasted."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sojourn import jsontext
from sojourn.errors import InvalidRequest
from sojourn.sandbox import faults
from sojourn.validation import validated
from sojourn.yamlfile import Loaded
from sojourn_client import Client, Sandbox
from sojourn_client.evaluation.agents.base import AgentUnderTest
from sojourn_client.evaluation.agents.command import CommandAgent
from sojourn_client.evaluation.agents.loop import LoopAgent, World
from sojourn_client.evaluation.agents.relay import Relay
from sojourn_client.evaluation.checks.grading import GradingKit, TaskGrader
from sojourn_client.evaluation.checks.judge import Judge
from sojourn_client.evaluation.checks.python import CheckFiles
from sojourn_client.evaluation.digests import digest_of_files
from sojourn_client.evaluation.hosting import Whereabouts, hosted
from sojourn_client.evaluation.models import SupportModel, agent_from, models_for
from sojourn_client.evaluation.suite import DEFAULT_MAX_CALLS, Suite, Variant
from sojourn_client.evaluation.tasks import EvalTask, tasks_of
from sojourn_client.evaluation.trials.conversation import TrialLimits
from sojourn_client.evaluation.trials.runner import Bench
from sojourn_client.evaluation.trials.trial import Origin


@dataclass(frozen=True)
class Prepared:
    bench: Bench
    tasks: list[EvalTask]
    pass_untouched: list[bool]
    setup_digest: str

    @property
    def seed(self) -> int | str:
        return self.bench.original.created["seed"]

    def origin(self, variant: str, task: EvalTask) -> Origin:
        setup = jsontext.digest(self.setup_digest, self.bench.agents[variant].digest)
        checks = self.bench.graders[task.id].digest
        return Origin(seed=self.seed, request=task.request_digest, setup=setup, checks=checks)


@contextmanager
def prepared(loaded: Loaded[Suite], where: Whereabouts, only: Sequence[str], *, only_grade: bool) -> Iterator[Prepared]:
    """With `only_grade` it has no agents and no user, whose programs and keys need then not be at hand."""
    suite = loaded.value
    with hosted(loaded, where) as host, Relay(host.client.url) as relay:
        original = host.original
        world = World(suite.policy or _policy(host.client, original), original.tools(), host.impatient_client, relay)
        tasks = tasks_of(loaded, original.tasks(), only)
        for task in tasks:
            _check_task(loaded, task, [tool["name"] for tool in world.tools])
        agents = {variant.id: _agent(loaded, variant, world) for variant in suite.variants if not only_grade}
        graders, pass_untouched = _graders(loaded, tasks, world, original)
        user_model = SupportModel(loaded, "user_model") if suite.user_model and not only_grade else None
        bench = Bench(original, agents, graders, user_model, _limits(loaded, original))
        yield Prepared(bench, tasks, pass_untouched, _setup_digest(loaded, bench, world))


def _policy(client: Client, sandbox: Sandbox) -> str:
    name = sandbox.created["scenario"]
    return next(found["description"] for found in client.scenarios() if found["id"] == name) if name else ""


def _check_task(loaded: Loaded[Suite], task: EvalTask, tools: list[str]) -> None:
    suite = loaded.value
    if task.user and task.user.needs_model and not suite.user_model:
        raise loaded.error(("user_model",), f"is required, since a model plays the user of the task {task.id}.")
    if task.user and (direct := [variant.id for variant in suite.variants if variant.command and variant.direct]):
        raise loaded.error(task.place, f"has a user, whom {direct[0]} cannot reach with `direct: true`.")
    try:
        faults.check_tools([validated(faults.Fault, fault) for fault in task.faults or ()], tools)
    except InvalidRequest as refusal:
        raise loaded.error((*task.place, "faults"), f"is malformed: {refusal.detail}") from None


def _agent(loaded: Loaded[Suite], variant: Variant, world: World) -> AgentUnderTest:
    place = ("variants", loaded.value.variants.index(variant))
    if not variant.command:
        at = (*place, "agent" if variant.agent else "model")
        agent = agent_from(loaded, at, variant.agent, variant.model, variant.env)
        return LoopAgent(variant, agent, models_for(loaded, at, agent, variant.env), world)
    try:
        return CommandAgent(variant, loaded.path.parent.resolve(), world.policy, world.relay)
    except ValueError as cause:
        raise loaded.error((*place, "command"), str(cause)) from None


def _graders(
    loaded: Loaded[Suite], tasks: list[EvalTask], world: World, original: Sandbox
) -> tuple[dict[str, TaskGrader], list[bool]]:
    """And whether each task passes on an untouched run, which is also where a malformed check shows."""
    key = next((key for key in ("judge_model", "user_model") if getattr(loaded.value, key)), None)
    is_needed = any("judge" in check for task in tasks for check in task.checks)
    judge = Judge(SupportModel(loaded, key), world.policy) if key and is_needed else None
    kit = GradingKit([tool["name"] for tool in world.tools], CheckFiles(loaded.path.parent), judge)
    graders, pass_untouched = {}, []
    for task in tasks:
        try:
            graders[task.id] = TaskGrader(task, kit)
            pass_untouched.append(graders[task.id].passes_untouched(original))
        except ValueError as cause:
            if task.place == ("sandbox",):
                raise loaded.error(task.place, f"has the task {task.id}, which cannot be graded: {cause}") from None
            raise loaded.error((*task.place, "checks"), f"is malformed: {cause}") from None
    return graders, pass_untouched


def _limits(loaded: Loaded[Suite], sandbox: Sandbox) -> TrialLimits:
    suite, cap = loaded.value, sandbox.created["limits"]["max_calls"]
    if suite.max_calls and suite.max_calls > cap:
        remedy = "Lower it, or have the operator raise SOJOURN_MAX_CALLS."
        raise loaded.error(("max_calls",), f"is above the {cap} calls that a sandbox may have here. {remedy}")
    return TrialLimits(suite.max_calls or min(DEFAULT_MAX_CALLS, cap), suite.max_turns, suite.timeout_seconds)


def _setup_digest(loaded: Loaded[Suite], bench: Bench, world: World) -> str:
    """Stands for what all trials of the eval have in common."""
    suite, created = loaded.value, bench.original.created
    return jsontext.digest(
        suite.sandbox.model_dump(exclude={"seed", "label"}),
        digest_of_files(loaded.path.parent / name for name in suite.sandbox.files),
        [created["seed"], created["usage"]["data_bytes"], world.policy, world.tools],
        [bench.limits.calls, bench.limits.turns, bench.limits.seconds],
        bench.user_model and bench.user_model.choice.model_dump(),
    )
