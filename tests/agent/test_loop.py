"""The loop by itself, with a journal in memory."""

import threading
from dataclasses import replace

import pytest

from sojourn.agent import entries, history
from sojourn.agent.config import Agent, ModelChoice, ToolServer
from sojourn.agent.entries import Approval, ModelCall, Question, ToolResult, ToolStarted, TurnFailure
from sojourn.agent.journal import Journal
from sojourn.agent.loop import Briefing, Turn
from sojourn.agent.model_calls import ModelCalls
from sojourn.agent.models.types import AgentSaid, Completion, ToolCall, ToolSaid, UserSaid, tokens_in
from sojourn.agent.token_budget import NoBudget
from sojourn.agent.tools.toolbox import Toolbox
from sojourn.errors import ToolError

NEVER = 1e9
PATIENCE = 20


class Tools:
    """`read` is marked read-only, and `write` is not."""

    owns = ()

    def __init__(self):
        self.events, self.during = [], lambda name: None

    def definitions(self):
        schema = {"type": "object", "properties": {"name": {"type": "string"}}}
        return [
            {"name": "read", "inputSchema": schema, "annotations": {"readOnlyHint": True}},
            {"name": "write", "inputSchema": schema},
        ]

    def call(self, _tool, arguments):
        name = arguments["name"]
        self.events.append(f"{name} starts")
        result = self.during(name)
        self.events.append(f"{name} ends")
        return result or f"did {name}"


class Scripted:
    """Makes the calls that the user's text lists, such as `read:a write:b ask:write:c`, then repeats their results."""

    def __init__(self):
        self.prompts = []

    def complete(self, _agent, prompt, _charge, **_):
        self.prompts.append(prompt)
        return Completion(self.answer(prompt), {"input_tokens": tokens_in(prompt)})

    def answer(self, prompt):
        if isinstance(prompt.said[-1], ToolSaid):
            return AgentSaid(", ".join(said.text for said in prompt.said if isinstance(said, ToolSaid)))
        calls = []
        for word in prompt.said[-1].text.split():
            tool, _, name = word.partition(":")
            delegation = "delegate_to_agent", {"agent_id": "helper", "message": name}
            calls.append(ToolCall(f"c{len(calls)}", *(delegation if tool == "ask" else (tool, {"name": name}))))
        return AgentSaid("", tuple(calls))


@pytest.fixture
def tools():
    return Tools()


@pytest.fixture
def scripted():
    return Scripted()


@pytest.fixture
def run(tools, scripted):
    def run(journal, **rules):
        journal = Journal.in_memory(journal) if isinstance(journal, str) else journal
        servers = [ToolServer(url="http://127.0.0.1:9", **rules)]
        main = Agent("main", "", "", "", {}, ModelChoice(provider="offline"), 60, None, servers, None, None, None)
        toolbox = Toolbox(lambda *_: tools, NEVER, {}, makes_do=False)
        briefing = Briefing("", "en", {"main": [replace(main, id="helper")]})
        Turn(journal, ModelCalls(scripted, NoBudget(), NEVER), toolbox, briefing).run(main)
        return journal

    return run


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("read:a read:b read:c", {}),
        ("ask:write:a read:b ask:write:c", {}),
        ("write:a write:b read:c", {"parallel": True}),
    ],
)
def test_calls_that_may_overlap_run_at_once_and_the_model_gets_their_results_in_order(run, tools, text, rules):
    together = threading.Barrier(3, timeout=PATIENCE)
    tools.during = lambda _: together.wait() and None
    assert run(text, **rules).entries[-1].text == "did a, did b, did c"


def test_a_call_that_changes_things_waits_for_those_before_it_and_holds_up_the_rest(run, tools):
    run("read:a read:b write:c write:d read:e")
    assert sorted(tools.events[:4]) == ["a ends", "a starts", "b ends", "b starts"]
    assert tools.events[4:] == [f"{name} {event}" for name in "cde" for event in ("starts", "ends")]


