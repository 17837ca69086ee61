import pytest

from sojourn.agent.models import visible_text


@pytest.mark.parametrize(
    "written",
    [
        "<think>secret</think>Four.",
        "\n<think>\nsecret `\n```\n</think>\n\nFour.",
        "<thinking>secret</thinking> Four.",
        "<thought>secret</thought>Four.<think>secret</think>",
        "[THINK]secret[/THINK]Four.",
        "<|channel>thought\nsecret<channel|>Four.",
        "<|channel|>analysis<|message|>secret<|end|><|start|>assistant<|channel|>final<|message|>Four.",
        "Four.\n<think>secret, and then the limit",
        '<think>secret</think>Four.\n<tool_call>\n{"name": "secret"}',
    ],
)
def test_no_beginning_of_an_answer_shows_reasoning_or_half_a_tag(written):
    assert visible_text.of_whole(written).text == "Four."
    for length in range(len(written)):
        assert "Four.".startswith(visible_text.of_beginning(written[:length]).text.strip())


@pytest.mark.parametrize(
    "written",
    [
        "secret\n</think>\n\nFour.",
        "secret.</think>Four.",
        "secret </think>\nFour.",
        "secret in a ```py fence\n</think>Four.",
    ],
)
def test_reasoning_may_lack_its_opening_tag(written):
    assert visible_text.of_whole(written).text == "Four."


@pytest.mark.parametrize(
    "written",
    [
        "Write `<think>plan</think>` first.",
        "```xml\n<thinking>plan</thinking>\n<tool_call>{}</tool_call>\n```",
        "Models open with <think> and then plan.",
        "They end with </think> and answer.",
        'They end with "</think>" and answer.',
        "Hermes puts <tool_call> around a call.",
        "If a <b then [see](x) <",
    ],
)
def test_an_answer_about_tags_keeps_them(written):
    assert visible_text.of_whole(written) == (written, False, False)
