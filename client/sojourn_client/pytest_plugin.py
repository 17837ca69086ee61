"""The fixture `sojourn_sandbox`: a fresh run for each test, and its trace in the report if the test fails."""

from collections.abc import Generator, Iterator
from typing import Any

import pytest

from sojourn_client import Client, Sandbox, SojournError
from sojourn_client.render import trace_text
from sojourn_client.sandbox_pool import Runs

_SANDBOX = pytest.StashKey[Sandbox]()
_SECONDS_PER_TEST = 300


@pytest.fixture(scope="session")
def sojourn_client() -> Iterator[Client]:
    """The deployment at SOJOURN_URL, or `sojourn serve`."""
    with Client() as client:
        yield client


@pytest.fixture
def sojourn_options() -> dict[str, Any]:
    """Override this to choose the sandbox: it gives the arguments of `Client.create_sandbox`."""
    return {"seed": 1}


@pytest.fixture(scope="session")
def _sojourn_runs() -> dict[str, Runs]:
    return {}


@pytest.fixture
def sojourn_sandbox(
    request: pytest.FixtureRequest,
    sojourn_client: Client,
    sojourn_options: dict[str, Any],
    _sojourn_runs: dict[str, Runs],
) -> Sandbox:
    """A sandbox at the start of a new run. Give your agent its `run_mcp_url`."""
    kind = repr(sojourn_options)
    if kind not in _sojourn_runs:
        _sojourn_runs[kind] = Runs(sojourn_client.create_sandbox(**sojourn_options), _SECONDS_PER_TEST)
    sandbox, run = _sojourn_runs[kind].start(request.node.nodeid)
    sandbox.first_run, request.node.stash[_SANDBOX] = run, sandbox
    return sandbox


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
