"""When a session's header is removed: deletes everything else of the session."""

from sojourn.jsontext import JsonObject
from sojourn.sessions.store import HEAD, SessionStore
from sojourn.sessions.stream import each_removed
from sojourn.settings import Settings
from sojourn.storage.dynamodb import Table

table = Table.from_settings(Settings.from_environment())
store = SessionStore(table)


def handler(event: JsonObject, _context: object) -> JsonObject:
    return each_removed(event, HEAD, store.remove_rest)
