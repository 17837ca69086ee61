import json
import logging
import os
import re
import threading

import pytest
from werkzeug.wrappers import Response

from sojourn.agent.models import attempts
from sojourn.agent.models.types import SUMMARISE
from tests.support.model_protocols import signature
from tests.support.model_server import Answer, failure, use

PROVIDERS = pytest.mark.parametrize("provider", ["openai", "bedrock", "anthropic"])


@PROVIDERS
def test_an_agents_choices_reach_the_provider_and_its_usage_the_trace(app, model, provider):
    app.install({"main": model.choice(provider, temperature=0, max_tokens=99)})
    model.play(Answer("As I was", cut_short="length" if provider == "openai" else "max_tokens"))
    reply = app.say("hi")
    raw = model.seen[0].raw
    if provider == "bedrock":
        assert raw["inferenceConfig"] == {"temperature": 0, "maxTokens": 99}
    else:
        assert (raw["temperature"], raw["max_tokens"]) == (0, 99)
    assert (reply["text"], "cut short" in reply["notice"]) == ("As I was", True)
    call = app.chat_trace(reply)[1]
    assert call["model"] == f"{provider}:scripted"
    assert call["usage"] == {"input_tokens": 11, "output_tokens": 7, "cache_read_tokens": 4, "cache_write_tokens": 0}


@pytest.mark.parametrize(
    ("provider", "choice", "marks"),
    [
        ("anthropic", {}, 2),
        ("anthropic", {"cache": False}, 0),
        ("bedrock", {"model_id": "global.amazon.nova-2-lite-v1:0"}, 2),
        ("bedrock", {"model_id": "us.anthropic.claude-sonnet-4-20250514-v1:0"}, 2),
        ("bedrock", {"model_id": "anthropic.claude-3-haiku-20240307-v1:0"}, 0),
        ("bedrock", {"model_id": "own-profile", "cache": True}, 2),
    ],
)
def test_the_prompt_is_marked_for_the_cache_where_there_is_one_and_stays_the_same(app, model, provider, choice, marks):
    app.install({"main": model.choice(provider, **choice)})
    app.say("one"), app.wait(60), app.say("two")
    first, second = (seen.raw for seen in model.seen)
    assert len(re.findall("cachePoint|cache_control", json.dumps(second))) == marks
    assert first["system"] == second["system"]


@PROVIDERS
@pytest.mark.parametrize(
    "bad",
    [
        failure(401),
        failure(429),
        failure(500),
        Response("<html>"),
        Response("{}", content_type="application/json"),
        " ",
    ],
)
def test_a_failing_provider_gives_one_apology_never_the_stand_in_and_later_turns_work(
    app, model, provider, bad, monkeypatch
):
    monkeypatch.setattr(attempts, "ATTEMPTS", 1)
    app.install({"main": model.choice(provider)})
    usual, model.script = model.script, lambda _: bad
    reply = app.say("first")
    assert (reply["status"], reply["error"]["code"]) == ("failed", "model_failed")
    assert reply["text"].startswith("Sorry")
    assert reply["error"]["reference"] in reply["text"]
    model.script = usual
    assert app.say("second")["text"] == "main heard: second"
    assert model.seen[-1].said[0] == ("user", "first")


@PROVIDERS
def test_a_throttled_call_is_retried(app, model, provider):
    app.install({"main": model.choice(provider)})
    model.play(failure(429))
    assert app.say("hi")["text"] == "main heard: hi"


@PROVIDERS
def test_content_that_the_provider_rejects_does_not_block_later_turns(app, model, provider):
    app.install({"main": model.choice(provider)})
    model.script = lambda seen: failure(400) if ("user", "poison") in seen.said else "fine"
    assert [app.say(text)["status"] for text in ("one", "poison", "two")] == ["answered", "failed", "answered"]
    assert [text for _, text in model.seen[-1].said] == ["one", "fine", "two"]


def test_a_model_that_hangs_fails_within_the_functions_time(app, model):
    app.install({"main": model.choice()})
    app.stack.function("AgentWorker").timeout = 5.5
    released = threading.Event()
    model.script = lambda _: released.wait(30) and "late"
    assert app.say("hi")["error"]["message"] == "The model did not answer in time."
    released.set()


def test_a_key_goes_only_to_the_server_that_it_is_for(app, model):
    os.environ.update(OPENAI_API_KEY="usual", OPENAI_BASE_URL=model.url, OWN="own", SHARED="shared")
    app.install(
        {
            "usual": {},
            "own": model.choice(api_key="env:OWN"),
            "none": model.choice(),
            "unset": model.choice(api_key="env:NO"),
        }
    )
    app.configure(model="openai:some-model")
    app.say("@usual hi")
    app.configure(model_api_key="env:SHARED")
    app.say("@usual hi"), app.say("@own hi"), app.say("@none hi")
    assert [seen.headers["authorization"] for seen in model.seen] == [
        f"Bearer {k}" for k in ("usual", "shared", "own", "none")
    ]
    assert app.say("@unset hi")["error"]["message"] == "The model's key is not set (env:NO)."


def test_anthropics_usual_key_never_goes_to_another_server(app, model):
    os.environ.update(ANTHROPIC_API_KEY="usual", ANTHROPIC_BASE_URL=model.url)
    app.install({"usual": {"model": {"provider": "anthropic", "model_id": "m"}}, "other": model.choice("anthropic")})
    app.say("@usual hi"), app.say("@other hi")
    assert [seen.headers["authorization"] for seen in model.seen] == ["Bearer usual", "Bearer none"]


