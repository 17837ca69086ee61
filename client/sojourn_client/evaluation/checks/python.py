"""The check `python`: a function of the suite's author, run on their machine."""

import inspect
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Annotated

from sojourn.config_fields import matching
from sojourn.user_code import load_module
from sojourn.validation import Input, suggestion
from sojourn_client.evaluation.checks.evidence import Evidence
from sojourn_client.evaluation.trials.trial import Grade


class PythonCheck(Input):
    python: Annotated[str, matching(r".+\.py:\w+", "should be FILE.py:FUNCTION")]


@dataclass(frozen=True)
class CheckFunction:
    name: str
    path: Path
    function: Callable[[Evidence], object]

    def grade(self, evidence: Evidence) -> Grade:
        """Only True passes: a function that forgets to return must not pass everything."""
        about = (inspect.getdoc(self.function) or "").partition("\n")[0].rstrip(".")
        expected = f"{self.name} to hold" + (f": {about}" if about else "")
        try:
            returned = self.function(evidence)
        except AssertionError as failed:
            line = traceback.extract_tb(failed.__traceback__)[-1].line
            return Grade(passed=False, expected=expected, actual=str(failed).strip() or f"This failed: {line}")
        except (Exception, SystemExit) as error:
            actual = f"The check crashed: {error!r}\n{traceback.format_exc()}"
            return Grade(passed=False, expected=expected, actual=actual, broken=True)
        if isinstance(returned, bool):
            return Grade(passed=returned, expected=expected, actual=f"It returned {returned}.")
        actual = f"The check must return True or False, and returned {returned!r}."
        return Grade(passed=False, expected=expected, actual=actual, broken=True)


class CheckFiles:
    """Each file is run once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._modules: dict[Path, ModuleType] = {}

    def function(self, check: PythonCheck) -> CheckFunction:
        """Raises ValueError, with the cause."""
        file, _, name = check.python.rpartition(":")
        path = (self._folder / file).resolve()
        if not path.is_file():
            raise ValueError(f"There is no file {path}.")
        if path not in self._modules:
            self._modules[path] = load_module(path)
        functions = {name: found for name, found in vars(self._modules[path]).items() if callable(found)}
        if name not in functions:
            raise ValueError(f"{file} has no function {name!r}.{suggestion(name, functions)}")
        return CheckFunction(check.python, path, functions[name])
