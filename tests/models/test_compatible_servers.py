"""What servers that call themselves compatible with OpenAI really send, going by public reports."""

import json
import os

import pytest
from werkzeug.wrappers import Response

from sojourn.agent.models.types import AgentSaid, ToolCall, ToolSaid, ToolSpec, UserSaid
from sojourn.errors import ContextOverflow, ModelError, ModelOutage
from tests.support.model_protocols import events
from tests.support.model_server import Answer, failure

TOOLS = [ToolSpec("look", "Look it up.", {})]


def body(content, status=200, **headers):
    return Response(json.dumps(content), status, headers, content_type="application/json")


def whole(ending="stop", **message):
    return body({"choices": [{"message": message, "finish_reason": ending}]})


def stream(*deltas, ending="stop"):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    last = {"choices": [{"delta": None, "finish_reason": ending}]}
    return Response(events({"choices": []}, *chunks, last), content_type="text/event-stream")


def call(name="look", arguments=None, **more):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **more}]}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "answer",
    [
        whole(content="Four."),
        whole(None, content="Four.", tool_calls=[], role=None),
        whole("eos", content=[{"type": "thinking", "thinking": "plan"}, {"type": "text", "text": "Four."}]),
        whole("tool_calls", content="Four.", reasoning="plan"),
        whole(content=None, refusal="Four."),
        body({"choices": [{"message": {"content": "Four."}}], "usage": {"prompt_tokens": None}, "error": None}),
        Response('\n \n{"choices": [{"message": {"content": "Four."}}]}', content_type="text/plain"),
        Response("".join(events({"choices": [{"delta": {"content": "Four."}}]}, "[DONE]")), content_type="text/plain"),
        stream({"reasoning": "plan"}, {"content": "Fo"}, {"content": None}, {"content": "ur."}),
        Response(
            ": busy\n\n" + events({"choices": [{"delta": {"content": "Four."}}]}, "[DONE]"),
            mimetype="text/event-stream",
        ),
    ],
)
def test_an_answer_is_read_in_any_shape_and_always_counted(ask, model, answer, streamed):
    model.play(answer)
    completion = ask(streamed=streamed)
    assert (completion.said.text, completion.cut_short, completion.usage["input_tokens"] > 0) == ("Four.", False, True)


ONE, TWO = '{"a": 1}', '{"a": 2}'


@pytest.mark.parametrize(
    ("answer", "arguments"),
    [
        (whole(**call(arguments={"a": 1})), [{"a": 1}]),
        (whole(**call(arguments=json.dumps(ONE), id=7)), [{"a": 1}]),
        (whole(**call(arguments="")), [{}]),
        (whole(**call(arguments="null")), [{}]),
        (whole(**call(arguments='{"a": ')), ['{"a": ']),
        (whole("function_call", function_call={"name": "look", "arguments": ONE}), [{"a": 1}]),
        (whole(tool_calls=call(arguments=ONE, id="same")["tool_calls"] * 2), [{"a": 1}] * 2),
        (stream(call(arguments=ONE), call(arguments=TWO)), [{"a": 1}, {"a": 2}]),
        (stream(call(arguments=ONE, index=0, id="a"), call(arguments=TWO, index=0, id="b")), [{"a": 1}, {"a": 2}]),
        (stream(call(index=0, id="a"), call(None, '{"a":', index=0, id="b"), call(None, "1}", id="c")), [{"a": 1}]),
        (stream(call(arguments='{"a":', index=0), call(arguments="1}", index=0), call(index=0)), [{"a": 1}]),
        (stream(call(index=0, id="a"), call("", ONE, index=1)), [{"a": 1}]),
        (stream(call(arguments="{}", index=0, id="a"), call(None, ONE, index=0)), [{"a": 1}]),
        (
            stream(call(index=0), call(index=1), call(None, TWO, index=1), call(None, ONE, index=0)),
            [{"a": 1}, {"a": 2}],
        ),
    ],
)
def test_tool_calls_are_read_in_any_shape_and_can_be_sent_back(ask, model, answer, arguments):
    model.play(answer)
    said = ask(tools=TOOLS, streamed=True).said
    assert [(call.name, call.arguments) for call in said.calls] == [("look", one) for one in arguments]
    ask(UserSaid("hi"), said, *(ToolSaid(call.id, "there") for call in said.calls), tools=TOOLS)


SIGNED = {"type": "reasoning.text", "index": 0, "text": "my plan", "signature": "s"}