def test_bedrock_is_the_templates_default_and_gets_the_users_own_credentials(app, model):
    default = app.stack.template.document["Parameters"]["Model"]["Default"]
    os.environ.update(AWS_ACCESS_KEY_ID="USERKEY", AWS_ENDPOINT_URL_BEDROCK_RUNTIME=model.url)
    app.configure(model=default)
    model.script = lambda _: "from Bedrock"
    assert app.say("hi")["text"] == "from Bedrock"
    assert "Credential=USERKEY/" in model.seen[0].headers["authorization"]


def test_the_stand_in_says_what_it_is_and_exercises_routing_memory_and_delegation(app):
    first = app.say("My name is Ann.")
    assert "offline stand-in" in first["text"]
    assert "SOJOURN_MODEL" in first["text"]
    assert "Your name is Ann." in app.say("What's my name?")["text"]
    assert "not told me your name" in app.say("@writer what is my name")["text"]
    assert '"My name is Ann."' in app.say("What did I say?")["text"]
    assert "Writer here" in app.say("Please draft an email")["text"]
    assert "Coder here" in app.say("Debug this Python code")["text"]
    assert [entry["to"] for entry in app.chat_trace(first) if entry["kind"] == "delegation"] == ["writer", "coder"]


@pytest.mark.parametrize(
    ("provider", "reason"),
    [
        ("openai", "content_filter"),
        ("anthropic", "refusal"),
        ("anthropic", "model_context_window_exceeded"),
        ("bedrock", "content_filtered"),
        ("bedrock", "model_context_window_exceeded"),
    ],
)
def test_an_answer_that_the_provider_stopped_says_so(app, model, provider, reason):
    app.install({"main": model.choice(provider)})
    model.play(Answer("As I was", cut_short=reason))
    assert "cut short" in app.say("hi")["notice"]


def test_a_base_url_learns_nothing_of_the_openai_account(app, model):
    os.environ.update(OPENAI_ORG_ID="the-account", OPENAI_PROJECT_ID="the-account")
    app.install({"main": model.choice()})
    app.say("hi")
    assert "the-account" not in str(model.seen[-1].headers)


@pytest.mark.parametrize("provider", ["openai", "responses", "anthropic", "google", "bedrock"])
def test_reasoning_outlives_an_approval_and_the_worker_and_stays_out_of_the_trace(app, model, provider):
    app.install({"main": model.choice(provider) | {"mcp_servers": [{"sandbox": "shop", "ask": "list_orders"}]}})
    model.play(Answer(calls=[("list_orders", {})], thinking="my plan"), "Done.")
    asked = app.say("go")
    app.cold_start()
    done = app.say("yes")
    assert (done["text"], signature("my plan") in json.dumps(model.seen[1].raw)) == ("Done.", True)
    shown = json.dumps([asked, done, app.chat_trace(done)])
    assert ("my plan" in shown, signature("my plan") in shown) == (False, False)


def test_the_providers_reason_is_in_the_trace_and_in_neither_the_reply_nor_the_log(app, model, caplog):
    app.install({"main": model.choice()})
    model.play(failure(400, "Cannot handle 'my private words'."))
    with caplog.at_level(logging.INFO):
        reply = app.say("my private words")
    assert [entry["reason"] for entry in app.chat_trace(reply)[1:]] == ["Cannot handle 'my private words'."] * 2
    logged = [vars(record) for record in caplog.records if record.name != "werkzeug"]
    assert ("private" in str([reply, logged]), model.url in str(logged), bool(logged)) == (False, False, True)


@pytest.mark.parametrize(("tool", "text"), [("list_orders", "Your table is booked."), ("no_such_tool", "Sorry")])
def test_after_an_empty_answer_the_text_beside_a_call_stands_if_the_call_worked(app, model, tool, text):
    app.install({"main": model.choice() | {"mcp_servers": [{"sandbox": "shop"}]}})
    model.play(Answer("Your table is booked.", [(tool, {})]), "")
    assert app.say("book")["text"].startswith(text)


def with_window(characters, script):
    def within_the_window(seen):
        if sum(len(text) for _, text in seen.said) > characters:
            return failure(400, "6045 tokens exceeds the available context size (4096)")
        return script(seen)

    return within_the_window


def test_a_conversation_that_outgrows_the_window_is_summarised_and_the_message_answered(app, model):
    app.install({"main": model.choice()})
    model.script = lambda seen: "the gist" if seen.system == SUMMARISE else "fine"
    for number in range(8):
        app.say(f"{number} " + "x" * 3000)
    model.script = with_window(5000, model.script)  # Too small even for a summary of all that must go.
    reply = app.say("and now?")
    summaries = [entry for entry in app.chat_trace(reply) if entry["kind"] == "summary"]
    assert (reply["text"], {entry["text"] for entry in summaries}) == ("fine", {"the gist"})
    assert "the gist" in model.seen[-1].said[0][1]
    app.cold_start()
    asked = len(model.seen)
    assert (app.say("more")["text"], len(model.seen)) == ("fine", asked + 1)


def test_a_result_that_outgrows_the_window_is_cut_and_its_call_not_repeated(app, model, tools):
    app.install({"main": model.choice() | {"mcp_servers": [{"url": tools.url}]}})
    model.script = with_window(5000, lambda seen: use("look", thing="everything") if seen.last == "go" else "fine")
    assert (app.say("go")["text"], len(tools.calls)) == ("fine", 1)


def test_a_message_that_alone_outgrows_the_window_says_so_and_blocks_nothing(app, model):
    app.install({"main": model.choice()})
    model.script = with_window(5000, lambda _: "fine")
    assert "too long for the model" in app.say("x" * 6000)["text"]
    assert app.say("hi")["text"] == "fine"
