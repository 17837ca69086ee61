"""`sojourn eval`"""

from __future__ import annotations

import argparse
import signal
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sojourn_client.cli import terminal

if TYPE_CHECKING:
    from sojourn_client.evaluation.scoring.results import Results


def register(commands: Any) -> None:
    parser = commands.add_parser("eval", help="run a suite of tasks against variants of an agent, and compare them")
    terminal.add_common(parser)
    terminal.add_api_key(parser)
    add = parser.add_argument
    add("suite", type=Path, help="the suite's YAML file")
    add("--own-stack", action="store_true", help="use no server, even if one is running or named in SOJOURN_URL")
    add("--out", type=Path, default="build/eval", metavar="DIR", help="default: %(default)s")
    add("--trials", type=terminal.positive, help="in place of the suite's")
    add("--parallel", type=terminal.positive, help="in place of the suite's")
    add("--task", action="append", default=[], metavar="ID", help="only this task; may be repeated")
    add("--variant", action="append", default=[], metavar="ID", help="only this variant; may be repeated")
    add("--agent", type=Path, metavar="DIR", help="compare this agent folder, and no other, with the first variant")
    add("--baseline", type=Path, metavar="RESULTS", help="compare with the results.json of an earlier eval")
    saved = parser.add_mutually_exclusive_group()
    saved.add_argument("--resume", action="store_true", help="keep the trials saved in --out, and run the rest")
    saved.add_argument("--regrade", action="store_true", help="grade the saved trials again, and run no agent")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from sojourn_client.evaluation.evaluate import EvalOptions, evaluate
    from sojourn_client.evaluation.reports import files

    options = EvalOptions(**{name: getattr(arguments, name) for name in EvalOptions.__dataclass_fields__})
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A cancelled CI job must stop its agents too.
    with redirect_stdout(sys.stderr):  # Where the agent loop logs, and checks print.
        results = evaluate(options)
    written = files.write(results, options.out)
    if arguments.json:
        terminal.say_json(results.model_dump(mode="json"))
    else:
        _show(results)
        terminal.say(f"Reports: {', '.join(map(str, written))}")
    return results.exit_code


def _show(results: Results) -> None:
    from sojourn_client.evaluation.reports import wording

    terminal.say_table(*wording.table(results))
    terminal.say("")
    for conclusion in wording.conclusions(results):
        terminal.say("\n  ".join([conclusion.text, *conclusion.details]))
    if spending := wording.spending(results):
        terminal.say(spending)