@pytest.mark.parametrize(
    ("answer", "members"),
    [
        (whole(**call(id="a"), reasoning_content=""), {"reasoning_content": ""}),
        (whole(**call(id="a"), reasoning="my plan"), {"reasoning": "my plan"}),
        (whole(**call(id="a"), thinking_blocks=[SIGNED]), {"thinking_blocks": [SIGNED]}),
        (
            stream(
                {"reasoning_details": [SIGNED | {"text": "my ", "signature": None}]},
                {"reasoning_details": [SIGNED | {"text": "plan"}]},
                call(id="a"),
            ),
            {"reasoning_details": [SIGNED]},
        ),
    ],
)
def test_reasoning_goes_back_under_the_name_that_it_came_under(ask, model, answer, members):
    model.play(answer)
    ask(UserSaid("hi"), ask(tools=TOOLS, streamed=True).said, ToolSaid("a", "there"), tools=TOOLS)
    sent = {"id": "a", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    assert model.seen[1].raw["messages"][2] == {"role": "assistant", "content": None, "tool_calls": [sent], **members}


@pytest.mark.parametrize("own_id", ["functions.look:0", "call_1__thought__" + "Zm9v" * 40])
def test_an_odd_call_id_goes_back_to_its_own_server_and_a_plain_one_to_others(ask, model, own_id):
    model.play(whole(**call(id=own_id)))
    said = ask(tools=TOOLS).said
    for model_id in ("scripted", "another"):
        ask(UserSaid("hi"), said, ToolSaid(said.calls[0].id, "there"), model_id=model_id)
    assert [seen.raw["messages"][-1]["tool_call_id"] for seen in model.seen[1:]] == [own_id, said.calls[0].id]


@pytest.mark.parametrize(
    "bad",
    [
        body({"error": {"code": 502, "message": "Upstream is down"}}),
        body({"error": "Upstream is down"}),
        body({"choices": [{"message": {"content": "Do not"}, "error": {"code": 429, "message": "Slow down"}}]}),
        body({"choices": []}),
        whole("error", content="Do not"),
        whole("insufficient_system_resource", content="Do not"),
        whole("function_call_filter: MALFORMED_FUNCTION_CALL"),
        whole(content='<tool_call>\n{"name": "look", "arguments": {}}\n</tool_call>'),
        Response(
            events({"choices": [{"delta": {"content": "Do not"}}]}, {"error": {}, "object": "error"}),
            mimetype="text/event-stream",
        ),
    ],
)
def test_a_failure_that_comes_as_http_200_is_tried_again_and_never_passed_on(ask, model, bad):
    model.play(bad, "Pay.")
    assert ask(tools=TOOLS, streamed=True).said.text == "Pay."
    model.script = lambda _: bad
    with pytest.raises(ModelOutage):
        ask(tools=TOOLS)


@pytest.mark.parametrize("provider", ["bedrock"])
@pytest.mark.parametrize("reason", ["malformed_tool_use", "malformed_model_output"])
def test_so_is_novas_malformed_answer(ask, model, reason):
    model.play(Answer("Do not", cut_short=reason), "Pay.")
    assert (ask().said.text, len(ask.charged)) == ("Pay.", 2)


@pytest.mark.parametrize(
    "refusal",
    [
        failure(400, "This model's maximum context length is 4096 tokens. However, you requested 6045 tokens."),
        failure(
            400, "Trying to keep the first 6045 tokens when context the overflows. Loaded with context length of 4096"
        ),
        failure(400, "The prompt is too long: 6045, model maximum context length: 4096"),
        failure(413, "Request too large"),
        failure(500, "Context size has been exceeded."),
        body({"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": "prompt is too long"}}}),
    ],
)
def test_a_full_window_is_known_in_each_servers_words(ask, model, refusal):
    model.play(refusal)
    with pytest.raises(ContextOverflow):
        ask()


def test_a_gateways_time_out_is_no_full_window(ask, model):
    model.play(failure(500, "Post to the backend: context deadline exceeded"), "Pay.")
    assert ask().said.text == "Pay."


@pytest.mark.parametrize(
    "refusal",
    [
        body({"error": {"code": "insufficient_quota", "message": "Check your plan."}}, 429),
        failure(402, "Insufficient balance"),
        failure(400, "Your credit balance is too low to access the API."),
    ],
)
def test_an_empty_account_is_named_not_tried_again_and_not_blamed_on_the_message(ask, model, refusal):
    model.play(refusal)
    with pytest.raises(ModelError, match="out of credit") as caught:
        ask()
    assert not caught.value.rejected_content


def test_a_wait_that_outlasts_the_turn_is_not_begun(ask, model):
    model.play(body({"error": {"message": "Slow down"}}, 429, **{"retry-after": "3600"}))
    with pytest.raises(ModelOutage, match="limiting requests"):
        ask()


def test_a_parameter_that_the_server_refuses_is_not_sent_again(ask, model):
    def script(seen):
        if "max_tokens" in seen.raw:
            return failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return failure(422, "stream_options: Extra inputs are not permitted") if "stream_options" in seen.raw else "Hi."

    model.script = script
    ask(max_tokens=9, streamed=True), ask(max_tokens=9, streamed=True)
    assert (len(model.seen), model.seen[-1].raw["max_completion_tokens"], model.seen[-1].is_streamed) == (4, 9, True)


def test_an_address_as_azures_portal_shows_it_works(ask, model, monkeypatch):
    monkeypatch.setitem(os.environ, "KEY", "k")
    address = f"{model.url}/openai/deployments/mine/chat/completions?api-version=2025-01-01-preview"
    ask(base_url=address, api_key="env:KEY", max_tokens=9)
    [seen] = model.seen
    assert (seen.url, seen.headers["api-key"], seen.raw["max_completion_tokens"]) == (address, "k", 9)


