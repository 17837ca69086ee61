"""Messages that no worker answered. Their ids wait for an operator, but their text goes with the retention."""

from concurrent.futures import ThreadPoolExecutor

from sojourn.chat.messages import Conversation
from sojourn.chat.queue import given_up_on
from sojourn.chat.store import ConversationStore
from sojourn.clock import SECOND, Instant
from sojourn.storage.fifo import DeadLetters
from sojourn.storage.table import Table, key_of

_THREADS = 8


def sweep_unanswered(table: Table, dead_letters: DeadLetters, now: Instant) -> int:
    """Returns how many were deleted. It goes by conversation, since a FIFO queue shows only the first few of each."""

    def sweep(conversation: Conversation) -> int:
        due = [found for found in ConversationStore(table).expiries(conversation) if found["ttl"] * SECOND <= now]
        return sum(table.delete_if_due(key_of(found), now) for found in due)

    with ThreadPoolExecutor(_THREADS) as pool:
        return sum(pool.map(sweep, given_up_on(dead_letters)))
