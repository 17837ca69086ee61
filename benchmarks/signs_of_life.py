"""From a Telegram update to the first sign of life, the first text and the reply, under `sojourn serve`.

The model writes its first word at once, and then a word every 50 ms. A cold worker is one that has answered nothing
yet, so it has still to import its model's libraries. Lambda's own start is not part of this.
"""

import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.arena import Figures
from tests.support.channels import SECRET, Telegram
from tests.support.model_server import Answer, ModelServer
from tests.support.server import Server

_STARTS = 5
_WARM_TURNS = 4
_REPLY = " ".join(["word"] * 30)
_MOMENTS = {"sendChatAction": "typing", "sendMessageDraft": "first_text", "sendMessage": "reply"}


class _TimedTelegram(Telegram):
    """It sends its updates to a server's webhook, and notes when each kind of request first comes."""

    def __init__(self) -> None:
        super().__init__(None)
        self.webhook = {"url": "https://e.example"}
        self.first: dict[str, float] = {}

    def turn(self, server: Server, sender: int) -> dict[str, float]:
        self.first.clear()
        self.post("Tell me a story.", sender)
        headers, started = {"x-telegram-bot-api-secret-token": SECRET}, time.perf_counter()
        answer = server.http.post("/v1/pipes/bot/events", json=self.updates.pop(), headers=headers)
        times = {"typing_in_the_answer": time.perf_counter()}
        assert answer.json()["action"] == "typing"
        while "sendMessage" not in self.first:
            assert time.perf_counter() < started + 60
            time.sleep(0.01)
        times |= {moment: self.first[method] for method, moment in _MOMENTS.items()}
        return {moment: (at - started) * 1000 for moment, at in times.items()}

    def _respond(self, request: Any) -> Any:
        self.first.setdefault(request.path.rpartition("/")[2], time.perf_counter())
        return super()._respond(request)


def life() -> Figures:
    samples: dict[str, list[dict[str, float]]] = defaultdict(list)
    with _TimedTelegram() as telegram, ModelServer() as model, tempfile.TemporaryDirectory() as folder:
        model.script = lambda _: Answer(_REPLY, after_piece=lambda _: time.sleep(0.05))
        config = inputs.chat_config(Path(folder, "config"), [telegram.pipe(id="bot")], **model.choice())
        for start in range(1, _STARTS + 1):
            with Server(Path(folder), "--config", str(config)) as server:
                samples["cold"].append(telegram.turn(server, start))
                samples["warm"] += [telegram.turn(server, start) for _ in range(_WARM_TURNS)]
        assert telegram.texts == [_REPLY] * _STARTS * (1 + _WARM_TURNS)
    return {
        worker: {f"{moment}_ms": statistics.median(turn[moment] for turn in turns) for moment in turns[0]}
        for worker, turns in samples.items()
    }