def test_openais_own_endpoint_is_asked_through_responses_and_stores_nothing(ask, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url), monkeypatch.setenv("OPENAI_API_KEY", "k")
    ask(base_url=None)
    assert (model.seen[0].url, model.seen[0].raw["store"]) == (f"{model.url}/responses", False)


def test_once_a_model_has_reasoned_without_an_opening_tag_its_text_waits_for_the_closing_one(ask, model):
    model.script = lambda _: "my secret plan\n</think>\n\nIt is four."
    ask(), ask(streamed=True)
    assert ("secret" in str(ask.shown), ask.shown[-1]) == (False, "It is four.")


def test_a_model_without_a_system_role_gets_its_prompt_from_the_user(ask, model):
    model.play(failure(400, "System role not supported"), "Hello.")
    ask()
    assert model.seen[1].raw["messages"] == [{"role": "user", "content": "You are main.\n\nhi"}]


def test_a_model_of_a_family_that_does_so_waits_from_its_first_answer(ask, model):
    model.play("my secret plan\n</think>\n\nIt is four.")
    ask(streamed=True, model_id="Qwen/QwQ-32B")
    assert ("secret" in str(ask.shown), ask.shown[-1]) == (False, "It is four.")


@pytest.mark.parametrize(("thinking", "effort"), [("Off", "none"), (False, "none"), ("yes", "medium"), (None, None)])
def test_thinking_can_be_switched_off_and_on(ask, model, thinking, effort):
    ask(thinking=thinking)
    assert model.seen[0].raw.get("reasoning_effort") == effort


@pytest.mark.parametrize("provider", ["bedrock"])
def test_nova_has_its_own_words_for_thinking(ask, model):
    ask(model_id="global.amazon.nova-2-lite-v1:0", thinking="low")
    reasoning = model.seen[0].raw["additionalModelRequestFields"]["reasoningConfig"]
    assert reasoning == {"type": "enabled", "maxReasoningEffort": "low"}


def test_an_infinite_bound_in_a_schema_is_left_out(ask, model):
    endless = {"type": "number", "maximum": float("inf"), "default": float("inf")}
    ask(tools=[ToolSpec("look", "Look.", {"properties": {"n": endless}})])
    assert model.seen[0].raw["tools"][0]["function"]["parameters"]["properties"] == {"n": {"type": "number"}}


@pytest.mark.parametrize("provider", ["anthropic"])
def test_claude_gets_a_temperature_in_the_version_of_the_api_that_takes_one(ask, model):
    ask(), ask(temperature=0.3)
    sent = [(seen.raw.get("temperature"), seen.headers["anthropic-version"] == "2023-06-01") for seen in model.seen]
    assert sent == [(None, False), (0.3, True)]


@pytest.mark.parametrize(
    ("limit", "refusal"),
    [
        (
            128,
            "Invalid 'tools': array too long. Expected an array with maximum length 128, but got length 203 instead.",
        ),
        (128, "[...] is too long - 'tools'"),
        (200, "Maximum tools limit reached. 203 tools have been provided but the maximum is 200."),
        (64, "* GenerateContentRequest.tools[0].function_declarations: At most 64 function declarations."),
    ],
)
def test_of_too_many_tools_those_go_that_are_unused_unmentioned_and_far_down_their_list(ask, model, limit, refusal):
    model.script = lambda seen: failure(400, refusal) if len(seen.tools) > limit else "Hello."
    names = [*(f"op_{number}" for number in range(200)), "listInvoices", "op_used"]
    tools = [*(ToolSpec(name, "Do.", {}, place) for place, name in enumerate(names)), ToolSpec("another", "Do.", {})]
    said = [UserSaid("Any invoice?"), AgentSaid("", (ToolCall("c", "op_used", {}),)), ToolSaid("c", "done")]
    assert [ask(*said, tools=tools).tools_left_out for _ in range(2)] == [tuple(names[limit - 3 : 200])] * 2
    assert [len(seen.tools) for seen in model.seen] == [203, limit, limit]


def test_many_bad_tools_do_not_cost_a_good_one_but_refusing_all_is_a_failure(ask, model):
    bad = [ToolSpec(f"bad_{number}", "Bad.", {}) for number in range(7)]
    model.script = lambda seen: "Hi." if list(seen.tools) == ["look"] else failure(400, "tools.0.input_schema: odd")
    with pytest.raises(ModelError, match="rejected"):
        ask(tools=bad)
    assert len(ask(tools=[*bad, *TOOLS]).tools_left_out) == 7


@pytest.mark.parametrize("words", ["Cannot use tools with stream", "Streaming is not supported"])
def test_a_server_may_refuse_to_stream_with_an_error_of_its_own(ask, model, words):
    model.script = lambda seen: failure(500, words) if seen.is_streamed else "Hello."
    assert ask(streamed=True).said.text == "Hello."


def test_reasoning_that_is_cut_off_before_its_closing_tag_is_no_answer(ask, model):
    model.play("my plan\n</think>Four.", Answer("my secret plan", cut_short="length"))
    ask()
    with pytest.raises(ModelError, match="before it began its answer"):
        ask(streamed=True)
    assert not ask.shown
