"""`Pipe` and `sojourn chat`, the latter also on a real terminal."""

import io
import json
import os
import pty
import select
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from sojourn_client import Client
from tests.support.model_server import Answer, use
from tests.support.scripted_chat import *  # noqa: F403


@pytest.fixture
def sender():
    return uuid.uuid4().hex


@pytest.fixture
def pipe(server):
    with Client(server.url) as client:
        yield client.pipe("demo", server.token)


@pytest.fixture
def chat(sojourn, server, sender):
    return lambda *words: sojourn("chat", "--token", server.token, "--sender", sender, *words)


class Terminal:
    def __init__(self, *words):
        self._keys, screen = pty.openpty()
        command = [Path(sys.executable).with_name("sojourn"), *words]
        environment = os.environ | {"TERM": "xterm"}
        self.process = subprocess.Popen(command, stdin=screen, stdout=screen, stderr=screen, env=environment)
        os.close(screen)
        self._unread = b""

    def type(self, text):
        os.write(self._keys, text.encode())

    def shows(self, text):
        """Waits for it, and passes over all that came before."""
        while text.encode() not in self._unread:
            assert select.select([self._keys], [], [], 60)[0], f"no {text!r} in {self._unread!r}"
            self._unread += os.read(self._keys, 4096)
        self._unread = self._unread.partition(text.encode())[2]

    def close(self):
        self.process.kill(), self.process.wait(), os.close(self._keys)


@pytest.fixture
def terminal(server, sender, model):
    opened = Terminal("chat", "--url", server.url, "--token", server.token, "--sender", sender)
    opened.shows("Ctrl-D ends.\r\n> ")
    yield opened
    opened.close()


def test_progress_has_the_text_so_far_and_the_conversation_the_whole(pipe, model, sender, gate):
    def on_progress(message):
        if text := message["progress"]["text"]:
            so_far.append(text.strip()), gate.set()

    so_far = []
    model.play(Answer("One two three.", after_piece=lambda _: gate.wait(30)))
    reply = pipe.send("count", sender=sender, on_progress=on_progress)
    assert (so_far[0], reply["text"], pipe.wait(reply["id"])) == ("One", "One two three.", reply)
    [message] = pipe.conversation(sender=sender)["messages"]
    assert (message["sender_text"], message["text"]) == ("count", "One two three.")


def test_reply_to_ties_a_yes_to_its_question_and_history_prints_all(chat, pipe, sender, model, tools):
    model.play(use("pay", amount=1), use("pay", amount=2))
    first = json.loads(chat("--json", "go")[1])["id"]
    assert pipe.conversation(sender=sender)["open_question"] == first
    assert "amount: `2`" in chat("--reply-to", first, "yes")[1]
    assert "no longer open" in chat("--reply-to", first, "yes")[1]
    assert tools.calls == [("pay", 1)]
    assert [line for line in chat("--history")[1].splitlines() if line.startswith(">")] == ["> go", "> yes", "> yes"]


def test_a_script_may_answer_a_question_after_a_command(chat, model, tools, monkeypatch):
    model.play(use("pay", amount=1))
    monkeypatch.setattr(sys, "stdin", io.StringIO("go\r\n/status\r\nyes\r\n"))
    assert chat()[1].endswith("@main: main heard: paid 1\n")


def test_a_yes_typed_ahead_of_the_question_approves_nothing(terminal, model, tools, gate):
    model.script = lambda seen: gate.wait() and (use("pay", amount=1) if seen.last == "go" else f"heard: {seen.last}")
    terminal.type("go\nyes\n")
    terminal.shows("Working")
    gate.set()
    terminal.shows("Anything else cancels it.\r\n> ")
    terminal.type("no\n\x04")
    terminal.shows("`pay` did not run.")
    assert (terminal.process.wait(60), tools.calls) == (0, [])


def test_ctrl_c_stops_the_turn_and_the_chat_goes_on(terminal, model, tools, gate):
    model.play(use("look", thing="it"), use("look", thing="more"))
    script = model.script
    model.script = lambda seen: (len(model.seen) < 2 or gate.wait()) and script(seen)
    terminal.type("go\n")
    terminal.shows("✓ @main: look")
    terminal.process.send_signal(signal.SIGINT)
    terminal.shows("Stopping")
    gate.set()
    terminal.shows("Stopped. These had already run: `look`.\r\n> ")
    assert tools.calls == [("look", "it")]


def test_what_arrives_while_the_prompt_waits_is_printed(terminal, server, sender):
    server.say("from my phone", sender)
    terminal.shows("> from my phone\r\n@main (new session): main heard: from my phone\r\n> ")


def test_a_file_goes_with_the_first_message_and_a_missing_one_sends_nothing(chat, model, monkeypatch):
    Path("plan.txt").write_text("step one")
    assert (chat("--attach", "missing.txt", "hello")[0], model.seen) == (2, [])
    monkeypatch.setattr(sys, "stdin", io.StringIO("read this\nthanks\n"))
    chat("--attach", "plan.txt")
    assert "step one" in str(model.seen[0].raw)
    sent = [line for line in chat("--history")[1].splitlines() if line.startswith(">")]
    assert sent == ["> read this [plan.txt]", "> thanks"]


def test_at_the_prompt_a_file_is_attached_and_a_wrong_path_is_no_end(terminal, model, tmp_path):
    (tmp_path / "my plan.txt").write_text("step one")
    terminal.type(f"/attach {tmp_path}/missing.txt\n")
    terminal.shows("No such file")
    terminal.type(f"/attach '{tmp_path}/my plan.txt'\nread this\n")
    terminal.shows("@main (new session)")
    assert "step one" in str(model.seen[0].raw)
