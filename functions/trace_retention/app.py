"""When a session's timer is removed: sets the next one, or ends the session and starts its retention."""

from functools import partial

from sojourn.host import current_host
from sojourn.jsontext import JsonObject
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import TIMER, SessionStore
from sojourn.sessions.stream import each_removed
from sojourn.sessions.sweep import on_timer

table = current_host().table()
sessions = Sessions(SessionStore(table))


def handler(event: JsonObject, _context: object) -> JsonObject:
    return each_removed(event, TIMER, partial(on_timer, sessions))
