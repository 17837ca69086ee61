"""`sojourn serve`: the whole stack on loopback, with its sessions in a state folder."""

import os
import signal
import time
from collections.abc import Sequence
from pathlib import Path

from sojourn.chat.config import Config
from sojourn_local import state_folder, telegram
from sojourn_local.host import LocalHost
from sojourn_local.server import EXAMPLE_CONFIG as EXAMPLE_CONFIG
from sojourn_local.server import listening, local_settings, serving
from sojourn_local.stack import Stack
from sojourn_local.template import Template
from sojourn_local.welcome import DEMO_TOKEN, welcome


def serve(port: int, config_dir: Path | None, state_dir: Path, telegram_users: Sequence[str] | None = None) -> None:
    """Runs until Ctrl-C or SIGTERM. Raises ConfigError if it cannot start."""
    config_dir = (config_dir or EXAMPLE_CONFIG).resolve()
    if telegram_users is None:
        _serve(port, config_dir, state_dir)
        return
    with telegram.with_a_pipe(config_dir, telegram_users) as extended:
        _serve(port, extended, state_dir)


def _serve(port: int, config_dir: Path, state_dir: Path) -> None:
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: received.append(number))
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    settings = local_settings(os.environ, config_dir)
    config, template, state_dir = Config.load(settings), Template(), state_dir.resolve()

    with listening(port) as listener, state_folder.opened(state_dir) as database:
        os.environ[DEMO_TOKEN] = os.environ.get(DEMO_TOKEN) or state_folder.demo_token(state_dir)
        host = LocalHost(template, database, settings, os.environ)
        stack = Stack(template, host)
        for name in template.functions():
            stack.function(name)
        with serving(stack, host, listener) as url:
            _say(welcome(url, config, host.vault(), state_dir))
            with telegram.polling(config, host.vault(), stack.function("ChatApi").module.inbox, _say):
                while not received:  # A signal that reaches another thread would not end a wait without a time limit.
                    time.sleep(0.1)


def _say(text: str) -> None:
    print(text, flush=True)  # noqa: T201
