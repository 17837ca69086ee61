"""What a sandbox is made with. It lies in the session's header and never changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from sojourn.jsontext import JsonObject
from sojourn.sandbox.data.collection import Collection
from sojourn.sandbox.faults import Fault
from sojourn.sandbox.limits.per_sandbox import Limits


@dataclass(frozen=True, kw_only=True)
class Setup:
    scenario: str | None
    """None for the caller's own data."""
    seed: int | str
    label: str | None
    collections: Mapping[str, Collection]
    records: int
    data_bytes: int
    parts: Sequence[str]
    """The names of what is stored beside the chunks of starting data."""
    faults: Sequence[Fault]
    limits: Limits
    api_key: str | None = None
    """The digest of the API key that it was made with."""
    token_hashes: dict[str, str] = field(default_factory=dict)
    """By role. A blueprint has none yet."""

    def stored(self) -> JsonObject:
        return {
            "scenario": self.scenario,
            "seed": self.seed,
            "label": self.label,
            "collections": [collection.stored() for collection in self.collections.values()],
            "records": self.records,
            "data_bytes": self.data_bytes,
            "parts": self.parts,
            "faults": [fault.stored() for fault in self.faults],
            "limits": self.limits.stored(),
            "api_key": self.api_key,
            "token_hashes": self.token_hashes,
        }

    @classmethod
    def from_stored(cls, stored: JsonObject) -> Self:
        return cls(
            scenario=stored["scenario"],
            seed=stored["seed"],
            label=stored["label"],
            collections={found.name: found for found in map(Collection.from_stored, stored["collections"])},
            records=stored["records"],
            data_bytes=stored["data_bytes"],
            parts=stored["parts"],
            faults=[Fault.from_stored(fault) for fault in stored["faults"]],
            limits=Limits.from_stored(stored["limits"]),
            api_key=stored.get("api_key"),
            token_hashes=stored["token_hashes"],
        )
