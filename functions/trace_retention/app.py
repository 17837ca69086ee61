"""When a timer is removed. A session gets its next one, or ends and starts its retention. A schedule fires."""

from functools import partial

from sojourn.chat.builtin_tools.firing import Firing
from sojourn.chat.builtin_tools.schedule_store import ScheduleStore, is_timer
from sojourn.chat.queue import Queue
from sojourn.chat.store import ConversationStore
from sojourn.host import current_host
from sojourn.jsontext import JsonObject
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import TIMER, SessionStore
from sojourn.sessions.stream import each_removed, for_sessions
from sojourn.sessions.sweep import on_timer
from sojourn.storage.table import Key

host = current_host()
table = host.table()
fifo = host.fifo()
sessions = Sessions(SessionStore(table))
firing = Firing(host.settings, sessions.now, ScheduleStore(table), ConversationStore(table), Queue(fifo))
on_session_timer = for_sessions(TIMER, partial(on_timer, sessions))


def handler(event: JsonObject, _context: object) -> JsonObject:
    return each_removed(event, _on_removed)


def _on_removed(key: Key) -> None:
    if is_timer(key):
        firing.on_timer(key)
    else:
        on_session_timer(key)
