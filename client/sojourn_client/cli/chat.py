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
from sojourn_client import Attachment, Client
from sojourn_client.cli import terminal
from sojourn_client.cli.talk import Talk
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
    parser.add_argument("--private", action="store_true", help="only the sender reads that chat; default: a group")
    parser.add_argument("--attach", action="append", default=[], metavar="FILE", help="goes with the first message")
    parser.add_argument("--reply-to", metavar="ID", help="a yes counts only for the question in this reply")
    parser.add_argument("--history", action="store_true", help="print the conversation so far, and send nothing")
    parser.set_defaults(run=_chat)


def _chat(arguments: argparse.Namespace) -> Exit:
    files = [Attachment.read(path) for path in arguments.attach]
    with Client(arguments.url) as client:
        pipe = client.pipe(arguments.pipe, _token(arguments, client.url))
        talk = Talk(
            pipe,
            sender=arguments.sender or getpass.getuser(),
            chat=arguments.chat,
            is_private=arguments.private,
            as_json=arguments.json,
            in_reply_to=arguments.reply_to,
        )
        if arguments.history:
            talk.show_history()
            return Exit.OK
        if not arguments.text and sys.stdin.isatty():
            talk.converse(files)
        else:
            talk.send_each([" ".join(arguments.text)] if arguments.text else _lines(), files)
    return Exit.FAILED if talk.has_failed else Exit.OK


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
    return (line.rstrip("\r\n") for line in sys.stdin if line.strip())
