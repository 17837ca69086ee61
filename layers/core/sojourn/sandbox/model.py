"""A session, read as a sandbox."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

from sojourn.clock import SECOND, rfc3339
from sojourn.errors import InvalidRequest, RunFinished, SessionFinished, SessionNotFound
from sojourn.jsontext import Json
from sojourn.sandbox import credentials
from sojourn.sandbox.credentials import Right
from sojourn.sandbox.data import diff
from sojourn.sandbox.data.changes import Change
from sojourn.sandbox.data.snapshot import Snapshot
from sojourn.sandbox.entries import CallEntry, ResetEntry, call_in
from sojourn.sandbox.faults import Fault
from sojourn.sandbox.running_totals import Totals
from sojourn.sandbox.setup import Setup
from sojourn.sessions.lifecycle import Entry, Reason, Session
from sojourn.sessions.store import SessionStore

if TYPE_CHECKING:
    from sojourn.web import shapes

KIND = "sandbox"

# The parts that a sandbox may have besides its chunks.
TOOLS = "tools"
FILES = "files"
OPERATIONS = "operations"


@dataclass(frozen=True)
class SandboxSession:
    session: Session
    store: SessionStore
    setup: Setup
    only_run: int | None = None
    """The run to which the caller's token is confined."""

    @classmethod
    def unlocked(cls, session: Session, store: SessionStore, token: str, needed: Right) -> Self:
        if session.header.kind != KIND:
            raise SessionNotFound
        setup = Setup.from_stored(session.header.detail)
        return cls(session, store, setup, credentials.authorize(setup.token_hashes, token, needed))

    @property
    def starting_totals(self) -> Totals:
        return Totals(records=self.setup.records, data_bytes=self.setup.data_bytes)

    @cached_property
    def totals(self) -> Totals:
        return self._totals_in(self.session.tail)

    @cached_property
    def faults(self) -> Sequence[Fault]:
        """Those in force."""
        if not (seq := self.totals.faults_at):
            return self.setup.faults
        return ResetEntry.from_stored(self._entry(seq).detail).faults or []

    def part(self, name: str) -> Json:
        return self.store.read(self.session.id, [], [name])[1][0] if name in self.setup.parts else None

    def calls(self, run: int) -> Iterator[tuple[Entry, CallEntry]]:
        """The run's tool calls, each with its place in the log."""
        entries = self.store.entries(self.session.id, *self.span(run), page=1000)
        return ((entry, call) for entry in entries if (call := call_in(entry)))

    def data(self, seq: int | None = None) -> Snapshot:
        """The data now, or after an entry."""
        totals = self.totals
        if seq is not None and seq != self.session.seq:
            totals = self._totals_in(self._entry(seq) if seq else None)
        return Snapshot(self.store, self.session.id, self.setup.collections, totals.writes, totals.touched)

    def span(self, run: int) -> tuple[int, int]:
        """The seqs at which a run starts (its reset; 0 for the first run) and ends."""
        totals = self.totals
        if not 1 <= run <= totals.run:
            raise InvalidRequest(f"`run`: this sandbox has no run {run}.", f"Name a run from 1 to {totals.run}.")
        return totals.run_start(run), totals.run_start(run + 1) - 1 if run < totals.run else self.session.seq

    def check_open(self) -> None:
        session = self.session
        if session.is_closed:
            at, reason = session.deadline
            policy = session.header.policy
            why = (
                f"{policy.idle // SECOND} seconds after its last tool call"
                if reason is Reason.IDLE
                else f"{policy.max_age // SECOND} seconds after it was made"
            )
            raise SessionFinished(
                f"This sandbox finished at {rfc3339(at)}, {why}.",
                f"Create a new sandbox; this one's trace stays readable until {rfc3339(session.deletes_at)}.",
            )
        if self.only_run not in (None, self.totals.run):
            raise RunFinished(
                f"This address was for run {self.only_run}, and the sandbox has been reset since.",
                "Use the address that the latest reset returned, or the sandbox's `mcp_url`.",
            )

    @property
    def finish_reason(self) -> Literal["idle", "max_age"]:
        return "idle" if self.session.deadline.reason is Reason.IDLE else "max_age"

    def status(self) -> shapes.SandboxStatus:
        session, totals, policy = self.session, self.totals, self.session.header.policy
        finished, limits = session.is_closed, self.setup.limits
        return {
            "id": session.id,
            "label": self.setup.label,
            "scenario": self.setup.scenario,
            "seed": self.setup.seed,
            "state": "finished" if finished else "active" if totals.calls else "new",
            "run": totals.run,
            "calls": totals.calls,
            "created_at": rfc3339(session.header.created_at),
            "idle_expires_at": rfc3339(session.idle_expires_at) if session.idle_expires_at else None,
            "hard_expires_at": rfc3339(session.header.hard_expires_at),
            "finished_at": rfc3339(session.deadline.at) if finished else None,
            "finish_reason": self.finish_reason if finished else None,
            "deletes_at": rfc3339(session.deletes_at),
            "has_api_key": self.setup.api_key is not None,
            "faults": [fault.stored() for fault in self.faults],
            "limits": {
                "max_calls": limits.max_calls,
                "max_resets": limits.max_resets,
                "max_records": limits.max_records,
                "max_data_bytes": limits.max_data_bytes,
                "max_trace_bytes": limits.max_trace_bytes,
                "idle_seconds": policy.idle // SECOND,
                "max_seconds": policy.max_age // SECOND,
                "retention_seconds": policy.retention // SECOND,
            },
            "usage": {
                "calls": totals.calls,
                "resets": len(totals.resets),
                "records": totals.records,
                "data_bytes": totals.data_bytes,
                "trace_bytes": totals.trace_bytes,
            },
        }

    def shown(self, change: Change) -> shapes.RecordChange:
        return {
            "collection": change["collection"],
            "id": self.setup.collections[change["collection"]].shown(change["id"]),
            "before": change["before"],
            "after": change["after"],
            "fields": diff.fields_of(change),
        }

    def _totals_in(self, entry: Entry | None) -> Totals:
        return Totals.from_stored(entry.totals) if entry and entry.totals else self.starting_totals

    def _entry(self, seq: int) -> Entry:
        return self.store.read(self.session.id, [seq])[0][0]
