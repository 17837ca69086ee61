"""What the sender is told of a turn that has come to an end, or to a question. Pure."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sojourn.agent.entries import (
    Material,
    ModelCall,
    Question,
    Summary,
    ToolResult,
    ToolStarted,
    TurnEntry,
    TurnFailure,
)
from sojourn.agent.journal import Journal
from sojourn.agent.watcher import STOPPED
from sojourn.chat.messages import Message, MessageStatus
from sojourn.chat.plain_text import as_code
from sojourn.chat.wording import Wording
from sojourn.chat.worker import questions
from sojourn.chat.worker.turn_log import TurnLog
from sojourn.errors import Failure


def with_outcome(message: Message, log: TurnLog, wording: Wording) -> Message:
    journal = log.journal
    own = journal.since_last_message
    message = replace(message, session_id=log.header.id, new_session=log.last.seq == len(own))
    message, ending = with_notices(message, *_notices(journal, own, wording)), own[-1]
    if isinstance(ending, TurnFailure) and ending.error.code == STOPPED:
        return replace(message, status=MessageStatus.STOPPED, answer=_stopped(journal, wording))
    if isinstance(ending, TurnFailure):
        return failed(message, ending.error, wording)
    if isinstance(ending, ModelCall):
        return replace(message, status=MessageStatus.ANSWERED, answer=ending.text)
    asked = journal.open_questions
    answer, awaits = questions.wording_of(asked, wording), [question.tool for question in asked]
    return replace(message, status=MessageStatus.ANSWERED, answer=answer, awaits=awaits)


def failed(message: Message, error: Failure, wording: Wording) -> Message:
    reference = error.reference and wording.reference.format(reference=error.reference)
    apology = [wording.apology, wording.causes.get(error.code, error.message), reference]
    return replace(message, status=MessageStatus.FAILED, answer=" ".join(filter(None, apology)), error=error)


def with_notices(message: Message, *notices: str) -> Message:
    """One that a retry adds again stands once."""
    new = [notice for notice in notices if notice not in (message.notice or "")]
    return replace(message, notice=" ".join(filter(None, [message.notice, *new])) or None)


def not_run(tools: Iterable[str], wording: Wording) -> str:
    return wording.not_run.format(tools=_named(tools) or wording.the_call)


def _notices(journal: Journal, own: Sequence[TurnEntry], wording: Wording) -> Iterable[str]:
    ending = own[-1]
    yield from (entry.notice for entry in own if isinstance(entry, Material) and entry.notice)
    if journal.message.scheduled and isinstance(ending, TurnFailure):  # A reminder must remind, model or no model.
        yield wording.was_due.format(prompt=as_code(" ".join(journal.message.text.split())))
    if given_up := _given_up(journal, own):
        yield not_run(given_up, wording)
    if outage := next((entry.outage for entry in own if isinstance(entry, ModelCall) and entry.outage), None):
        yield f"{wording.without_tools} {wording.reference.format(reference=outage.reference)}"
    if any(isinstance(entry, Summary) and entry.is_first for entry in own):
        yield wording.summarised
    if isinstance(ending, ModelCall) and ending.cut_short:
        yield wording.cut_short


def _given_up(journal: Journal, own: Sequence[TurnEntry]) -> list[str]:
    """The calls that were asked about and that, as of this message, will never start."""
    refused = [
        entry.tool
        for entry in own
        if isinstance(entry, ToolResult)
        and journal.find(Question, entry.step)
        and not journal.find(ToolStarted, entry.step)
    ]
    abandoned = [question.tool for question in journal.held_up] if isinstance(own[-1], TurnFailure) else []
    return refused + abandoned


def _stopped(journal: Journal, wording: Wording) -> str:
    done = _named(call.tool for call in journal.all(ToolStarted))
    return wording.stopped_after.format(tools=done) if done else wording.stopped


def _named(tools: Iterable[str]) -> str:
    return ", ".join(f"`{tool}`" for tool in tools)
