"""Evals: more trials, and longer conversations."""

import json
from pathlib import Path
from random import Random

from benchmarks import inputs
from benchmarks.stand_ins import instant_model, model_choice
from benchmarks.wide.gauges import Gauge, Rows, Size, Time, sojourn
from sojourn_local.template import ROOT
from tests.support.model_server import Answer, use

_SHOP_TRIALS = 40  # The example's tasks and variants.


def measure(gauge: Gauge, size: Size, folder: Path) -> Rows:
    random, data = Random(size.turns), inputs.orders(100)

    def script(results: list[str]) -> Answer:
        if results:
            return Answer(inputs.prose(random, 30))
        return use("get_record", collection="orders", id=random.choice(list(data["orders"])))

    with gauge.serve(folder) as server, instant_model(script) as model:
        shop = ["eval", ROOT / "examples/eval/suite.yaml", "--trials", size.trials, "--url", server.url]
        amount = gauge(lambda: sojourn(folder, *shop), 1)
        trials = _SHOP_TRIALS * size.trials if isinstance(gauge, Time) else 1
        yield "eval: time for each trial, memory for all", amount / trials

        turns = size.turns // 2
        first, *later = (inputs.prose(random, 15) for _ in range(turns))
        task = {"id": "talk", "prompt": first, "user": {"script": later}}
        suite = {
            "sandbox": {"data": data},
            "variants": [{"id": "model", "model": model_choice(model)}],
            "tasks": [task | {"checks": [{"called": "get_record", "count": turns}]}],
            "max_turns": turns,
        }
        (folder / "talk.yaml").write_text(json.dumps(suite))
        talk = ["eval", "talk.yaml", "--url", server.url]
        yield "eval: four conversations, with the start", gauge(lambda: sojourn(folder, *talk), 1)
