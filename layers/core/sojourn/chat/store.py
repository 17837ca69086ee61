"""How chat lies in the table, apart from its sessions.

A conversation is one partition with `agent#<id>` pointers, `message#<id>` items and a `question`, and for a
while a `stop#<id>` for each message that was stopped. A sender is one that lists their sessions in all chats of a pipe,
and the chats that hold text of theirs outside any session. A post is one item that names the agent who wrote it. While
a message comes in pieces, its conversation has an `expected` item or `aside#<album>` items. Until it is answered, its
files are `upload#<id>` items.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sojourn import jsontext
from sojourn.chat import stored_forms
from sojourn.chat.approval import OpenQuestion
from sojourn.chat.material import AttachedFile, Piece
from sojourn.chat.messages import Conversation, Message, MessageStatus, Progress, post_id
from sojourn.clock import DAY, MINUTE, Instant
from sojourn.storage.read_ahead import NOTHING, ReadAhead
from sojourn.storage.table import Item, Key, Table, item, pack, unpack

_POINTER = "agent#"
_MESSAGE = "message#"
_SESSION = "session#"
_CHAT = "chat#"

_STOP_KEPT = DAY


def pointer_key(conversation: Conversation, agent: str) -> Key:
    return Key(_partition(conversation), _POINTER + agent)


def message_key(pipe: str, message_id: str) -> Key:
    return Key(_partition(Conversation.of_message(pipe, message_id)), _MESSAGE + message_id)


def question_key(conversation: Conversation) -> Key:
    return Key(_partition(conversation), "question")


def stop_key(pipe: str, message_id: str) -> Key:
    return Key(_partition(Conversation.of_message(pipe, message_id)), f"stop#{message_id}")


def sender_key(pipe: str, sender: str, name: str) -> Key:
    return Key(f"sender#{jsontext.digest(pipe, sender)}", name)


def expected_key(conversation: Conversation) -> Key:
    return Key(_partition(conversation), "expected")


def upload_key(message: Message, number: int) -> Key:
    return Key(_partition(message.conversation), f"upload#{message.id}#{number}")


def listing_key(pipe: str, sender: str, session_id: str) -> Key:
    return sender_key(pipe, sender, _SESSION + session_id)


class Author(NamedTuple):
    """Of a post, or of the posts in a thread."""

    agent: str
    conversation: Conversation | None
    """Format 2 has none."""


class ConversationStore:
    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, message: Message, expires_at: Instant) -> Message:
        """Returns the message on record: this one, or its earlier twin."""
        earlier = self._table.claim(_message_item(message, expires_at))
        return _message(earlier) if earlier else message

    def replace(self, message: Message, expires_at: Instant) -> None:
        self._table.put(_message_item(message, expires_at))

    def settle(self, message: Message, expires_at: Instant) -> bool:
        """The first outcome stands. Returns whether this one was it."""
        return self._table.put_if(_message_item(message, expires_at), "status", MessageStatus.QUEUED)

    def amend(self, message: Message) -> bool:
        """Record progress, unless the message has been settled or erased meanwhile."""
        stored = self._table.get(message_key(message.pipe, message.id))
        return stored is not None and self._table.put_if({**stored, "body": _body(message)}, "status", message.status)

    def leave_to_sweeper(self, message: Message, expires_at: Instant) -> None:
        """For one that may never have reached the queue, and so will not become a dead letter."""
        key = message_key(message.pipe, message.id)
        if stored := self._table.get(key):
            self._table.put_if(stored | item(key, expires_at, punctual=True), "status", MessageStatus.QUEUED)

    def expiries(self, conversation: Conversation) -> Iterator[Item]:
        """The key and `ttl` of each of its messages."""
        return self._table.query(_partition(conversation), _MESSAGE, _MESSAGE + "~", only=["ttl"])

    def note_progress(self, message: Message, progress: Progress) -> None:
        self.amend(replace(message, progress=progress))

    def stop(self, pipe: str, message_ids: Iterable[str], at: Instant) -> None:
        for message_id in message_ids:
            self._table.put(item(stop_key(pipe, message_id), at + _STOP_KEPT, punctual=True))

    def read_stop_ahead(self, message: Message, ahead: ReadAhead, *, beside: Sequence[Key]) -> None:
        ahead.fetch(self._table, [stop_key(message.pipe, message.id), *beside])

    def is_stopped(self, message: Message, ahead: ReadAhead = NOTHING) -> bool:
        return ahead.get(self._table, stop_key(message.pipe, message.id)) is not None

    def remove(self, messages: Iterable[Message]) -> None:
        self._table.write_all(delete=[message_key(message.pipe, message.id) for message in messages])

    def get(self, pipe: str, message_id: str, ahead: ReadAhead = NOTHING) -> Message | None:
        found = ahead.get(self._table, message_key(pipe, message_id))
        return _message(found) if found else None

    def messages(self, conversation: Conversation) -> Iterator[Message]:
        return map(_message, self._starting_with(Key(_partition(conversation), _MESSAGE)))

    def under_way(self, conversation: Conversation) -> list[Message]:
        """Those whose turn is running, or has yet to."""
        return [message for message in self.queued(conversation) if not message.command]

    def queued(self, conversation: Conversation) -> Iterator[Message]:
        """This reads all of its messages. A list of the queued ones would add two writes to the four of a turn."""
        found = self._starting_with(Key(_partition(conversation), _MESSAGE))
        return (_message(one) for one in found if one["status"] == MessageStatus.QUEUED)

    def session_of(self, conversation: Conversation, agent: str, ahead: ReadAhead = NOTHING) -> str | None:
        found = ahead.get(self._table, pointer_key(conversation, agent))
        return found["session"] if found else None

    def sessions_of(self, conversation: Conversation) -> list[str]:
        return [found["session"] for found in self._starting_with(pointer_key(conversation, ""))]

    def point(self, conversation: Conversation, agent: str, session_id: str, expires_at: Instant) -> None:
        self._table.put(item(pointer_key(conversation, agent), expires_at, session=session_id))

    def list_session(self, message: Message, session_id: str, expires_at: Instant) -> None:
        key = listing_key(message.pipe, message.sender, session_id)
        self._table.put(item(key, expires_at, session=session_id, conversation=message.conversation.digest))

    def listed_sessions(self, pipe: str, sender: str) -> dict[str, Conversation]:
        """All that is kept of a sender: the sessions of every chat, the expired ones too."""
        listings = self._starting_with(listing_key(pipe, sender, ""))
        return {found["session"]: Conversation(pipe, found["conversation"]) for found in listings}

    def list_chat(self, message: Message, expires_at: Instant) -> None:
        key = sender_key(message.pipe, message.sender, _CHAT + message.conversation.digest)
        self._table.put(item(key, expires_at, punctual=True))

    def listed_chats(self, pipe: str, sender: str) -> list[Conversation]:
        listings = self._starting_with(sender_key(pipe, sender, _CHAT))
        return [Conversation(pipe, found["sk"].removeprefix(_CHAT)) for found in listings]

    def question(self, conversation: Conversation, ahead: ReadAhead = NOTHING) -> OpenQuestion | None:
        found = ahead.get(self._table, question_key(conversation))
        return stored_forms.question_in(jsontext.load(found["body"])) if found else None

    def ask(self, conversation: Conversation, question: OpenQuestion, kept_until: Instant) -> None:
        """It outlasts its deadline, so that the next reply can say that the call did not run."""
        body = jsontext.dump(stored_forms.of_question(question))
        self._table.put(item(question_key(conversation), kept_until, session=question.session, body=body))

    def drop_question(self, conversation: Conversation) -> None:
        self._table.write_all(delete=[question_key(conversation)])

    def author_of(self, pipe: str, post: str) -> Author | None:
        if (found := self._table.get(_post_key(pipe, post))) is None:
            return None
        return Author(found["agent"], Conversation(pipe, found["conversation"]) if "conversation" in found else None)

    def note_author(self, post: str, message: Message, expires_at: Instant) -> None:
        key = _post_key(message.pipe, post)
        self._table.put(item(key, expires_at, agent=message.agent, conversation=message.conversation.digest))

    def expect(self, conversation: Conversation, series: str, until: Instant) -> None:
        self._table.put(item(expected_key(conversation), until + MINUTE, punctual=True, series=series, until=until))

    def expected(self, conversation: Conversation, at: Instant, ahead: ReadAhead = NOTHING) -> str | None:
        """The series of which a further piece may still come."""
        found = ahead.get(self._table, expected_key(conversation))
        return found["series"] if found and at <= found["until"] else None

    def set_aside(self, conversation: Conversation, piece: Piece, files: Sequence[AttachedFile], now: Instant) -> None:
        key = Key(_partition(conversation), f"aside#{piece.series}#{piece.number:012}")
        self._table.put(item(key, now + MINUTE, punctual=True, body=jsontext.dump(stored_forms.of_attachments(files))))

    def set_aside_of(self, conversation: Conversation, series: str) -> list[AttachedFile]:
        found = self._starting_with(Key(_partition(conversation), f"aside#{series}#"))
        return [file for one in found for file in stored_forms.attachments_in(jsontext.load(one["body"]))]

    def _starting_with(self, prefix: Key) -> Iterator[Item]:
        return self._table.query(prefix.pk, prefix.sk, prefix.sk + "~")


def _partition(conversation: Conversation) -> str:
    return f"chat#{conversation.pipe}#{conversation.digest}"


def _post_key(pipe: str, post: str) -> Key:
    return Key(f"post#{post_id(pipe, post)}", "author")


def _message_item(message: Message, expires_at: Instant) -> Item:
    """One that ends without a session has no cleanup to count on, so the sweeper takes it.

    A queued one stays out of the sweeper's index, which would add two write units to the four of a turn. If no worker
    ever settles it, the sweeper hears of it from the dead letters.
    """
    punctual = message.session_id is None and message.status != MessageStatus.QUEUED
    key, session = message_key(message.pipe, message.id), message.session_id or "none"
    return item(key, expires_at, punctual=punctual, status=message.status, session=session, body=_body(message))


def _body(message: Message) -> bytes:
    return pack(jsontext.dump(stored_forms.of_message(message)))


def _message(stored: Item) -> Message:
    return stored_forms.message_in(unpack(stored["body"])[0])
