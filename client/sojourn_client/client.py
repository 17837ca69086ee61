"""The way in to one deployment."""

from __future__ import annotations

import gzip
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from sojourn_client.errors import Refused
from sojourn_client.pipes import Pipe
from sojourn_client.sandboxes import Sandbox
from sojourn_client.transport import Transport, encoded, given

if TYPE_CHECKING:
    import httpx2

    from sojourn.web import shapes

LOCAL_URL = "http://127.0.0.1:8787"

_SENT_WHOLE_BYTES = 2**20


class Client:
    """Safe to share between threads. Outages and per-minute caps are retried, and no write is applied twice."""

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        attempts: int = 4,
        network: httpx2.BaseTransport | None = None,
    ) -> None:
        """`url` defaults to SOJOURN_URL, and then to the address of `sojourn serve`; `api_key` to SOJOURN_API_KEY."""
        self._api_key = _usable(os.environ.get("SOJOURN_API_KEY", "") if api_key is None else api_key)
        self._transport = Transport(url or os.environ.get("SOJOURN_URL") or LOCAL_URL, attempts, network)
        self.url = self._transport.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def scenarios(self) -> list[shapes.ScenarioSummary]:
        return cast("shapes.Scenarios", self._transport.ask("GET", "/v1/scenarios", self._api_key))["scenarios"]

    def create_sandbox(
        self,
        *,
        scenario: str | None = None,
        seed: int | str | None = None,
        data: Mapping[str, Any] | None = None,
        files: Iterable[str | Path] = (),
        keys: Mapping[str, str | list[str]] | None = None,
        file_options: Mapping[str, Mapping[str, Any]] | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        header: int | None = None,
        tools: Sequence[shapes.Object] | None = None,
        openapi: Mapping[str, Any] | str | None = None,
        mcp_tools: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        include: Sequence[str] | None = None,
        faults: Sequence[Mapping[str, Any]] | None = None,
        label: str | None = None,
    ) -> Sandbox:
        """With no arguments, the shop under a random seed. An API's document among the `files` makes a twin."""
        source: dict[str, Any] = {
            "scenario": scenario,
            "seed": seed,
            "data": data,
            "keys": keys,
            "file_options": file_options,
        }
        source |= {"encoding": encoding, "separator": separator, "decimal": decimal, "header": header}
        source |= {"openapi": openapi, "mcp_tools": mcp_tools, "include": include}
        options = given({**source, "tools": tools, "faults": faults, "label": label})
        if parts := [("file", _packed(Path(path), include, encoding)) for path in files]:
            made = self._transport.ask(
                "POST", "/v1/sandboxes", self._api_key, files=[*parts, ("options", (None, encoded(options)))]
            )
        else:
            made = self._transport.ask("POST", "/v1/sandboxes", self._api_key, body=options)
        return Sandbox(self._transport, made["id"], made["token"], made)

    def sandbox(self, id: str, token: str) -> Sandbox:
        """One that exists."""
        return Sandbox(self._transport, id, token)

    def pipe(self, id: str, token: str) -> Pipe:
        return Pipe(self._transport, id, token)


def _usable(api_key: str) -> str:
    """The HTTP library would refuse these too, with an error that quotes the key."""
    api_key = api_key.strip()
    if not (api_key.isascii() and api_key.isprintable()):
        raise Refused(401, "unauthorized", "The API key has a character that no key can have.", "Copy it again.")
    return api_key


def _packed(path: Path, include: Sequence[str] | None, encoding: str | None) -> tuple[str | None, bytes]:
    if path.suffix.lower() == ".gz":
        return path.name, path.read_bytes()
    if path.stat().st_size > _SENT_WHOLE_BYTES:
        from sojourn_client.twin_files import excerpt_of

        if excerpt := excerpt_of(path, include, encoding):
            return f"{path.stem}.json.gz", gzip.compress(excerpt, 1, mtime=0)
    return f"{path.name}.gz", gzip.compress(path.read_bytes(), 1, mtime=0)
