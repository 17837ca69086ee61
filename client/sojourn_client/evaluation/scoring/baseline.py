"""An earlier eval's `results.json`, as the baseline of this one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationError

from sojourn.errors import ConfigError
from sojourn.jsontext import JsonObject
from sojourn_client.evaluation.scoring.scores import Score, rates
from sojourn_client.evaluation.tasks import EvalTask
from sojourn_client.evaluation.trials.trial import Saved, Trial

_MARK = "{} (stored)"


class StoredResults(Saved):
    """What a comparison needs. Results that have no digests or transcripts still serve."""

    seed: int | str
    prompts: dict[str, str]
    task_digests: dict[str, str] = Field(default_factory=dict)
    variants: Annotated[list[Score], Field(min_length=1)]
    trials: list[JsonObject] = Field(default_factory=list)
    trials_not_run: int = 0

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            stored = cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise ConfigError(f"{path} is not the results.json of an eval.") from None
        if stored.trials_not_run:
            raise ConfigError(f"{path} is of an eval that was interrupted. Name the results of a whole one.")
        return stored

    def has(self, task: EvalTask) -> bool:
        """Trials of a task that has since been changed cannot be compared with today's."""
        return self.prompts.get(task.id) == task.prompt and self.task_digests.get(task.id, task.digest) == task.digest

    def score_for(self, variant: str, tasks: Sequence[EvalTask]) -> Score:
        """Of the variant of that name, or else of the first; on these tasks only."""
        stored = next((score for score in self.variants if score.variant == variant), self.variants[0])
        shared = {task.id: stored.tasks[task.id] for task in tasks if self.has(task) and task.id in stored.tasks}
        return stored.model_copy(update={"variant": _MARK.format(stored.variant), "errors": 0, **rates(shared)})

    def passing_trials(self, tasks: Sequence[EvalTask]) -> list[Trial]:
        """One of each task that has any."""
        wanted = {task.id for task in tasks if self.has(task)}
        passing = {t["task"]: t for t in reversed(self.trials) if t.get("outcome") == "passed" and "transcript" in t}
        return [
            Trial.model_validate(trial | {"variant": _MARK.format(trial["variant"])})
            for task, trial in passing.items()
            if task in wanted
        ]
