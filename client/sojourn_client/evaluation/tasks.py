"""The tasks of an eval: the suite's own and the scenario's, each complete and known to be sound."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import ValidationError

from sojourn import jsontext
from sojourn.errors import ConfigError
from sojourn.jsontext import JsonObject
from sojourn.validation import explain, listed, suggestion
from sojourn.yamlfile import Loaded, Place
from sojourn_client.evaluation.suite import Suite, TaskEntry, UserPart

if TYPE_CHECKING:
    from sojourn.web import shapes


@dataclass(frozen=True)
class EvalTask:
    id: str
    prompt: str
    """The user's first message. If it is blank, the user's model writes one."""
    user: UserPart | None
    faults: list[JsonObject] | None
    checks: list[JsonObject]
    place: Place
    """Where in the suite a mistake in it is to be mended."""

    @property
    def request_digest(self) -> str:
        """Stands for all that the agent meets. A trial of another request says nothing about this one."""
        return jsontext.digest(self.prompt, self.user and self.user.model_dump(), self.faults)

    @property
    def digest(self) -> str:
        return jsontext.digest(self.request_digest, self.checks)


def tasks_of(loaded: Loaded[Suite], offered: Sequence[shapes.ScenarioTask], only: Sequence[str] = ()) -> list[EvalTask]:
    tasks = {task.id: task for task in _all_tasks(loaded, {task["id"]: _entry(task) for task in offered})}
    check_chosen("--task", only, tasks)
    return [task for task in tasks.values() if not only or task.id in only]


def check_chosen(option: str, chosen: Sequence[str], known: Collection[str]) -> None:
    for name in chosen:
        if name not in known:
            raise ConfigError(f"{option} {name}: the suite has none.{suggestion(name, known)} It has: {listed(known)}.")


def _all_tasks(loaded: Loaded[Suite], offered: dict[str, TaskEntry]) -> Iterator[EvalTask]:
    own = loaded.value.tasks
    if own is None and not offered:
        raise loaded.error(("tasks",), "is required, since this sandbox brings none.")
    for index, entry in enumerate(own or offered.values()):
        place: Place = ("tasks", index) if own else ("sandbox",)
        if not _is_complete(entry) and entry.id in offered:
            entry = offered[entry.id].model_copy(update={name: v for name, v in entry if v is not None})
        if not _is_complete(entry):
            known = f"{suggestion(entry.id, offered)} The scenario's are: {listed(offered)}."
            raise loaded.error(place, f"needs `prompt` and `checks`, or the id of a known task.{known}")
        yield EvalTask(entry.id, entry.prompt or "", entry.user, entry.faults, entry.checks or [], place)


def _is_complete(entry: TaskEntry) -> bool:
    return bool(entry.checks and (entry.prompt or (entry.user and entry.user.needs_model)))


def _entry(task: shapes.ScenarioTask) -> TaskEntry:
    checks = [*task["checks"], *task.get("answer_checks", ())]
    try:
        return TaskEntry.model_validate(
            {"id": task["id"], "prompt": task["prompt"] or None, "user": task.get("user"), "checks": checks}
        )
    except ValidationError as error:
        raise ConfigError(f"The scenario's task {task['id']}: {explain(error)}") from None
