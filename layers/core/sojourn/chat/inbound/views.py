"""What the REST routes show of sessions and their entries."""

from sojourn.agent import entries
from sojourn.chat.session_state import Owner, Position, State
from sojourn.clock import rfc3339
from sojourn.sessions.lifecycle import END, Entry, Session
from sojourn.web import shapes


def session(shown: Session, state: State) -> shapes.ChatSession:
    return {
        "id": shown.id,
        "agent": Owner.of(shown).agent,
        "state": state,
        "created_at": rfc3339(shown.header.created_at),
        "idle_expires_at": rfc3339(shown.idle_expires_at or shown.header.hard_expires_at),
        "hard_expires_at": rfc3339(shown.header.hard_expires_at),
        "deletes_at": rfc3339(shown.deletes_at),
    }


def entry(shown: Entry) -> shapes.Object:
    detail = {} if shown.kind == END else entries.read(shown.kind, shown.detail).shown()
    message_id = None if shown.kind == END else Position.of(shown).message_id
    return {"seq": shown.seq, "kind": shown.kind, "at": rfc3339(shown.at), "message_id": message_id, **detail}
