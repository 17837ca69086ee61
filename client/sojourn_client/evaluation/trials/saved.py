"""Each trial, saved as it ends, as one line of `trials.jsonl`."""

from pathlib import Path

from pydantic import ValidationError

from sojourn.errors import ConfigError
from sojourn_client.evaluation.trials.trial import Trial


class SavedTrials:
    def __init__(self, folder: Path, *, keep: bool) -> None:
        self.path = folder / "trials.jsonl"
        self.earlier = self._read() if keep and self.path.exists() else {}
        """Where a trial was saved twice, the later line holds."""

    def begin(self) -> None:
        """Trials that were not kept go now, or resuming this eval would take an earlier one's for its own."""
        if not self.earlier:
            self.path.unlink(missing_ok=True)

    def add(self, trial: Trial) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(f"{trial.model_dump_json()}\n")

    def _read(self) -> dict[tuple[str, str, int], Trial]:
        trials, whole = {}, 0
        with self.path.open("r+b") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):  # The process was killed while it wrote this.
                    file.truncate(whole)
                    break
                whole += len(line)
                try:
                    trial = Trial.model_validate_json(line)
                except ValidationError:
                    raise ConfigError(f"{self.path}:{number}: this is not a trial. Delete the line.") from None
                trials[trial.key] = trial
        return trials
