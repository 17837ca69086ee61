"""Loading a Python file that an operator or a suite's author wrote, such as a scenario."""

import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from sojourn import jsontext
from sojourn.errors import ConfigError

_PACKAGE = "sojourn_user_"


def load_module(path: Path) -> ModuleType:
    """As a package, so that it can import its neighbours with `from . import`. Raises ConfigError."""
    path = path.resolve()
    name = f"{_PACKAGE}{jsontext.digest(str(path))}"
    spec = importlib.util.spec_from_file_location(name, path, submodule_search_locations=[str(path.parent)])
    assert spec
    assert spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except ConfigError:
        raise
    except Exception as error:
        raise ConfigError(_why_broken(error, path)) from error
    return module


def _why_broken(error: Exception, path: Path) -> str:
    folder, frames = path.parent, traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent == folder]
    place = f"{own[-1].filename}:{own[-1].lineno}" if own else str(path)
    if not isinstance(error, ModuleNotFoundError) or not error.name or error.name.startswith(_PACKAGE):
        return f"{place}: {type(error).__name__}: {error}"
    name = error.name.partition(".")[0]
    if (folder / f"{name}.py").exists() or (folder / name / "__init__.py").exists():
        return f"{place}: `{name}` lies beside this file, so import it with a dot: `from . import {name}`."
    return (
        f"{place}: the module `{error.name}` is not installed. Install it in the Python that runs Sojourn; "
        "for a deployment, add it to the core layer."
    )
