"""What must hold for each provider, whether its answer is streamed or not."""

import base64
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from werkzeug.wrappers import Response

from sojourn.agent.models.types import AgentSaid, PromptFile, ToolCall, ToolSaid, ToolSpec, UserSaid
from sojourn.errors import ContextOverflow, ModelError, ModelOutage
from tests.support.model_protocols import PROTOCOLS, signature
from tests.support.model_server import Answer, failure, use

pytestmark = pytest.mark.parametrize("provider", ["openai", "responses", "anthropic", "google", "bedrock"])
BOTH_WAYS = pytest.mark.parametrize("streamed", [False, True])

LOOK = ToolSpec("look", "Look it up.", {"type": "object", "properties": {"thing": {"type": "string"}}})
AT_ITS_LIMIT = {"openai": "length", "responses": "max_output_tokens", "google": "MAX_TOKENS"}
PHOTO, LETTER = PromptFile("a.png", "image/png", b"\x89PNG pix"), PromptFile("b.pdf", "application/pdf", b"%PDF word")


def holds(seen, file):
    return base64.b64encode(file.data).decode() in json.dumps(seen.raw)


@BOTH_WAYS
def test_reasoning_goes_back_with_the_results_and_is_never_shown(ask, model, streamed):
    model.play(Answer("I will look.", [("look", {"thing": "a"}), ("look", {})], thinking="my plan"), "Found it.")
    first = ask(tools=[LOOK], streamed=streamed)
    assert (first.said.text, [call.arguments for call in first.said.calls]) == ("I will look.", [{"thing": "a"}, {}])
    assert first.usage == {"input_tokens": 11, "output_tokens": 7, "cache_read_tokens": 4, "cache_write_tokens": 0}
    results = [ToolSaid(call.id, "there") for call in first.said.calls]
    assert ask(UserSaid("hi"), first.said, *results, tools=[LOOK], streamed=streamed).said.text == "Found it."
    assert signature("my plan") in json.dumps(model.seen[1].raw)
    assert "my plan" not in str([ask.shown, model.seen[1].said])


def test_reasoning_goes_to_no_other_model(ask, model):
    model.play(Answer(calls=[("look", {})], thinking="my plan"))
    said = ask(tools=[LOOK]).said
    model.forget_reasoning()
    ask(UserSaid("hi"), said, ToolSaid(said.calls[0].id, "there"), tools=[LOOK], model_id="another")
    sent = json.dumps(model.seen[1].raw)
    assert ("my plan" in sent, signature("my plan") in sent) == (False, False)


def test_text_is_shown_while_the_model_is_still_writing(ask, model):
    shown, was_shown = [], threading.Event()
    model.play(Answer("One two three.", after_piece=lambda _: was_shown.wait(30)))
    ask(on_text=lambda text: text and (shown.append(text), was_shown.set()))
    assert (shown[0], shown[-1]) == ("One", "One two three.")


def test_without_a_watcher_nothing_is_streamed(ask, model):
    ask()
    assert not model.seen[0].is_streamed


@pytest.mark.parametrize("raised", [TimeoutError(), KeyError()])
def test_what_the_watcher_raises_ends_the_call_and_the_tokens_are_charged(ask, model, raised):
    def stop(_):
        if model.seen:
            raise raised

    is_over = threading.Event()
    model.script = lambda _: is_over.wait(30) and "Too late."  # It has not written a word yet.
    with pytest.raises(type(raised)) as caught:
        ask(on_text=stop)
    is_over.set()
    assert (caught.value is raised, len(model.seen), ask.charged[0]["input_tokens"] > 0) == (True, 1, True)


@BOTH_WAYS
@pytest.mark.parametrize("text", ["<think>my plan is</think>Four.", "<thinking> my plan is </thinking>\n\nFour."])
def test_reasoning_in_tags_is_not_shown(ask, model, streamed, text):
    model.play(text)
    assert ask(streamed=streamed).said.text == "Four."
    assert set(ask.shown) <= {"Four."}


def test_a_stream_that_ends_early_is_tried_again(ask, model, provider):
    routes = {"openai": "completions", "anthropic": "messages", "google": "generateContent", "bedrock": "converse"}
    protocol = PROTOCOLS[routes.get(provider, provider)]
    model.play(Response(list(protocol.stream(Answer("Do not pay"), []))[:-1], content_type=protocol.stream_type), "Pay")
    assert (ask(streamed=True).said.text, len(ask.charged)) == ("Pay", 2)


@BOTH_WAYS
def test_a_call_that_times_out_is_charged_but_not_one_that_was_refused_or_never_sent(ask, model, streamed):
    is_over = threading.Event()
    model.script = lambda _: is_over.wait(30) and "Too late."
    model.play(failure(401))
    for timeout, charges in [(60, 0), (0, 0), (0.3, 1)]:
        with pytest.raises(ModelError):
            ask(streamed=streamed, timeout=timeout)
        assert len(ask.charged) == charges
    is_over.set()


def test_a_model_that_may_not_stream_answers_whole(ask, model, provider):
    refusal = failure(404, "No such path.") if provider == "bedrock" else failure(400, "You may not stream this model.")
    model.script = lambda seen: refusal if seen.is_streamed else "Whole."
    ask(streamed=True), ask(streamed=True)
    assert (ask.shown, [seen.is_streamed for seen in model.seen]) == (["Whole."], [True, False, False])


