import pytest

from sojourn.chat.pick_agent import route

AGENTS = ["assistant", "weather", "weather-agent"]


@pytest.mark.parametrize(
    ("text", "agent"),
    [
        ("hello", "assistant"),
        ("@weather-agent rain?", "weather-agent"),
        ("will it rain, @Weather?", "weather"),
        ("ask (@WEATHER-AGENT).", "weather-agent"),
        ("@weather: hi", "weather"),
        ("@weather... hi", "weather"),
        ("@weather...can you", "weather"),
        ("see example.com/a#@weather", "assistant"),
        ("see @weather.example/a", "assistant"),
        ("hm...@weather", "weather"),
        ("*@weather* hi", "weather"),
        ("_@weather hi_", "weather"),
        ("ask __@weather__", "weather"),
        ("write to help_@weather", "assistant"),
        ("hi\n@weather", "weather"),
        ("@weather or @weather-agent", "weather"),
        ("@nobody @weather", "weather"),
        ("an odd ` tick @weather", "weather"),
        ("`code` then @weather and `more`", "weather"),
        ("ask @weatherman", "assistant"),
        ("ask @weather-agents", "assistant"),
        ("write to help@weather-agent.example", "assistant"),
        ("write to help@weather", "assistant"),
        ("see @weather.example", "assistant"),
        ("see @weather@social.example", "assistant"),
        ("install @weather/core", "assistant"),
        ("https://social.example/@weather", "assistant"),
        ("https://example.com/?to=a,@weather", "assistant"),
        ("use `@weather` here", "assistant"),
        ("use `` a ` @weather `` here", "assistant"),
        ("```\n@weather\ndef f(): ...\n```", "assistant"),
    ],
)
def test_the_first_whole_mention_of_an_installed_agent_picks_it(text, agent):
    assert route(text, AGENTS, "assistant") == (agent, None)


def test_opening_with_an_unknown_mention_gets_the_default_agent_and_a_notice():
    agent, notice = route("  @wether hi", AGENTS, "assistant")
    assert agent == "assistant"
    assert notice.endswith("The agents are: @assistant, @weather, @weather-agent.")
