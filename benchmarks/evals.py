"""The row about evals: what one more trial costs, with a model that answers at once."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks import inputs
from benchmarks.arena import QUIET, TOOLS, Figures
from benchmarks.stand_ins import instant_model, model_choice
from sojourn_local.template import ROOT
from tests.support.model_server import Answer, use

_CALLS = 10
_FEW, _MANY = 10, 110
_ROUNDS = 3
_DATA = inputs.orders(100)
_KEYS = list(_DATA["orders"])


def _script(results: list[str]) -> Answer:
    """Five orders are each read and then shipped, one call at a time."""
    assert all("order_id" in result for result in results), results
    if len(results) == _CALLS:
        return Answer("All five are shipped.")
    key = _KEYS[len(results) // 2]
    return use("set_status", id=key, status="sent") if len(results) % 2 else use("get_order", id=key)


def _suite(model: str) -> dict[str, object]:
    def tool(name: str, *arguments: str, **effect: object) -> dict[str, object]:
        schema = {"type": "object", "properties": {a: {"type": "string"} for a in arguments}, "required": arguments}
        return {"name": name, "inputSchema": schema, "collection": "orders", "id": "$id", **effect}

    tools = [
        tool("get_order", "id", op="get"),
        tool("set_status", "id", "status", op="update", changes={"status": "$status"}),
    ]
    checks = [{"changed": "orders", "where": {"status": "sent"}, "count": _CALLS // 2}]
    return {
        "sandbox": {"data": _DATA, "tools": tools},
        "variants": [{"id": "agent", "agent": "agent", "model": model_choice(model)}],
        "tasks": [{"id": "ship", "prompt": "Ship my five orders.", "checks": checks}],
        "parallel": 4,
    }


def eval_trial() -> Figures:
    """Each is its own command, which fails unless every trial passes. Taking a short run from a long one leaves out
    what is done only once."""
    times = defaultdict(list)
    with instant_model(_script) as model, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "agent").mkdir()
        (folder / "agent/agent.yaml").write_text("{id: agent, name: Agent}")
        (folder / "suite.yaml").write_text(json.dumps(_suite(model)))
        inspect = [TOOLS / "peers-eval/bin/python", ROOT / "benchmarks/contenders/on_inspect.py", model]
        commands = {
            "ours": [Path(sys.executable).with_name("sojourn"), "eval", "suite.yaml", "--own-stack", "--trials"],
            "on_inspect": inspect,
        }
        for trials in [1] + [_FEW, _MANY] * _ROUNDS:
            for contender, command in commands.items():
                started = time.perf_counter()
                done = subprocess.run(  # noqa: S603
                    [*command, str(trials)], cwd=folder, env=QUIET | {"HOME": name}, capture_output=True, text=True
                )
                assert done.returncode == 0, done.stdout + done.stderr
                times[contender, trials].append((time.perf_counter() - started) * 1000)
    figures = {}
    for contender in commands:
        few, many = (statistics.median(times[contender, trials]) for trials in (_FEW, _MANY))
        figures[contender] = {"median_ms": (many - few) / (_MANY - _FEW), "ten_trials_ms": few}
    return figures