@BOTH_WAYS
def test_an_answer_at_its_limit_is_marked_and_a_call_at_its_limit_is_refused(ask, model, provider, streamed):
    limit = AT_ITS_LIMIT.get(provider, "max_tokens")
    model.play(Answer("As I was", cut_short=limit), Answer(calls=[("look", {})], cut_short=limit))
    assert ask(streamed=streamed).cut_short
    with pytest.raises(ModelError, match="in the middle of a tool call"):
        ask(tools=[LOOK], streamed=streamed)
    model.play(Answer(thinking="on and on", cut_short=limit))
    with pytest.raises(ModelError, match="max_tokens"):
        ask(streamed=streamed)
    assert len(ask.charged) == 3


@BOTH_WAYS
def test_an_empty_answer_is_named(ask, model, streamed):
    model.play("")
    with pytest.raises(ModelError, match="empty"):
        ask(streamed=streamed)


@pytest.mark.parametrize("status", [424, 429, 500, 529])
def test_an_outage_is_tried_three_times(ask, model, status):
    model.script = lambda _: failure(status, "come back later")
    with pytest.raises(ModelOutage, match=f"HTTP {status}") as caught:
        ask()
    assert (len(model.seen), "come back later" in caught.value.reason) == (3, True)


def test_a_refusal_has_the_providers_reason_but_never_the_key(ask, model, provider, monkeypatch):
    monkeypatch.setitem(os.environ, "KEY", "sk-secret")
    model.play(failure(401, "Wrong key: sk-secret"))
    with pytest.raises(ModelError, match="refused the credentials") as caught:
        ask(api_key="env:KEY")
    assert (caught.value.reason, len(model.seen)) == ("Wrong key: [hidden]", 1)


def test_a_closed_port_is_named_without_its_address(ask):
    with pytest.raises(ModelOutage, match="could not be reached") as caught:
        ask(base_url="http://127.0.0.1:9/secret")
    assert caught.value.reason == "ConnectionRefusedError"


def test_a_prompt_that_is_too_long_is_told_from_other_refusals(ask, model):
    model.play(failure(400, "6045 tokens exceeds the available context size (4096)"))
    with pytest.raises(ContextOverflow):
        ask()


def test_images_and_pdfs_go_as_they_are_and_other_files_as_text(ask, model):
    others = (
        PromptFile("c.csv", "text/csv; charset=utf-8", "Město,1".encode()),
        PromptFile("d.zip", "application/zip", b"PK"),
    )
    ask(UserSaid("", (PHOTO, LETTER, *others)))
    [seen] = model.seen
    assert (holds(seen, PHOTO), holds(seen, LETTER)) == (True, True)
    assert "Město,1" in seen.last
    assert "d.zip (application/zip) was attached, but you cannot read it" in seen.last


def test_a_model_that_cannot_read_a_file_is_told_so_and_answers(ask, model):
    model.script = lambda seen: failure(400) if holds(seen, LETTER) else "I see."
    ask(UserSaid("read", (PHOTO, LETTER)))
    assert (holds(model.seen[-1], PHOTO), "b.pdf (application/pdf) was" in model.seen[-1].last) == (True, True)
    model.script = lambda seen: failure(500, "image input is not supported") if holds(seen, PHOTO) else "I cannot."
    assert ask(UserSaid("look", (PHOTO,))).said.text == "I cannot."


def test_a_tools_image_reaches_the_model(ask, model):
    ask(UserSaid("hi"), AgentSaid("", (ToolCall("a", "look", {}),)), ToolSaid("a", "A photo.", files=(PHOTO,)))
    assert holds(model.seen[0], PHOTO)


def test_an_argument_with_an_odd_name_reaches_its_tool_under_that_name(ask, model):
    odd = ToolSpec("find", "Find.", {"properties": {"$filter": {"type": "string"}}, "required": ["$filter"]})
    model.play(use("find", _filter="x"))
    said = ask(tools=[odd]).said
    assert said.calls[0].arguments == {"$filter": "x"}
    ask(UserSaid("hi"), said, ToolSaid(said.calls[0].id, "none"), tools=[odd])
    assert "$filter" not in json.dumps(model.seen[1].raw)


def test_a_tool_that_the_provider_refuses_is_left_out_by_name(ask, model, provider):
    refusal = {
        "openai": "Invalid schema for function 'odd': it is odd.",
        "responses": "Invalid 'tools[1].description': string too long.",
        "anthropic": "tools.1.custom.input_schema: JSON schema is invalid.",
        "google": "* GenerateContentRequest.tools[0].function_declarations[1].parameters: it is odd.",
        "bedrock": "The json schema definition at toolConfig.tools.1.toolSpec.inputSchema is invalid.",
    }[provider]
    model.script = lambda seen: failure(400, refusal) if "odd" in seen.tools else "Hello."
    tools = [LOOK, ToolSpec("odd", "Odd.", {})]
    assert [ask(tools=tools).tools_left_out for _ in range(2)] == [("odd",)] * 2
    assert [list(seen.tools) for seen in model.seen] == [["look", "odd"], ["look"], ["look"]]


def test_calls_from_many_threads_run_at_once_and_each_gets_its_own_answer(ask, model):
    all_arrived = threading.Barrier(6, timeout=30)
    model.script = lambda seen: (all_arrived.wait(), seen.last)[1]
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(lambda text: ask(UserSaid(text)).said.text, "abcdefghijkl")) == list("abcdefghijkl")


def test_thinking_is_asked_for_in_the_providers_words(ask, model, provider):
    name, words = {
        "openai": ("scripted", '"reasoning_effort": "high"'),
        "responses": ("scripted", '"effort": "high"'),
        "anthropic": ("claude-haiku-4-5", '"budget_tokens"'),
        "google": ("gemini-3-pro-preview", '"HIGH"'),
        "bedrock": ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", '"budget_tokens"'),
    }[provider]
    ask(model_id=name), ask(model_id=name, thinking="High")
    assert [words in json.dumps(seen.raw) for seen in model.seen] == [False, True]
