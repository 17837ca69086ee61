"""Chat, on each channel, with a model on loopback."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from random import Random
from types import SimpleNamespace
from typing import Any

from benchmarks import inputs
from benchmarks.wide.gauges import Gauge, Rows, Size, Time
from sojourn_client import Client
from sojourn_client.pipes import Attachment, Pipe
from tests.support.channels import Service, Slack, Telegram
from tests.support.model_server import Answer, ModelServer, use
from tests.support.server import Server

_THE_END = "THE END"

_senders = (f"person-{number}" for number in count())


@contextmanager
def chat_server(gauge: Gauge, folder: Path, model: ModelServer) -> Iterator[tuple[Server, dict[str, Service]]]:
    def poster(pipe: str) -> Any:
        def post(method: str, path: str, body: Any, token: None, headers: dict[str, str]) -> Any:
            content = body if isinstance(body, str) else json.dumps(body)
            return server.http.request(method, f"/v1/pipes/{pipe}{path}", content=content, headers=headers)

        return SimpleNamespace(chat=post)

    with Slack(poster("slack")) as slack, Telegram(poster("telegram")) as telegram:
        telegram.webhook = {"url": "https://e.example"}  # Or the server would poll for its updates.
        services: dict[str, Service] = {"Slack": slack, "Telegram": telegram}
        pipes = [{"id": name, **service.pipe()} for name, service in services.items()]
        config = inputs.chat_config(folder / "config", pipes, builtin_tools=["memory", "schedules"], **model.choice())
        with gauge.serve(folder, "--config", str(config)) as server:
            yield server, services


def say(pipe: Pipe, text: str, sender: str = "ann", **more: Any) -> str:
    reply = pipe.send(text, sender=sender, **more)
    assert reply["status"] == "answered", reply
    assert not reply["notice"], reply
    return reply["text"]


def exchange(service: Service, text: str, sender: str = "7", **members: Any) -> None:
    service.posts.clear()
    service.post(text, sender=sender, **members)
    give_up_at = time.monotonic() + 30
    while not any(_THE_END in text for text in service.texts):
        assert time.monotonic() < give_up_at
        time.sleep(0.001)


def long_replies(gauge: Gauge, pipe: Pipe, services: dict[str, Service], model: ModelServer, words: int) -> Rows:
    """The model streams them, word by word."""
    random = Random(words)
    model.script = lambda _: inputs.markdown(random, words) + f"\n\n{_THE_END}"

    yield "webhook: message to streamed reply", gauge(lambda: say(pipe, inputs.prose(random, words // 4)))
    for name, service in services.items():
        yield (
            f"{name}: message to last post",
            gauge(lambda service=service: exchange(service, inputs.prose(random, words // 4))),
        )


def waits(pipe: Pipe, model: ModelServer, words: int) -> Rows:
    """How long what the model has said takes to reach a caller who polls, once that polling has slowed down."""
    reply, said_at, shown_at = inputs.prose(Random(words), words), [], []

    def halt(piece: str) -> None:
        if piece.strip() == "HALT":
            said_at.append(time.perf_counter())
            time.sleep(1.5)

    def note(message: Any) -> None:
        shown_at.extend([time.perf_counter()] if "HALT" in (message.get("progress") or {}).get("text", "") else [])

    model.script = lambda _: Answer(f"{reply} HALT more", after_piece=halt)
    say(pipe, "Hello", next(_senders), on_progress=note)
    yield "webhook: model's text to caller's progress", (shown_at[0] - said_at[0]) * 1000


def attachments(gauge: Gauge, pipe: Pipe, services: dict[str, Service], model: ModelServer, words: int) -> Rows:
    random = Random(words)
    files = {
        "a text file": Attachment("notes.txt", "text/plain", inputs.prose(random, words * 5).encode()),
        "an image": Attachment("photo.png", "image/png", b"\x89PNG\r\n\x1a\n" + random.randbytes(words * 1500)),
    }
    model.script = lambda _: _THE_END
    for name, file in files.items():
        yield f"webhook: {name} attached", gauge(lambda f=file: say(pipe, "Look", next(_senders), attachments=[f]), 3)
        model.seen.clear()
    numbers = map(str, count(100))
    for name, service in services.items():
        photo = service.attach(*files["an image"])
        yield f"{name}: an image attached", gauge(lambda s=service, p=photo: exchange(s, "Look", next(numbers), **p), 3)
        assert len(json.dumps(model.seen[-1].raw)) > len(files["an image"].content)
        model.seen.clear()


def builtin_tools(gauge: Gauge, pipe: Pipe, model: ModelServer, notes: int) -> Rows:
    random, sender = Random(notes), next(_senders)

    def turn(tool: str, **arguments: str) -> str:
        model.script = lambda seen: seen.last if seen.said[-1][0] == "tool" else use(tool, **arguments)
        result = say(pipe, "Do it.", sender)
        assert not result.startswith("Error"), result
        return result

    for number in range(notes):
        turn("memory_remember", text=inputs.prose(random, 20))
        if number < notes * 0.4:
            turn("set_schedule", prompt=inputs.prose(random, 20), cron=f"{number} 3 1 1 *")
    say(pipe, "/new", sender)
    yield "memory: a turn that searches", gauge(lambda: turn("memory_search", query=inputs.prose(random, 3)))
    yield "schedules: a turn that lists", gauge(lambda: turn("list_schedules"))


def slack_thread(gauge: Gauge, slack: Service, model: ModelServer, posts: int) -> Rows:
    random, starts = Random(posts), count(1)

    def mention() -> None:
        start = next(starts)
        earlier = {"type": "message", "user": "U2", "channel": "C1", "thread_ts": f"{start}.0"}
        slack.written[:] = [earlier | {"ts": f"{start}.{n:06}", "text": inputs.prose(random, 15)} for n in range(posts)]
        slack.written[0]["ts"], last = f"{start}.0", slack.written[-1]["text"]
        model.script = lambda seen: _THE_END if last in seen.last else "The thread was not shown."
        exchange(slack, "<@UBOT> Sum it up.", channel="C1", thread_ts=f"{start}.0")

    yield "Slack: a mention in a thread", gauge(mention)


def measure(gauge: Gauge, size: Size, folder: Path) -> Rows:
    with (
        ModelServer() as model,
        chat_server(gauge, folder, model) as (server, services),
        Client(server.url) as client,
    ):
        pipe = client.pipe("demo", server.token)
        yield from long_replies(gauge, pipe, services, model, size.words)
        if isinstance(gauge, Time):
            yield from waits(pipe, model, size.words)
        yield from attachments(gauge, pipe, services, model, size.words)
        yield from builtin_tools(gauge, pipe, model, size.notes)
        yield from slack_thread(gauge, services["Slack"], model, size.turns)
