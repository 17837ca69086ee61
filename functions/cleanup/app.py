"""When a session's header is removed: deletes everything else of the session."""

from sojourn.host import current_host
from sojourn.jsontext import JsonObject
from sojourn.sessions.store import HEAD, SessionStore
from sojourn.sessions.stream import each_removed, for_sessions

table = current_host().table()
store = SessionStore(table)


def handler(event: JsonObject, _context: object) -> JsonObject:
    return each_removed(event, for_sessions(HEAD, store.remove_rest))
