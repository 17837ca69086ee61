"""What an agent's model is shown of earlier turns, and which of them give way to a summary. Pure."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from sojourn import jsontext
from sojourn.agent.models.types import (
    SUMMARISE,
    AgentSaid,
    Prompt,
    Said,
    ToolCall,
    ToolSaid,
    UserSaid,
    clipped,
    tokens_in,
)
from sojourn.chat import session_state
from sojourn.jsontext import JsonObject
from sojourn.sessions.lifecycle import Entry

UNKNOWN_OUTCOME = (
    "This call was interrupted, so its outcome is unknown. Check whether it took effect; do not repeat it."
)
NOT_APPROVED = "The user did not approve, so the call was not run."


class PastTurn(NamedTuple):
    last_seq: int
    said: list[Said]
    """Without what the provider rejected: sending that again would block every later turn."""
    was_rejected: bool


def turns_in(entries: Sequence[Entry]) -> list[PastTurn]:
    turns = [list(group) for _, group in groupby(entries, lambda entry: entry.totals["turn_start"])]
    return [PastTurn(turn[-1].seq, list(_whole_turn(turn)), _was_rejected(turn)) for turn in turns]


def summary_in(entries: Sequence[Entry]) -> JsonObject | None:
    return next((entry.detail for entry in reversed(entries) if entry.kind == session_state.SUMMARY), None)


def servers_used(entries: Sequence[Entry]) -> dict[tuple[str, str], int | None]:
    """By agent and tool name, the server that such a call has gone to."""
    calls = (entry.detail for entry in entries if entry.kind == session_state.TOOL_STARTED)
    return {(call["agent"], call["tool"]): call.get("server") for call in calls}


def context_of(summary: JsonObject | None, turns: Sequence[PastTurn], asked: UserSaid) -> list[Said]:
    """A summary opens the first message. It repeats users' and tools' words, so it must not join the system prompt."""
    through = summary["through"] if summary else 0
    first, *rest = [*(said for turn in turns if turn.last_seq > through for said in turn.said), asked]
    if summary:
        first = UserSaid(f"[A summary of our conversation up to here: {summary['text']}]\n\n{first.text}")
    return [first, *rest]


def overflow(turns: Sequence[PastTurn], whole: Prompt, budget: int) -> Sequence[PastTurn]:
    """The oldest whole turns that must go if the prompt is over its budget. They take it down to half, so that
    summaries are rare and the provider's cache stays useful in between."""
    size = tokens_in(whole)
    if len(turns) > 2 and all(turn.was_rejected for turn in turns[-2:]):
        budget = min(budget, size - 1)  # Rejected twice running: the model's window may be smaller than the budget.
    if size <= budget:
        return []
    count = 0
    while count < len(turns) and size > budget // 2:
        size -= tokens_in(turns[count].said)
        count += 1
    return turns[:count] if any(turn.said for turn in turns[:count]) else []


def summary_prompt(earlier: JsonObject | None, turns: Sequence[PastTurn]) -> Prompt:
    lines = [f"Summary of what came before: {earlier['text']}"] if earlier else []
    lines += [_transcribed(said) for turn in turns for said in turn.said]
    return Prompt(SUMMARISE, [UserSaid("\n\n".join([*lines, "That was the conversation. Now summarise it."]))])


def agent_said(detail: JsonObject) -> AgentSaid:
    return AgentSaid(detail["text"], tuple(ToolCall(**call) for call in detail["tool_calls"]))


def tool_said(detail: JsonObject) -> ToolSaid:
    return ToolSaid(detail["call_id"], detail["result"], is_error=not detail["ok"])


def _was_rejected(turn: list[Entry]) -> bool:
    return turn[-1].kind == session_state.FAILURE and turn[-1].detail["forget"]


def _whole_turn(turn: list[Entry]) -> Iterator[Said]:
    """Without the inner steps of delegations, and with a result for every tool call, however the turn ended."""
    ending = turn[-1]
    # What a broken-off turn has already done must not be forgotten, or it would be done again.
    started = ", ".join(entry.detail["tool"] for entry in turn if entry.kind == session_state.TOOL_STARTED)
    done = f" These tools had already been called: {started}." if started else ""
    failed = AgentSaid(f"(This turn failed before I could answer.{done})")
    if _was_rejected(turn):
        if started:
            yield UserSaid("(This message cannot be shown.)")
            yield failed
        return
    yield UserSaid(turn[0].detail["text"])
    awaited: list[ToolCall] = []
    for entry in turn[1:]:
        if entry.kind == session_state.MODEL_CALL and not entry.detail["depth"] and "error" not in entry.detail:
            yield (said := agent_said(entry.detail))
            awaited = list(said.calls)
        elif entry.kind in (session_state.TOOL_CALL, session_state.DELEGATION) and not entry.detail["depth"]:
            yield tool_said(entry.detail)
            awaited.pop(0)
    was_asking = ending.kind == session_state.QUESTION
    for index, call in enumerate(awaited):
        result = "This call was not run." if index else NOT_APPROVED if was_asking else UNKNOWN_OUTCOME
        yield ToolSaid(call.id, result, is_error=True)
    if was_asking:
        asked = f"{ending.detail['tool']} with {jsontext.dump(ending.detail['arguments']).decode()}"
        yield AgentSaid(f"(The user was asked to approve {asked}, and did not.{done})")
    elif ending.kind == session_state.FAILURE or ending.totals["open"]:
        yield failed


def _transcribed(said: Said) -> str:
    if isinstance(said, UserSaid):
        return f"User: {said.text}"
    if isinstance(said, ToolSaid):
        return f"Tool: {clipped(said.text, 4000)}"
    calls = [f"[calls {call.name} with {jsontext.dump(call.arguments).decode()}]" for call in said.calls]
    return " ".join(["Assistant:", said.text, *calls])
