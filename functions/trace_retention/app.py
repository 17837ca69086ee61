"""When a session's timer is removed: sets the next one, or ends the session and starts its retention."""

from functools import partial

from sojourn.jsontext import JsonObject
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import TIMER, SessionStore
from sojourn.sessions.stream import each_removed
from sojourn.sessions.sweep import on_timer
from sojourn.settings import Settings
from sojourn.storage.dynamodb import Table

table = Table.from_settings(Settings.from_environment())
sessions = Sessions(SessionStore(table))


def handler(event: JsonObject, _context: object) -> JsonObject:
    return each_removed(event, TIMER, partial(on_timer, sessions))
