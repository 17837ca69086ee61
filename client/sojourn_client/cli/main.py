"""The `sojourn` command. Each subcommand imports what it needs only when it runs."""

import argparse
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from sojourn import __version__
from sojourn.errors import ConfigError
from sojourn_client import Refused, SojournError, Unreachable
from sojourn_client.cli import chat, check, connect, doctor, sandbox, terminal, twin
from sojourn_client.cli.terminal import Exit
from sojourn_client.evaluation import command as eval_command

# As a shell reports SIGINT and SIGPIPE.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return int(arguments.run(arguments) or Exit.OK)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # As after `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (ConfigError, OSError) as error:
        cause = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) else str(error)
        return _failed(arguments, "invalid_input", cause, Exit.BAD_INPUT)
    except Refused as refusal:
        exit_code = Exit.BAD_INPUT if refusal.status in (400, 401, 403, 413) else Exit.SERVICE
        return _failed(arguments, refusal.code, str(refusal), exit_code)
    except SojournError as error:
        hint = " Start one with `sojourn serve`, or name yours with --url." * isinstance(error, Unreachable)
        return _failed(arguments, "unreachable", f"{error}{hint}", Exit.SERVICE)


def _failed(arguments: argparse.Namespace, code: str, message: str, exit_code: Exit) -> Exit:
    terminal.remark(f"sojourn: {message}")
    if getattr(arguments, "json", False):
        terminal.say_json({"ok": False, "error": {"code": code, "message": message}})
    return exit_code


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sojourn", description="Sessions for AI agents: chat and sandboxes.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", help="run the whole stack on 127.0.0.1, without AWS")
    serve.add_argument("--port", type=_port, default=8787, help="default: %(default)s; 0 picks a free one")
    serve.add_argument("--config", type=Path, metavar="DIR", help="pipes.yaml and agents/; default: the example")
    serve.add_argument("--state", type=Path, metavar="DIR", default=".sojourn", help="default: %(default)s")
    serve.add_argument(
        "--telegram",
        nargs="*",
        metavar="ID",
        help="also be the Telegram bot of $TELEGRAM_BOT_TOKEN, for these users; it tells others their id",
    )
    serve.set_defaults(run=_serve)

    for module in (check, connect, doctor, sandbox, twin, chat, eval_command):
        module.register(commands)
    return parser


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("a port is a number from 0 to 65535")
    return int(text)


def _serve(arguments: argparse.Namespace) -> None:
    if find_spec("waitress") is None:
        raise ConfigError('`serve` needs the extra `local`. In a checkout: pip install ".[local]"')
    from sojourn_local.serve import serve

    serve(arguments.port, arguments.config, arguments.state, arguments.telegram)
