"""`sojourn chat`"""

import argparse
import getpass
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sojourn.errors import ConfigError
from sojourn_client import Client
from sojourn_client.cli import terminal
from sojourn_client.cli.terminal import Exit

_DEMO_TOKEN = Path(".sojourn", "demo-token")


def register(commands: Any) -> None:
    parser = commands.add_parser("chat", help="talk to a webhook pipe")
    terminal.add_common(parser)
    parser.add_argument("text", nargs="*", help="one message; without it, one for each line of input")
    parser.add_argument("--pipe", default="demo", help="default: %(default)s")
    parser.add_argument("--token", help="default: SOJOURN_PIPE_TOKEN, or the one that `sojourn serve` made here")
    parser.add_argument("--sender", help="default: your login name")
    parser.add_argument("--chat", help="the chat_ref")
    parser.set_defaults(run=_chat)


def _chat(arguments: argparse.Namespace) -> Exit:
    outcome, sender = Exit.OK, arguments.sender or getpass.getuser()
    with Client(arguments.url) as client:
        pipe = client.pipe(arguments.pipe, _token(arguments, client.url))
        if not arguments.text and sys.stdin.isatty():
            terminal.remark(f"Agents: {', '.join('@' + a['id'] for a in pipe.agents(sender=sender))}. Ctrl-D ends.")
        for text in [" ".join(arguments.text)] if arguments.text else _lines():
            with terminal.waiting("Waiting for the reply"):
                reply = pipe.send(text, sender=sender, chat=arguments.chat)
            if arguments.json:
                terminal.say_json(reply)
            else:
                who = f"@{reply['agent']}{' (new session)' * reply['new_session']}: " if reply["agent"] else ""
                terminal.say("\n".join(filter(None, [reply["notice"], who + reply["text"]])))
            outcome = Exit.FAILED if reply["status"] == "failed" else outcome
    return outcome


def _token(arguments: argparse.Namespace, url: str) -> str:
    if token := arguments.token or os.environ.get("SOJOURN_PIPE_TOKEN"):
        return str(token)
    if arguments.pipe == "demo" and urlsplit(url).hostname in ("127.0.0.1", "localhost"):
        if token := os.environ.get("SOJOURN_DEMO_TOKEN"):
            return token
        if _DEMO_TOKEN.exists():
            return _DEMO_TOKEN.read_text().strip()
    raise ConfigError(f"The pipe {arguments.pipe} needs its token: pass --token, or set SOJOURN_PIPE_TOKEN.")


def _lines() -> Iterator[str]:
    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "")
        except EOFError:
            return
        if line.strip():
            yield line
