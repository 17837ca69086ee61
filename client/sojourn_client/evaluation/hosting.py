"""Where an eval's sandboxes live: on a server, or in a stack of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sojourn.yamlfile import Loaded
from sojourn_client import Client, Sandbox, own_stack
from sojourn_client.evaluation.suite import DEFAULT_MAX_CALLS, Suite


@dataclass(frozen=True)
class Whereabouts:
    """As the command line gives them."""

    url: str | None = None
    api_key: str | None = None
    own_stack: bool = False


@dataclass(frozen=True)
class Hosted:
    original: Sandbox
    """No trial touches it. They run on its clones."""
    client: Client
    impatient_client: Client
    """For an agent's calls. It never waits out a cap, which would use up the agent's time."""


@contextmanager
def hosted(loaded: Loaded[Suite], where: Whereabouts) -> Iterator[Hosted]:
    suite = loaded.value
    arguments = suite.sandbox.arguments(loaded.path.parent)
    del arguments["tau2"]
    with ExitStack() as held:
        folder = _scenario_folder(loaded, held)
        if folder and where.url:
            raise loaded.error(("sandbox",), "runs code on this machine, which no server does. Leave out --url.")
        if folder:
            arguments["scenario"] = own_stack.scenario_id(folder)
        url = None if folder or where.own_stack else where.url or own_stack.server_at_hand()
        api_key, network = where.api_key if url else "", None
        if not url:
            url, network = held.enter_context(own_stack.running(folder, calls=suite.max_calls or DEFAULT_MAX_CALLS))
        client = held.enter_context(Client(url, api_key=api_key))
        impatient_client = held.enter_context(Client(url, api_key=api_key, attempts=1, network=network))
        yield Hosted(client.create_sandbox(**arguments), client, impatient_client)


def _scenario_folder(loaded: Loaded[Suite], held: ExitStack) -> Path | None:
    sandbox = loaded.value.sandbox
    if sandbox.tau2:
        folder = Path(held.enter_context(TemporaryDirectory()), f"tau2-{sandbox.tau2}")
        folder.mkdir()
        code = f"from sojourn_client.evaluation.tau2 import scenario_of\nscenario = scenario_of({sandbox.tau2!r})\n"
        (folder / "scenario.py").write_text(code)
        return folder
    if not own_stack.is_folder(sandbox.scenario):
        return None
    folder = loaded.path.parent / str(sandbox.scenario)
    if not ((folder / "scenario.py").is_file() or (folder / "data").is_dir()):
        raise loaded.error(("sandbox", "scenario"), f"names {folder}, which has neither scenario.py nor data/.")
    return folder
