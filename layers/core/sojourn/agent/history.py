"""What an agent's model is shown of earlier turns, and which of them give way to a summary. Pure."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from sojourn import jsontext
from sojourn.agent.entries import (
    Material,
    ModelCall,
    Question,
    Step,
    Summary,
    ToolResult,
    ToolStarted,
    TurnEntry,
    TurnFailure,
    UserMessage,
)
from sojourn.agent.journal import Journal
from sojourn.agent.models.types import (
    AgentSaid,
    Prompt,
    PromptFile,
    Said,
    ToolCall,
    ToolSaid,
    UserSaid,
    clipped,
    tokens_in,
)
from sojourn.agent.watcher import STOPPED

UNKNOWN_OUTCOME = (
    "This call was interrupted, so its outcome is unknown. Check whether it took effect; do not repeat it."
)
NOT_APPROVED = "The user did not approve, so the call was not run."
NOT_RUN = "This call was not run."

_SCHEDULED = "[This was scheduled earlier, and is due now. Do it; your answer goes to the user.]\n"
_ONLY_FILES = "[The user sent this without a word.]"
_SHORTENED_LENGTH = 1000


class Exchange(NamedTuple):
    """An earlier turn, as the model is shown it."""

    last_seq: int
    said: list[Said]
    """Without what the provider rejected: sending that again would block every later turn."""
    was_rejected: bool


def latest_summary(journal: Journal) -> Summary | None:
    entries = [*(entry for turn in journal.earlier for entry in turn.entries), *journal.entries]
    return next((entry for entry in reversed(entries) if isinstance(entry, Summary)), None)


def exchanges(journal: Journal, summary: Summary | None) -> list[Exchange]:
    """Those that the summary has not replaced."""
    through = summary.through if summary else 0
    return [
        Exchange(last_seq, list(_whole_turn(entries, journal.files)), _was_rejected(entries))
        for last_seq, entries in journal.earlier
        if last_seq > through
    ]


def servers_used(journal: Journal) -> dict[tuple[str, str], int | None]:
    """By agent and tool name, the server that such a call has gone to."""
    entries = [*(entry for turn in journal.earlier for entry in turn.entries), *journal.entries]
    return {(entry.agent, entry.tool): entry.server for entry in entries if isinstance(entry, ToolStarted)}


def context_of(summary: Summary | None, earlier: Iterable[Exchange], journal: Journal) -> list[Said]:
    """A summary opens the first message. It repeats users' and tools' words, so it must not join the system prompt."""
    first, *rest = [
        *(said for exchange in earlier for said in exchange.said),
        user_said(journal.entries, journal.files),
    ]
    if summary:
        first = replace(first, text=f"[A summary of our conversation up to here: {summary.text}]\n\n{first.text}")
    return [first, *rest]


def shortened(said: Sequence[Said], budget: int) -> list[Said]:
    """Tool results go to the model again with every call. The newest stay whole while they fit this many tokens, and
    so do those that it has not read yet; of the older ones it gets only the start."""
    kept: list[Said] = []
    is_unread = True
    for one in reversed(said):
        is_unread = is_unread and isinstance(one, ToolSaid)
        if isinstance(one, ToolSaid):
            budget -= tokens_in(one)
            if budget < 0 and not is_unread:
                one = replace(one, text=clipped(one.text, _SHORTENED_LENGTH))
        kept.append(one)
    return kept[::-1]


def halved(said: Sequence[Said]) -> list[Said] | None:
    """With the longest tool results cut to half the length. None if all are short."""
    longest = max((len(one.text) for one in said if isinstance(one, ToolSaid)), default=0)
    if longest < 2 * _SHORTENED_LENGTH:
        return None
    return [replace(one, text=clipped(one.text, longest // 2)) if isinstance(one, ToolSaid) else one for one in said]


def overflow(earlier: Sequence[Exchange], whole: Prompt, budget: int) -> Sequence[Exchange]:
    """The oldest whole turns that must go if the prompt is over its budget. They take it down to half, so that
    summaries are rare and the provider's cache stays useful in between."""
    size = tokens_in(whole)
    if len(earlier) > 2 and all(exchange.was_rejected for exchange in earlier[-2:]):
        budget = min(budget, size - 1)  # Rejected twice running: the model's window may be smaller than the budget.
    if size <= budget:
        return []
    count, sent = 0, iter(whole.said)
    while count < len(earlier) and size > budget // 2:
        size -= tokens_in(list(islice(sent, len(earlier[count].said))))  # As it is sent, with its results shortened.
        count += 1
    return earlier[:count] if any(exchange.said for exchange in earlier[:count]) else []


