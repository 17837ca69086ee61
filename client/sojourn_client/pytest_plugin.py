"""The fixture `sojourn_sandbox`: a fresh run for each test, and its trace in the report if the test fails."""

import hashlib
import json
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from sojourn_client import Client, Sandbox, SojournError, own_stack
from sojourn_client.render import trace_text
from sojourn_client.sandbox_pool import LONGEST_LABEL, next_run

_SANDBOX = pytest.StashKey[Sandbox]()
_SECONDS_PER_TEST = 300


@pytest.fixture(scope="session")
def sojourn_client(_sojourn_stacks: Callable[[Path | None], Client]) -> Iterator[Client]:
    """The deployment at SOJOURN_URL, with the key in SOJOURN_API_KEY; or `sojourn serve`; or a stack of its own."""
    if url := own_stack.server_at_hand():
        with Client(url) as client:
            yield client
    else:
        yield _sojourn_stacks(None)


@pytest.fixture(scope="session")
def _sojourn_stacks() -> Iterator[Callable[[Path | None], Client]]:
    """Gives the client of a stack in this process that has this scenario folder. Each starts on first use."""
    with ExitStack() as held:

        @cache
        def client_for(folder: Path | None) -> Client:
            return held.enter_context(Client(held.enter_context(own_stack.running(folder)).url, api_key=""))

        yield client_for


@pytest.fixture
def sojourn_options() -> dict[str, Any]:
    """Override this to choose the sandbox: it gives the arguments of `Client.create_sandbox`.

    `scenario` may also be the path of a scenario's folder.
    """
    return {"seed": 1}


@pytest.fixture(scope="session")
def _sojourn_sandboxes() -> dict[str, Sandbox]:
    """The latest sandbox for each set of options."""
    return {}


@pytest.fixture
def sojourn_sandbox(
    request: pytest.FixtureRequest,
    sojourn_options: dict[str, Any],
    _sojourn_stacks: Callable[[Path | None], Client],
    _sojourn_sandboxes: dict[str, Sandbox],
) -> Sandbox:
    """A sandbox at the start of a new run. Give your agent its `run_mcp_url`."""
    options = {**sojourn_options, "files": [Path(path) for path in sojourn_options.get("files", ())]}
    if own_stack.is_folder(options.get("scenario")):
        folder = Path(options["scenario"]).resolve()
        client, options["scenario"] = _sojourn_stacks(folder), own_stack.scenario_id(folder)
    else:
        client = request.getfixturevalue("sojourn_client")
    kind, label = client.url + _digest(options), request.node.nodeid[-LONGEST_LABEL:]
    sandbox = _sojourn_sandboxes.get(kind)
    if not (sandbox and (run := next_run(sandbox, label, _SECONDS_PER_TEST))):
        if sandbox:  # The seed may have been left to chance, and all tests with these options get the same data.
            options["seed"] = sandbox.created["seed"]
        sandbox, run = client.create_sandbox(**options | {"label": label}), 1
        _sojourn_sandboxes[kind] = sandbox
    sandbox.first_run, request.node.stash[_SANDBOX] = run, sandbox
    return sandbox


def _digest(options: dict[str, Any]) -> str:
    """A file counts by its name and content: tests may write different data to one path, or the same to several."""

    def described(value: object) -> object:
        return [value.name, hashlib.sha256(value.read_bytes()).hexdigest()] if isinstance(value, Path) else repr(value)

    return hashlib.sha256(json.dumps(options, default=described).encode()).hexdigest()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and _SANDBOX in item.stash:
        sandbox = item.stash[_SANDBOX]
        try:
            text = f"{trace_text(sandbox.trace()) or 'No calls.'}\n{sandbox.viewer_url}"
        except SojournError as error:
            text = f"The trace cannot be read: {error}"
        report.sections.append(("Sojourn trace", text))
    return report
