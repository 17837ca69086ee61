"""The ways in and out. Each is a module or package here, named as in `pipes.yaml`, whose `CHANNEL` is a `Channel`."""

from importlib import import_module

from sojourn.chat.channels.base import Channel
from sojourn.chat.pipes import Pipe
from sojourn.secret_refs import Vault


class Channels:
    """A channel is imported on first use, so that a cold start pays only for the one it serves."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._made: dict[str, Channel] = {}

    def of(self, pipe: Pipe) -> Channel:
        if pipe.id not in self._made:
            self._made[pipe.id] = import_module(f"{__name__}.{pipe.channel}").CHANNEL(pipe, self._vault)
        return self._made[pipe.id]
