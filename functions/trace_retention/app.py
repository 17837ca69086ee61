"""When a timer is removed. A session gets its next one, or ends and starts its retention. A schedule fires."""

from sojourn import logs
from sojourn.chat.builtin_tools.firing import Firing
from sojourn.chat.builtin_tools.schedule_store import ScheduleStore, is_timer
from sojourn.chat.queue import Queue
from sojourn.chat.store import ConversationStore
from sojourn.host import current_host
from sojourn.jsontext import JsonObject
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import TIMER, SessionStore, session_id_of
from sojourn.sessions.stream import each_removed_key
from sojourn.sessions.sweep import on_timer
from sojourn.storage.table import Key

host = current_host()
table = host.table()
fifo = host.fifo()
sessions = Sessions(SessionStore(table))
firing = Firing(host.settings, sessions.now, ScheduleStore(table), ConversationStore(table), Queue(fifo))


def handler(event: JsonObject, _context: object) -> JsonObject:
    return each_removed_key(event, _on_removed)


def _on_removed(key: Key) -> None:
    if is_timer(key):
        firing.on_timer(key)
    elif key.sk == TIMER:
        logs.correlate(session_id_of(key.pk))
        on_timer(sessions, session_id_of(key.pk))
