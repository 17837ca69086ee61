"""Measures the areas that are named, or all of them, against `sojourn serve`, and prints a table."""

import json
import logging
import os
import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

from benchmarks.wide import agents, chat, conversations, evals, sandboxes, twins
from benchmarks.wide.gauges import Memory, Size, Time
from sojourn_local.template import ROOT

AREAS = {
    "sandboxes": sandboxes,
    "twins": twins,
    "evals": evals,
    "chat": chat,
    "agents": agents,
    "conversations": conversations,
}
SIZES = {
    "small": Size(records=100, calls=4, operations=5, trials=1, words=20, notes=2, turns=2, at_once=2),
    "usual": Size(records=1990, calls=40, operations=50, trials=2, words=200, notes=10, turns=20, at_once=6),
    "large": Size(records=19_900, calls=400, operations=500, trials=20, words=2000, notes=50, turns=200, at_once=18),
}
GAUGES = {"ms": Time(), "MB": Memory()}


def main(areas: list[str]) -> None:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    table: dict[str, dict[str, float]] = defaultdict(dict)
    for unit, area, size in product(GAUGES, areas or AREAS, SIZES):
        with tempfile.TemporaryDirectory() as folder:
            for name, amount in AREAS[area].measure(GAUGES[unit], SIZES[size], Path(folder)):
                if amount is not None:
                    table[name][f"{size} {unit}"] = amount

    columns = {f"{size} {unit}": ",.0f" if unit == "ms" else ".1f" for unit in GAUGES for size in SIZES}
    print(f"| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, row in table.items():
        cells = (format(row[column], form) if column in row else "" for column, form in columns.items())
        print(f"| {name} | {' | '.join(cells)} |")
    (ROOT / "build").mkdir(exist_ok=True)
    (ROOT / "build" / "bench-wide.json").write_text(json.dumps(table, indent=2))


if __name__ == "__main__":
    main(sys.argv[1:])
