"""A session, read as a sandbox."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sojourn.clock import SECOND, rfc3339
from sojourn.errors import InvalidRequest, RunFinished, SessionFinished, SessionNotFound
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox import credentials
from sojourn.sandbox.credentials import Right
from sojourn.sandbox.data import diff
from sojourn.sandbox.data.collection import Collection
from sojourn.sandbox.data.snapshot import Change, Snapshot
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.sandbox.running_totals import Totals
from sojourn.sessions.lifecycle import Entry, Reason, Session
from sojourn.sessions.store import SessionStore

KIND = "sandbox"
CALL = "call"
RESET = "reset"

# The parts that a sandbox may have besides its chunks.
TOOLS = "tools"
FILES = "files"


@dataclass(frozen=True)
class Sandbox:
    session: Session
    store: SessionStore
    only_run: int | None = None
    """The run to which the caller's token is confined."""

    @classmethod
    def unlocked(cls, session: Session, store: SessionStore, token: str, needed: Right) -> "Sandbox":
        if session.header.kind != KIND:
            raise SessionNotFound
        return cls(session, store, credentials.authorize(session.header.detail["token_hashes"], token, needed))

    @property
    def setup(self) -> JsonObject:
        return self.session.header.detail

    @property
    def limits(self) -> Limits:
        return Limits(**self.setup["limits"])

    @property
    def starting_totals(self) -> Totals:
        return Totals(self.setup["records"], self.setup["data_bytes"])

    @cached_property
    def totals(self) -> Totals:
        return self.totals_in(self.session.tail)

    def totals_in(self, entry: Entry | None) -> Totals:
        return Totals(**entry.totals) if entry and entry.totals else self.starting_totals

    @cached_property
    def collections(self) -> dict[str, Collection]:
        return {stored["name"]: Collection(**stored) for stored in self.setup["collections"]}

    @cached_property
    def faults(self) -> list[JsonObject]:
        seq = self.totals.faults_at
        return list((self._entry(seq).detail if seq else self.setup)["faults"])

    def part(self, name: str) -> Json:
        return self.store.read(self.session.id, [], [name])[1][0] if name in self.setup["parts"] else None

    def entries(self, first: int, last: int, page: int = 1000) -> Iterator[Entry]:
        return self.store.entries(self.session.id, first, last, page)

    def data(self, seq: int | None = None) -> Snapshot:
        """The data now, or after an entry."""
        totals = self.totals
        if seq is not None and seq != self.session.seq:
            totals = self.totals_in(self._entry(seq) if seq else None)
        return Snapshot(self.store, self.session.id, self.collections, totals.changed_seqs())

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

    def status(self) -> JsonObject:
        session, totals, policy = self.session, self.totals, self.session.header.policy
        finished = session.is_closed
        return {
            "id": session.id,
            "label": self.setup["label"],
            "scenario": self.setup["scenario"],
            "seed": self.setup["seed"],
            "state": "finished" if finished else "active" if totals.calls else "new",
            "run": totals.run,
            "calls": totals.calls,
            "created_at": rfc3339(session.header.created_at),
            "idle_expires_at": session.idle_expires_at and rfc3339(session.idle_expires_at),
            "hard_expires_at": rfc3339(session.header.hard_expires_at),
            "finished_at": rfc3339(session.deadline.at) if finished else None,
            "finish_reason": session.deadline.reason if finished else None,
            "deletes_at": rfc3339(session.deletes_at),
            "faults": self.faults,
            "limits": {
                **self.setup["limits"],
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

    def shown(self, change: Change, sides: tuple[str, str] = ("before", "after")) -> JsonObject:
        """The change with its fields, and with its two sides under these names."""
        names = dict(zip(("before", "after"), sides, strict=True))
        fields = [{names.get(k, k): v for k, v in field.items()} for field in diff.fields_of(change)]
        record_id = self.collections[change["collection"]].shown(change["id"])
        return {**{names.get(k, k): v for k, v in change.items()}, "id": record_id, "fields": fields}

    def _entry(self, seq: int) -> Entry:
        return self.store.read(self.session.id, [seq])[0][0]
