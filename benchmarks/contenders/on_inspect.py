"""The task of `suite.yaml` on Inspect AI: python on_inspect.py MODEL_URL TRIALS.

Its tools run in its own process, and a sample's store holds only what that sample changed. Both favour it.
"""

import json
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate, use_tools
from inspect_ai.tool import Tool, tool
from inspect_ai.util import store

_suite = json.loads(Path("suite.yaml").read_text())
_orders, [_task] = _suite["sandbox"]["data"]["orders"], _suite["tasks"]


@tool
def get_order() -> Tool:
    async def execute(id: str) -> str:
        """Get an order.

        Args:
            id: The order's id.
        """
        return json.dumps(store().get(id) or _orders[id])

    return execute


@tool
def set_status() -> Tool:
    async def execute(id: str, status: str) -> str:
        """Change an order's status.

        Args:
            id: The order's id.
            status: Its new status.
        """
        store().set(id, order := _orders[id] | {"status": status})
        return json.dumps(order)

    return execute


@scorer(metrics=[accuracy()])
def shipped() -> Scorer:
    async def score(state: TaskState, _: Target) -> Score:
        sent = sum(order["status"] == "sent" for order in state.store.values())
        return Score(value=CORRECT if sent == _task["checks"][0]["count"] else INCORRECT)

    return score


[log] = eval(
    Task([Sample(_task["prompt"])], solver=[use_tools(get_order(), set_status()), generate()], scorer=shipped()),
    model=get_model("openai-api/bench/instant", base_url=sys.argv[1], api_key="none"),
    epochs=int(sys.argv[2]),
    max_samples=_suite["parallel"],
    display="none",
    ctl_server=False,
)
assert log.status == "success", log.error
assert log.results.completed_samples == int(sys.argv[2])
assert log.results.scores[0].metrics["accuracy"].value == 1
