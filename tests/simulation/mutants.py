"""Each guard against a race or a fault, and the edit that removes it."""

import inspect
import textwrap
from contextlib import contextmanager
from typing import NamedTuple

from sojourn.agent.loop import Turn
from sojourn.chat.builtin_tools import firing
from sojourn.chat.builtin_tools.memory import Memory
from sojourn.sandbox.data.records import Records
from sojourn.sandbox.limits.counter import WindowCounter
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.sessions import log, store, sweep
from sojourn.sessions.lifecycle import Session
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import SessionStore
from sojourn.storage import dynamodb, table
from sojourn.storage.dynamodb import DynamoTable


class Mutant(NamedTuple):
    function: object
    guard: str
    instead: str

    @contextmanager
    def applied(self):
        """Swaps the function's code in place, so that it changes for everyone who has imported it."""
        source, original = textwrap.dedent(inspect.getsource(self.function)), self.function.__code__
        assert source.count(self.guard) == 1, f"{self.function.__qualname__} no longer has `{self.guard}` once."
        module = compile(source.replace(self.guard, self.instead), original.co_filename, "exec")
        [self.function.__code__] = filter(inspect.iscode, module.co_consts)
        try:
            yield
        finally:
            self.function.__code__ = original


_LOAD = "self.store.load(session_id, since) if"
_DRAW = "self.seed, self.snapshot.writes"

MUTANTS = {
    # A put that timed out may have landed.
    "finding your own id is success": Mutant(Sessions.commit, "holder.id == entry.id", "holder is entry"),
    "an entry's id is random": Mutant(log._entry_id, "secrets.token_urlsafe(9)", "'fixed'"),
    "a count is added at most once": Mutant(dynamodb._not_if_it_may_have_landed, "return False", "return None"),
    # A cached view may be behind.
    "a slot is taken only if free": Mutant(DynamoTable.claim, 'ConditionExpression="attribute_not_exists(pk)",', ""),
    "a refusal catches up first": Mutant(Sessions._decide, "pass", "raise"),
    "an answer that writes nothing catches up first": Mutant(Sessions._decide, "isinstance(outcome, Draft)", "outcome"),
    "a read catches up first": Mutant(Sessions.load, _LOAD, f"self._recall(session_id) or {_LOAD}"),
    "a Query is consistent": Mutant(dynamodb._between, '"ConsistentRead": True', '"ConsistentRead": False'),
    "a batch read is consistent": Mutant(DynamoTable.get_all, '"ConsistentRead": True', '"ConsistentRead": False'),
    # Deadlines.
    "the end is written before it is reported": Mutant(
        Sessions.close_if_due, "self.store.append(session.header, end)", "end"
    ),
    "entry times never decrease": Mutant(Session.time_of_next, "max(now, self.last_entry_at)", "now"),
    "deadlines never decrease": Mutant(Sessions._decide, "session.time_of_next(now)", "now"),
    "the finish time is the deadline": Mutant(Sessions.close_if_due, "session.deadline.at", "now"),
    # Deleting.
    "delete is an entry": Mutant(Sessions.delete, "self.commit(session_id, decide)", "before(self.load(session_id))"),
    "emptied slots outlast a delete": Mutant(SessionStore.remove_rest, "tail and tail.kind == DELETE", "False"),
    "a view is forgotten before its slots are": Mutant(Sessions._recall, "retention // 2", "retention * 99"),
    "header and tail come from one answer": Mutant(DynamoTable.newest, 'len(answer["Items"]) >= 2', "True"),
    "a deleted session is not served": Mutant(Session.is_gone, "self.is_deleted or ", ""),
    "a missing header is not recreated": Mutant(
        DynamoTable.set_expiry, 'ConditionExpression="attribute_exists(pk)",', ""
    ),
    "a header stays for the retention": Mutant(sweep.on_timer, "session.deletes_at", "now"),
    "every item has a backstop": Mutant(store.backstop, "+ DAY", "+ 999 * DAY"),
    # The same writes give the same data.
    "values round-trip untouched": Mutant(table.unpack, "load(text)", """load(text.replace(b',"",', b",null,"))"""),
    "no id comes from chance": Mutant(Records.new_id, _DRAW, "__import__('random').random()"),
    "no id comes from the clock": Mutant(Records.new_id, _DRAW, "__import__('time').time()"),
    "no id comes from a count that reads move": Mutant(Records.new_id, _DRAW, "self.snapshot._changed_seqs"),
    "no time in a record comes from the clock": Mutant(
        Records.now.fget, "self._starts_at", "datetime.fromtimestamp(__import__('time').time())"
    ),
    # Chat.
    "a stopped turn starts no call": Mutant(Turn._begin_steps, "self._watcher.check()", "pass"),
    "a firing's message has one id": Mutant(firing._message, "{schedule.next_at}", "{now}"),
    "forgetting erases the memory": Mutant(Memory.erase, "self.table.write_all(delete=[self._key])", "pass"),
    # Caps, and keeping sessions apart.
    "calls are capped": Mutant(Limits.check_calls, "> self.max_calls", "> self.max_calls + 1"),
    "an address is capped": Mutant(WindowCounter.admits, "total - amount < self.limit", "True"),
    "an address is not refused early": Mutant(WindowCounter.admits, "total - amount <", "total <"),
    "the cache keeps sessions apart": Mutant(
        SessionStore.read, "self._cache.get(key)", "next((v for k, v in self._cache.items() if k.sk == key.sk), None)"
    ),
}