def transcript(before: Summary | None, oldest: Sequence[Exchange]) -> str:
    lines = [f"Summary of what came before: {before.text}"] if before else []
    return "\n\n".join(lines + [_transcribed(said) for exchange in oldest for said in exchange.said])


def user_said(turn: Sequence[TurnEntry], files: Mapping[str, PromptFile]) -> UserSaid:
    """The turn's message, after what it points at."""
    [message] = (entry for entry in turn if isinstance(entry, UserMessage))
    text = _SCHEDULED * message.scheduled + message.text
    if (material := next((entry for entry in turn if isinstance(entry, Material)), None)) is None:
        return UserSaid(text)
    gone = [f"[The file {file.name} is no longer shown.]" for file in material.files if file.id not in files]
    shown = tuple(files[file.id] for file in material.files if file.id in files)
    return UserSaid("\n\n".join(filter(None, [material.text, *gone, text])) or _ONLY_FILES, shown)


def agent_said(entry: ModelCall) -> AgentSaid:
    calls = tuple(ToolCall(call.id, call.name, call.arguments) for call in entry.tool_calls)
    return AgentSaid(entry.text, calls, entry.reasoning)


def tool_said(entry: ToolResult) -> ToolSaid:
    return ToolSaid(entry.call_id, entry.result, is_error=not entry.ok)


def _was_rejected(turn: Sequence[TurnEntry]) -> bool:
    return isinstance(turn[-1], TurnFailure) and turn[-1].forget


def _whole_turn(turn: Sequence[TurnEntry], files: Mapping[str, PromptFile]) -> Iterator[Said]:
    """Without the inner steps of delegations, and with a result for every tool call, however the turn ended."""
    if _was_rejected(turn):
        if _already_called(turn):
            yield UserSaid("(This message cannot be shown.)")
            yield _broken_off(turn)
        return
    for entry in turn:
        if isinstance(entry, UserMessage):
            yield user_said(turn, files)
        elif isinstance(entry, ModelCall) and not (entry.depth or entry.error):
            yield agent_said(entry)
            if entry.ends_turn:
                return
            for number, call in enumerate(entry.tool_calls, 1):
                yield _result_of(f"{entry.step}.{number}", call.id, turn)
    yield _broken_off(turn)


def _result_of(step: str, call_id: str, turn: Sequence[TurnEntry]) -> ToolSaid:
    within = [entry for entry in turn if isinstance(entry, Step) and entry.is_within(step)]
    if within and isinstance(last := within[-1], ToolResult) and last.step == step:
        return tool_said(last)
    if within and isinstance(within[-1], Question):
        return ToolSaid(call_id, NOT_APPROVED, is_error=True)
    has_started = any(isinstance(entry, ToolStarted) for entry in within)
    return ToolSaid(call_id, UNKNOWN_OUTCOME if has_started else NOT_RUN, is_error=True)


def _broken_off(turn: Sequence[TurnEntry]) -> AgentSaid:
    """What such a turn has already done must not be forgotten, or it would be done again."""
    ending, done = turn[-1], _already_called(turn)
    if isinstance(ending, Question):
        calls = Journal((), turn).open_questions
        asked = " and ".join(f"{call.tool} with {jsontext.dump(call.arguments).decode()}" for call in calls)
        return AgentSaid(f"(The user was asked to approve {asked}, and did not.{done})")
    if isinstance(ending, TurnFailure) and ending.error.code == STOPPED:
        return AgentSaid(f"(The user stopped this turn before I could answer.{done})")
    return AgentSaid(f"(This turn failed before I could answer.{done})")


def _already_called(turn: Sequence[TurnEntry]) -> str:
    started = ", ".join(entry.tool for entry in turn if isinstance(entry, ToolStarted))
    return f" These tools had already been called: {started}." if started else ""


def _transcribed(said: Said) -> str:
    if isinstance(said, UserSaid):
        return " ".join(["User:", said.text, *(f"[the file {file.name}]" for file in said.files)])
    if isinstance(said, ToolSaid):
        return f"Tool: {clipped(said.text, 4000)}"
    calls = [f"[calls {call.name} with {jsontext.dump(call.arguments).decode()}]" for call in said.calls]
    return " ".join(["Assistant:", said.text, *calls])
