"""Runs the groups of rows that are named, or all of them, and writes `build/bench.json`."""

import json
import logging
import os
import platform
import sys
from collections.abc import Callable

from benchmarks import chat_turns, evals, inputs, signs_of_life, tool_calls, twins
from benchmarks.arena import Figures
from benchmarks.tool_calls import PEERS
from sojourn_local.template import ROOT

GROUPS: dict[str, Callable[[], Figures]] = {
    group.__name__: group
    for group in (
        tool_calls.warm,
        tool_calls.unseen,
        tool_calls.unseen_growth,
        tool_calls.create,
        tool_calls.cold,
        tool_calls.crowd,
        tool_calls.full_cache,
        chat_turns.turns,
        chat_turns.turn_tools,
        chat_turns.cold_worker,
        signs_of_life.life,
        evals.eval_trial,
        twins.twin_ready,
        twins.twin_call,
    )
}


def _time(figures: dict[str, float]) -> float:
    return figures["median_ms"]


def _price(figures: dict[str, float]) -> float:
    """On demand, a write unit costs as much as five read units."""
    return figures["reads"] + 5 * figures["writes"]


# The group, what is compared, ours, theirs (of which the best counts), and the target.
RATIOS = {
    "call_warm": ("warm", _time, "ours", PEERS, 0.27),
    "call_floor": ("warm", _time, "ours", ["floor"], 1.15),
    "call_cost": ("warm", _price, "ours", PEERS, 0.25),
    "call_unseen": ("unseen", _time, "ours", PEERS, 0.60),
    "unseen_growth": ("unseen_growth", lambda figures: figures["reads"], "large", ["small"], 1.2),
    "unseen_growth_tools": ("unseen_growth", lambda figures: figures["reads"], "300_tools", ["3_tools"], 1.2),
    "create": ("create", _time, "ours", ["usual"], 0.18),
    "cold_official": ("cold", _time, "ours", ["on_official"], 0.32),
    "cold_awslabs": ("cold", _time, "ours", ["on_awslabs"], 1.0),
    "turn_langgraph": ("turns", _time, "ours_chat_20", ["on_langgraph_20"], 0.50),
    "turn_units": ("turns", lambda figures: figures["writes"], "ours_chat_200", ["on_strands_200"], 0.30),
    "turn_tools": ("turn_tools", _time, "ours_chat", chat_turns.AGENTS, 1.05),
    "eval_trial": ("eval_trial", _time, "ours", ["on_inspect"], 0.60),
    "twin_ready": ("twin_ready", _time, "ours", ["on_prism"], 0.25),
    "twin_call": ("twin_call", _time, "ours", ["on_prism"], 1.5),
}


def main(names: list[str]) -> None:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    raw, ratios = {}, {}
    for name in names or GROUPS:
        raw[name] = GROUPS[name]()
        for contender, figures in raw[name].items():
            print(
                f"{name:14}{contender:19}" + "  ".join(f"{key} {value:.4g}" for key, value in figures.items()),
                flush=True,
            )
    for name, (group, measure, ours, theirs, target) in RATIOS.items():
        if group in raw:
            ratios[name] = measure(raw[group][ours]) / min(measure(raw[group][peer]) for peer in theirs)
            print(f"{name:20}{ratios[name]:6.2f}   target {target:.2f}{'' if ratios[name] <= target else '   MISSED'}")
    machine = {"python": platform.python_version(), "machine": platform.machine(), "cores": os.cpu_count()}
    (ROOT / "build").mkdir(exist_ok=True)
    report = {"ratios": ratios, "targets": {name: row[-1] for name, row in RATIOS.items()}, "raw": raw}
    (ROOT / "build" / "bench.json").write_text(json.dumps({**report, **machine, "data": inputs.retail()[0]}, indent=2))


main(sys.argv[1:])
