"""How storage follows the deadlines. No answer depends on it: every read and write checks them itself."""

from concurrent.futures import ThreadPoolExecutor

from sojourn.clock import SECOND, Duration, Instant
from sojourn.sessions.log import Sessions
from sojourn.storage.table import Item, Table, key_of

_THREADS = 8


def sweep(table: Table, now: Instant) -> list[Duration]:
    """Delete what is due, as TTL would days later. Returns how late each deletion was."""

    def delete(due: Item) -> Duration | None:
        return now - due["ttl"] * SECOND if table.delete_if_due(key_of(due), now) else None

    with ThreadPoolExecutor(_THREADS) as pool:
        return [delay for delay in pool.map(delete, table.due(now)) if delay is not None]


def on_timer(sessions: Sessions, session_id: str) -> None:
    """A session's timer ran out: set the next one, or close the log and start the retention."""
    store, now = sessions.store, sessions.now()
    session = store.load(session_id)
    if session is None:
        return
    session = sessions.close_if_due(session, now)
    if session.is_gone(now):  # This also completes a delete that crashed half-way.
        store.remove_header(session_id)
    elif session.is_closed:
        store.expire_header(session_id, session.deletes_at)
    else:
        store.set_timer(session_id, session.next_check(now))
