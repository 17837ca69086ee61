"""Putting together a message that its channel delivered in pieces.

Each piece is queued as a message of its own. The first one's worker takes in the others, which wait behind it in the
same lane. So one that comes too late is not lost: it gets a turn of its own.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

from sojourn.chat.material import FORWARDS, PIECE_GAP, TEXT, Piece
from sojourn.chat.messages import Message, MessageStatus
from sojourn.chat.store import ConversationStore
from sojourn.clock import HOUR, SECOND, Clock
from sojourn.storage.read_ahead import ReadAhead

_MOST_PIECES = 100
_MOST_CHARACTERS = 60_000
_LONGEST_WAIT_SECONDS = 10


def is_in_pieces(conversations: ConversationStore, message: Message, ahead: ReadAhead) -> bool:
    if message.piece is None:
        return bool(message.joined)
    # A comment on a forward comes before it, with no sign of what follows.
    return (
        message.piece.may_go_on or conversations.expected(message.conversation, message.arrived_at, ahead) == FORWARDS
    )


def whole(conversations: ConversationStore, first: Message, now: Clock) -> Message:
    """Safe to repeat."""
    if first.piece:
        conversations.amend(first := _joined(_waited_for(conversations, first, now)))
    for message_id in first.joined:
        if (piece := conversations.get(first.pipe, message_id)) and piece.status == MessageStatus.QUEUED:
            conversations.settle(piece.erased(), now() + HOUR)  # Its bare id stays, in case it is delivered again.
    return first


def _waited_for(conversations: ConversationStore, first: Message, now: Clock) -> list[Message]:
    pieces, give_up_at = [first], time.monotonic() + _LONGEST_WAIT_SECONDS
    while True:
        if _piece(pieces[-1]).may_go_on:
            time.sleep(max(0, min(PIECE_GAP, pieces[-1].arrived_at + PIECE_GAP - now())) / SECOND)
        known, pieces = pieces, _series(first, list(conversations.queued(first.conversation)))
        if len(pieces) == len(known) or not _piece(pieces[-1]).may_go_on or time.monotonic() > give_up_at:
            return pieces


def _series(first: Message, queued: Sequence[Message]) -> list[Message]:
    """The pieces of an album may overtake each other."""
    own = _piece(first)
    others = (one for one in queued if one.piece and one.id != first.id and not one.command)
    later = (one for one in others if _piece(one).number > own.number or _piece(one).series == own.series != TEXT)
    pieces = [first]
    for one in sorted(later, key=lambda one: _piece(one).number)[: _MOST_PIECES - 1]:
        last, series = _piece(pieces[-1]), _piece(one).series
        belongs = series == FORWARDS or (series == last.series and last.may_go_on)
        is_in_time = abs(one.arrived_at - pieces[-1].arrived_at) <= PIECE_GAP
        if not (belongs and is_in_time and sum(map(_length, [*pieces, one])) <= _MOST_CHARACTERS):
            break
        pieces.append(one)
    return pieces


def _joined(pieces: list[Message]) -> Message:
    """For the agent that its first words name."""
    first, ordered = pieces[0], sorted(pieces, key=lambda one: _piece(one).number)
    worded = [one for one in ordered if one.text] or [first]
    return replace(
        first,
        agent=worded[0].agent,
        notice=worded[0].notice,
        text=("" if _piece(first).series == TEXT else "\n").join(one.text for one in worded).rstrip(),
        quoted=list(dict.fromkeys(quote for one in ordered for quote in one.quoted)),
        attachments=[attachment for one in ordered for attachment in one.attachments],
        piece=None,
        joined=[one.id for one in pieces[1:]],
    )


def _piece(message: Message) -> Piece:
    assert message.piece
    return message.piece


def _length(message: Message) -> int:
    return len(message.text) + sum(len(quote.text) for quote in message.quoted)
