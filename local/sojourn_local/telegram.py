"""Telegram without a public address: fetching a bot's updates, and the pipe that `sojourn serve --telegram` adds."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from sojourn.chat.channels.base import SEND_SECONDS, ChannelRefusal, Hear
from sojourn.chat.channels.telegram import Telegram
from sojourn.chat.channels.telegram.api import UPDATE_KINDS
from sojourn.chat.config import Config, read_files
from sojourn.chat.inbound.inbox import Inbox
from sojourn.errors import ConfigError, DeliveryError, InvalidRequest
from sojourn.jsontext import JsonObject
from sojourn.logs import report
from sojourn.secret_refs import Vault

BOT_TOKEN = "TELEGRAM_BOT_TOKEN"  # noqa: S105

_POLL_SECONDS = 25
_PAUSE_SECONDS = 5
_WRONG_TOKEN = ("401", "404")


class Poller:
    """Telegram keeps an update until a later request confirms it, which happens only once it is on record here."""

    def __init__(self, channel: Telegram, hear: Hear, say: Callable[[str], None]) -> None:
        self._channel = channel
        self._hear = hear
        self._say = say
        self._last_said = ""
        self._confirming: JsonObject = {}

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                if self._has_webhook():
                    self._tell("the bot has a webhook, which is left alone. Its messages go there.")
                    return
                self._poll(stopping)
            except DeliveryError as error:
                if isinstance(error, ChannelRefusal) and error.code in _WRONG_TOKEN:
                    self._tell(f"Telegram does not know the bot token ({self._channel.pipe.bot_token}).")
                    return
                self._tell(f"{error} Trying again.")
                stopping.wait(max(_PAUSE_SECONDS, error.retry_after or 0))
            except Exception as error:
                if not stopping.is_set():
                    report("An update from Telegram could not be recorded yet", error)
                stopping.wait(_PAUSE_SECONDS)

    def _has_webhook(self) -> bool:
        return bool(self._channel.api.call("getWebhookInfo", {})["url"])

    def _poll(self, stopping: threading.Event) -> None:
        api, seconds = self._channel.api, 0  # The first request shows at once whether polling works.
        while not stopping.is_set():
            request = {"timeout": seconds, "allowed_updates": UPDATE_KINDS, **self._confirming}
            updates = api.call("getUpdates", request, seconds + SEND_SECONDS)
            self._tell(f"write to the bot at https://t.me/{api.username}")
            seconds, self._confirming = _POLL_SECONDS, {}  # After a quiet week, the ids start anew at random.
            for update in updates:
                try:
                    self._channel.take(update, self._hear)
                except InvalidRequest as error:
                    report("An update from Telegram could not be read", error)
                self._confirming = {"offset": update["update_id"] + 1}
            stopping.wait(0 if updates else 0.1)

    def _tell(self, news: str) -> None:
        if news != self._last_said:
            self._say(f"The pipe {self._channel.pipe.id}: {news}")
        self._last_said = news


@contextmanager
def polling(config: Config, vault: Vault, inbox: Inbox, say: Callable[[str], None]) -> Iterator[None]:
    """For each Telegram pipe whose token is set."""
    stopping = threading.Event()
    for pipe in config.pipes.values():
        if pipe.channel == "telegram" and vault.get(pipe.bot_token):
            poller = Poller(Telegram(pipe, vault), partial(inbox.hear, pipe), say)
            threading.Thread(target=poller.run, args=[stopping], daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


@contextmanager
def with_a_pipe(config_dir: Path, allow: Sequence[str]) -> Iterator[Path]:
    """A config folder like this one, with a pipe `telegram` to the default agent of its first pipe."""
    if not os.environ.get(BOT_TOKEN):
        raise ConfigError(f"--telegram needs {BOT_TOKEN}, the token that @BotFather gives you for a new bot.")
    pipes = read_files(config_dir)[0].value.pipes
    if not pipes or any(pipe.id == "telegram" for pipe in pipes):
        raise ConfigError("--telegram needs a pipes.yaml that has a pipe, but none called telegram.")
    own = pipes[0].model_dump(include={"default_agent", "locale", "timezone"})
    own |= {"id": "telegram", "channel": "telegram", "bot_token": f"env:{BOT_TOKEN}", "allow": list(allow)}
    own |= {"api_url": url} if (url := os.environ.get("TELEGRAM_API_URL")) else {}
    with TemporaryDirectory(prefix="sojourn-") as name:
        for path in config_dir.iterdir():
            if path.name != "pipes.yaml":
                Path(name, path.name).symlink_to(path)
        written = [pipe.model_dump(exclude_unset=True) for pipe in pipes]
        Path(name, "pipes.yaml").write_text(yaml.safe_dump({"pipes": [*written, own]}))
        yield Path(name)
