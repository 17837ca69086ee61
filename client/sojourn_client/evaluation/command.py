"""`sojourn eval`"""

from __future__ import annotations

import argparse
import signal
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from sojourn_client.cli import terminal
from sojourn_client.cli.terminal import Exit


def register(commands: Any) -> None:
    parser = commands.add_parser("eval", help="run a suite of tasks against variants of an agent, and compare them")
    terminal.add_common(parser)
    terminal.add_api_key(parser)
    parser.add_argument("suite", type=Path, help="the suite's YAML file")
    parser.add_argument("--trials", type=terminal.positive, help="in place of the suite's")
    parser.add_argument("--parallel", type=terminal.positive, help="in place of the suite's")
    parser.add_argument("--out", type=Path, default="build/eval", metavar="DIR", help="default: %(default)s")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> Exit:
    from sojourn_client.evaluation import reports
    from sojourn_client.evaluation.evaluate import evaluate

    arguments.out.mkdir(parents=True, exist_ok=True)  # Before the trials, so that a bad path wastes none.
    overrides = {name: value for name in ("trials", "parallel") if (value := getattr(arguments, name))}
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A cancelled CI job must stop its agents too.
    with redirect_stdout(sys.stderr):  # Where the agent loop logs.
        results = evaluate(arguments.suite, arguments.url, arguments.api_key, overrides)
    written = reports.write(results, arguments.out)
    if arguments.json:
        terminal.say_json(reports.as_json(results))
    else:
        terminal.say_table(*results.table())
        terminal.say("\n".join(["", *results.findings(), f"Reports: {', '.join(map(str, written))}"]))
    return results.exit_code
