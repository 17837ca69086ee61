"""What a local server needs to start and to stop does not grow with what it has stored."""

import json
import os
import re
from pathlib import Path

import pytest

from sojourn_local import state_folder
from sojourn_local.host import LocalHost
from sojourn_local.server import EXAMPLE_CONFIG, local_settings
from sojourn_local.stack import Stack
from tests.support.app import NOTES, TEMPLATE
from tests.support.server import Server


def fill(folder, count):
    """Through the real handler, without HTTP. Returns the last sandbox."""
    event = json.loads((TEMPLATE.root / "events" / "sandbox_api.json").read_text())
    event["body"] = json.dumps({"data": NOTES})
    with state_folder.opened(folder, durable=False) as database:
        stack = Stack(TEMPLATE, LocalHost(TEMPLATE, database, local_settings({}, EXAMPLE_CONFIG), {}))
        for _ in range(count):
            made = stack.invoke("SandboxApi", event)
            assert made["statusCode"] == 201
    return json.loads(made["body"])


def needs(folder, sandbox):
    """Processor time in place of the clock's, which a busy machine would blur."""
    before = os.times()
    with Server(folder) as server:
        assert server.owner(sandbox, "GET", "/data/notes").json()["records"]
        status = Path(f"/proc/{server.process.pid}/status").read_text()
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds, int(re.search(r"VmHWM:\s+(\d+)", status)[1]) // 1024


@pytest.mark.slow
def test_with_20_000_sandboxes_start_stop_and_memory_stay_within_twice_those_with_200(tmp_path):
    few, many = (needs(tmp_path / str(count), fill(tmp_path / str(count), count)) for count in (200, 20_000))
    print("seconds and MiB:", few, many)  # noqa: T201
    assert [large < 2 * small for small, large in zip(few, many, strict=True)] == [True, True]
