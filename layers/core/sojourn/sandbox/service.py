"""What can be done to a sandbox that exists. Transports translate to these methods and hold no rule."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from sojourn import jsontext
from sojourn.clock import Instant, rfc3339
from sojourn.errors import HasCalls
from sojourn.jsontext import Json
from sojourn.sandbox import faults
from sojourn.sandbox.calls import Call, draft_call
from sojourn.sandbox.catalog import Catalog
from sojourn.sandbox.create.idempotency import reused_key
from sojourn.sandbox.credentials import Access, Right
from sojourn.sandbox.data.look_ahead import LookAhead
from sojourn.sandbox.data.records import Records
from sojourn.sandbox.data.snapshot import Snapshot
from sojourn.sandbox.entries import RESET, CallEntry, ResetEntry, call_in, reset_in
from sojourn.sandbox.faults import Fault
from sojourn.sandbox.model import TOOLS, SandboxSession
from sojourn.sandbox.running_totals import Totals
from sojourn.sandbox.scenario import Scenario
from sojourn.sandbox.tools.function import Tool
from sojourn.sessions.lifecycle import Draft, Entry, Session
from sojourn.sessions.log import Sessions

if TYPE_CHECKING:
    from sojourn.web import shapes


class SandboxService:
    def __init__(self, sessions: Sessions, catalog: Catalog) -> None:
        self._sessions = sessions
        self._catalog = catalog

    def open(self, access: Access, needed: Right) -> SandboxSession:
        """The sandbox as it is now. Reading does not extend it."""
        return self._unlocked(self._sessions.load(access.sandbox_id), access, needed)

    def scenario(self, sandbox: SandboxSession) -> Scenario:
        return self._catalog.get(sandbox.setup.scenario)

    def tools(self, sandbox: SandboxSession) -> Mapping[str, Tool]:
        if TOOLS not in sandbox.setup.parts:
            return self.scenario(sandbox).tools
        from sojourn.sandbox.tools.declared.shelves import Shelves  # It brings a JSON Schema validator along.

        return Shelves(sandbox.setup.parts, lambda names: sandbox.store.read(sandbox.session.id, [], names)[1])

    def tasks(self, sandbox: SandboxSession) -> list[shapes.ScenarioTask]:
        """The scenario's tasks, made to fit this sandbox's starting data. They need the scenario's own tools."""
        tasks = {} if TOOLS in sandbox.setup.parts else self.scenario(sandbox).tasks
        records = self._records(sandbox, sandbox.data(0))
        made = {name: make(records) for name, make in tasks.items()}
        return [
            {
                "id": name,
                "prompt": task.prompt,
                "reference": task.reference,
                "mistake": task.mistake,
                "checks": task.checks,
                "user": task.user,
                "answer": task.answer,
                "answer_checks": task.answer_checks,
            }
            for name, task in made.items()
        ]

    def grade(self, sandbox: SandboxSession, run: int, checks: list[Json]) -> shapes.RunVerdict:
        from sojourn.sandbox.grading.grader import Grader

        return Grader(sandbox, run, self.tools(sandbox), partial(self._records, sandbox)).grade(checks)

    def call(self, access: Access, call: Call, idempotency_key: str | None = None) -> shapes.Outcome:
        with LookAhead(self._sessions.store, access.sandbox_id, call.arguments) as ahead:

            def choose(_: Mapping[str, Tool]) -> Call:
                ahead.wait()  # The header is here, and the tool is about to read.
                return call

            return self.call_chosen(access, choose, idempotency_key).outcome()

    def call_chosen(
        self,
        access: Access,
        choose: Callable[[Mapping[str, Tool]], Call],
        idempotency_key: str | None,
        *,
        replay_faults: bool = True,
    ) -> CallEntry:
        """For a transport that must see the sandbox's tools to know which is meant, and no further read for that.

        Our own clients repeat a key only if the network failed them, so they must meet the same fault again. An API's
        SDK repeats it because of the fault, and without `replay_faults` gets past it.
        """
        key = idempotency_key and jsontext.digest(idempotency_key)

        def decide(session: Session, now: Instant) -> Draft | Entry:
            sandbox = self._unlocked(session, access, Right.CALL)
            tools = self.tools(sandbox)
            call = choose(tools)
            if earlier := _earlier(sandbox, key, replay_faults=replay_faults):
                made = call_in(earlier)
                if not (made and made.tool == call.tool and jsontext.same(made.arguments, call.traced_arguments)):
                    raise reused_key()
                if made.changes and not replay_faults:  # It was applied, even if its result was then lost.
                    return replace(earlier, detail=replace(made, error=None, fault=None).stored())
                return earlier
            sandbox.check_open()
            return draft_call(sandbox, call, tools, self._records(sandbox, sandbox.data()), key, now)

        entry = CallEntry.from_stored(self._sessions.commit(access.sandbox_id, decide).entry.detail)
        if entry.fault and entry.fault.delay_ms:
            time.sleep(entry.fault.delay_ms / 1000)  # After the write, so that a slow call holds up no other.
        return entry

    def reset(
        self, access: Access, label: str | None, new_faults: list[Fault] | None, idempotency_key: str | None
    ) -> int:
        """Start a new run on the starting data, with one write at any size. Returns the run's number."""
        key = idempotency_key and jsontext.digest(idempotency_key)
        reset = ResetEntry(label=label, faults=new_faults, key=key)

        def decide(session: Session, _: Instant) -> Draft | Entry:
            sandbox = self._unlocked(session, access, Right.MANAGE)
            if new_faults:
                faults.check_tools(new_faults, self.tools(sandbox))
            if earlier := _earlier(sandbox, key):
                if earlier.kind != RESET or earlier.detail != reset.stored():
                    raise reused_key()
                return earlier
            sandbox.check_open()
            totals = sandbox.totals.with_reset_at(session.seq + 1, sandbox.starting_totals)
            if new_faults is not None:
                totals = replace(totals, faults_at=session.seq + 1)
            sandbox.setup.limits.check_resets(len(totals.resets))
            return Draft(RESET, reset.stored(), totals.with_key_at(session.seq + 1, key).stored())

        return Totals.from_stored(self._sessions.commit(access.sandbox_id, decide).entry.totals).run

    def delete(self, access: Access) -> None:
        def allow(session: Session) -> None:
            if self._unlocked(session, access, Right.MANAGE).totals.calls:
                unless = "" if session.is_closed else " unless it is called again"
                raise HasCalls(
                    "A sandbox cannot be deleted after its first tool call; "
                    f"this one disappears at {rfc3339(session.deletes_at)}{unless}.",
                    "Leave it to run out; nothing else is needed.",
                )

        self._sessions.delete(access.sandbox_id, allow)

    def _records(self, sandbox: SandboxSession, data: Snapshot) -> Records:
        return Records(data, sandbox.setup.seed, self.scenario(sandbox).starts_at)

    def _unlocked(self, session: Session, access: Access, needed: Right) -> SandboxSession:
        return SandboxSession.unlocked(session, self._sessions.store, access.token, needed)


def _earlier(sandbox: SandboxSession, key: str | None, *, replay_faults: bool = True) -> Entry | None:
    """The entry that an earlier request with this Idempotency-Key made."""
    if not key:
        return None
    candidates, _ = sandbox.store.read(sandbox.session.id, sandbox.totals.key_hints.seqs_that_may_have(key))
    for entry in candidates:
        if (made := call_in(entry) or reset_in(entry)) and made.key == key:
            came_to_nothing = isinstance(made, CallEntry) and made.fault and made.error and not made.changes
            if replay_faults or not came_to_nothing:
                return entry
    return None
