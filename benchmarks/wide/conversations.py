"""All that reads a long conversation."""

from pathlib import Path
from random import Random

from benchmarks import inputs
from benchmarks.wide.chat import chat_server, say
from benchmarks.wide.gauges import Gauge, Rows, Size, sojourn
from sojourn_client import Client
from tests.support.browser import chromium
from tests.support.model_server import ModelServer
from tests.support.server import Server


def through_the_page(gauge: Gauge, server: Server, last_text: str) -> Rows:
    with chromium() as browser:
        page = browser.new_page()

        def load() -> None:
            page.goto("about:blank")
            page.goto(f"{server.url}/chat#pipe=demo&token={server.token}&sender=ann")
            page.wait_for_function("text => document.body.innerText.includes(text)", arg=last_text)

        yield "page: whole conversation shown", gauge(load, 3)


def measure(gauge: Gauge, size: Size, folder: Path) -> Rows:
    random = Random(size.turns)
    with ModelServer() as model, chat_server(gauge, folder, model) as (server, _), Client(server.url) as client:
        pipe = client.pipe("demo", server.token)
        model.script = lambda _: inputs.prose(random, 10)
        replies = [say(pipe, inputs.prose(random, 20)) for _ in range(size.turns)]
        [session] = pipe.sessions(sender="ann")
        history = ["chat", "--history", "--sender", "ann", "--token", server.token, "--url", server.url]
        yield "conversation: read it whole", gauge(lambda: pipe.conversation(sender="ann"))
        yield "conversation: its whole trace", gauge(lambda: pipe.trace(session["id"]))
        yield "command: chat --history", gauge(lambda: sojourn(folder, *history), 3)
        yield from through_the_page(gauge, server, replies[-1])
        yield "conversation: one more turn", gauge(lambda: say(pipe, "And then?"))
        yield "conversation: /status", gauge(lambda: say(pipe, "/status"))
        yield "conversation: /stop", gauge(lambda: say(pipe, "/stop"))
        yield "conversation: /forget", gauge(lambda: say(pipe, "/forget"), 1)