def test_steps_that_finished_in_any_order_replay_from_any_point_without_a_second_call(run, tools):
    b_has_ended = threading.Event()
    tools.during = lambda name: (b_has_ended.wait(PATIENCE) if name == "a" else b_has_ended.set()) and None
    whole = run("ask:read:a ask:read:b write:c").entries
    for cut in range(1, len(whole)):
        tools.events.clear()
        recorded = Journal((), whole[:cut])
        started = {entry.arguments["name"] for entry in recorded.all(ToolStarted)}
        finished = {entry.arguments.get("name") for entry in recorded.all(ToolResult)}
        results = [history.UNKNOWN_OUTCOME if name in started - finished else f"did {name}" for name in "abc"]
        assert run(recorded).entries[-1].text == ", ".join(results)
        assert {event[0] for event in tools.events} == set("abc") - started


def test_one_failing_call_costs_its_neighbours_nothing(run, tools):
    def refuse_b(name):
        if name == "b":
            raise ToolError("no b")

    tools.during = refuse_b
    assert run("read:a read:b read:c").entries[-1].text == "did a, no b, did c"


@pytest.mark.parametrize("approved", [True, False])
def test_one_question_covers_the_calls_of_all_agents_at_work(run, tools, approved):
    journal = run("ask:write:a ask:write:b write:c read:d", ask="write")
    assert ([question.arguments["name"] for question in journal.open_questions], tools.events) == (list("abc"), [])
    journal.record(Approval(text="", approved=approved))
    assert isinstance(run(journal, ask="write").entries[-1], ModelCall)
    assert {event[0] for event in tools.events} == set("abcd" if approved else "d")


def test_a_question_that_was_recorded_but_never_shown_approves_nothing(run, tools):
    asked = run("write:a write:b", ask="write")
    resumed = run(Journal((), asked.entries[:-1]), ask="write")
    assert (len(resumed.open_questions), tools.events) == (2, [])


def test_a_loop_over_large_results_is_bounded_and_only_its_newest_results_are_whole(run, tools, scripted):
    tools.during = lambda _: "x" * 30_000
    scripted.answer = lambda prompt: AgentSaid("", (ToolCall(f"c{len(prompt.said)}", "read", {"name": "a"}),))
    journal = run("go")
    assert isinstance(journal.entries[-1], TurnFailure)
    assert sum(call.usage["input_tokens"] for call in journal.all(ModelCall)) < 300_000
    *older, newest = (len(said.text) for said in scripted.prompts[-1].said if isinstance(said, ToolSaid))
    assert (newest, max(older) < 1100) == (30_000, True)
    assert {len(entry.result) for entry in journal.all(ToolResult)} == {30_000}


def test_a_turn_ends_at_its_token_limit(run, scripted):
    scripted.answer = lambda prompt: AgentSaid("x" * 150_000, (ToolCall("c", "read", {"name": "a"}),))
    assert (run("go").entries[-1].error.code, len(scripted.prompts)) == ("token_limit", 4)


def test_results_that_the_model_has_not_read_are_never_shortened():
    said = [UserSaid("go"), AgentSaid(""), *(ToolSaid("c", "x" * 30_000) for _ in range(5))]
    assert history.shortened(said, budget=100) == said


def test_steps_that_were_stored_without_ids_get_the_same_ones(run):
    journal = run("write:a ask:write:b write:c", ask="write")
    while isinstance(journal.entries[-1], Question):
        journal.record(Approval(text="yes", approved=True))
        run(journal, ask="write")
    # Format 2 asked about one call at a time.
    turn = [entry for entry in journal.entries if not (isinstance(entry, Question) and entry.step == "1.3")]
    bare = [entries.read(entry.kind, {k: v for k, v in entry.stored().items() if k != "step"}) for entry in turn]
    assert [entry.stored() for entry in entries.numbered(bare)] == [entry.stored() for entry in turn]
    assert "1.2.1.1" in [entry.step for entry in journal.all(ToolResult)]


def test_calls_that_would_pass_the_step_limit_together_are_neither_made_nor_recorded_as_started(run, tools):
    journal = run("write:first " + "read:a " * 39)
    assert journal.entries[-1].error.code == "step_limit"
    assert [entry.tool for entry in journal.all(ToolStarted)] == ["write"]
    assert tools.events == ["first starts", "first ends"]
