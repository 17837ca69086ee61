"""A Telegram bot under `sojourn serve`, without a public address."""

import os
import time
from unittest import mock

import pytest

from tests.support.channels import BOT_TOKEN, Telegram
from tests.support.server import Server


@pytest.fixture
def telegram():
    with mock.patch.dict(os.environ), Telegram(None) as service:
        os.environ.update(TELEGRAM_BOT_TOKEN=BOT_TOKEN, TELEGRAM_API_URL=service.url)
        yield service


def soon(condition):
    give_up_at = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up_at
        time.sleep(0.02)


def test_a_token_and_one_command_give_a_bot_that_misses_nothing_and_repeats_nothing(telegram, tmp_path):
    telegram.deliver({"update_id": 1, "message": {"message_id": "unreadable"}})
    telegram.post("My name is Ann.")  # Before the server is up.
    telegram.post("hello", sender=2)
    first = list(telegram.updates)
    with Server(tmp_path, "--telegram", "1") as server:
        soon(lambda: len(telegram.posts) == 2 and not telegram.updates)
        assert "https://t.me/team_bot" in server.stop()
    assert sorted((post["chat_id"], "add your id: 2" in post["text"]) for post in telegram.posts) == [
        (1, False),
        (2, True),
    ]
    telegram.updates = first  # As if the confirmation had been lost.
    with Server(tmp_path, "--telegram", "1"):
        telegram.post("What is my name?")
        soon(lambda: "Your name is Ann" in telegram.texts[-1])
    assert len(telegram.posts) == 3


def test_a_bot_whose_webhook_is_set_is_left_alone(telegram, tmp_path):
    telegram.webhook = {"url": "https://e.example/events"}
    with Server(tmp_path, "--telegram") as server:
        assert "has a webhook" in next(line for line in server.process.stdout if "The pipe telegram:" in line)
    assert [method for method, _ in telegram.calls] == ["getWebhookInfo"]


def test_without_a_token_the_command_says_where_to_get_one(telegram, tmp_path):
    with pytest.raises(RuntimeError, match=r"TELEGRAM_BOT_TOKEN.*@BotFather"):
        Server(tmp_path, "--telegram", environment={"TELEGRAM_BOT_TOKEN": ""})
