"""What the sender is told of a turn that has come to an end, or to a question. Pure."""

from collections.abc import Sequence
from dataclasses import replace

from sojourn.agent.entries import Approval, ModelCall, Question, Summary, TurnEntry, TurnFailure, UserMessage
from sojourn.chat import approval
from sojourn.chat.messages import Message, MessageStatus
from sojourn.chat.wording import Wording
from sojourn.chat.worker.turn_log import TurnLog
from sojourn.errors import Failure


def with_outcome(message: Message, log: TurnLog, wording: Wording) -> Message:
    own = _since_last_message(log.journal.entries)
    ending = own[-1]
    outage = next((entry.outage for entry in own if isinstance(entry, ModelCall) and entry.outage), None)
    notices = [
        message.notice,
        f"{wording.without_tools} {wording.reference.format(reference=outage.reference)}" if outage else None,
        wording.summarised if any(isinstance(entry, Summary) and entry.is_first for entry in own) else None,
        wording.cut_short if isinstance(ending, ModelCall) and ending.cut_short else None,
    ]
    notice = " ".join(filter(None, notices)) or None
    message = replace(message, session_id=log.header.id, new_session=log.last.seq == len(own), notice=notice)
    if isinstance(ending, TurnFailure):
        return failed(message, ending.error, wording)
    assert isinstance(ending, ModelCall | Question)
    answer = approval.wording_of(ending, wording) if isinstance(ending, Question) else ending.text
    return replace(message, status=MessageStatus.ANSWERED, answer=answer)


def failed(message: Message, error: Failure, wording: Wording) -> Message:
    reference = error.reference and wording.reference.format(reference=error.reference)
    apology = [wording.apology, wording.causes.get(error.code, error.message), reference]
    return replace(message, status=MessageStatus.FAILED, answer=" ".join(filter(None, apology)), error=error)


def _since_last_message(turn: Sequence[TurnEntry]) -> Sequence[TurnEntry]:
    """A turn that asks for approval spans several messages."""
    return turn[max(at for at, entry in enumerate(turn) if isinstance(entry, UserMessage | Approval)) :]
