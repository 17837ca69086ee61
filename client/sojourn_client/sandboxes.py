"""One sandbox, as its owner sees it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote

from sojourn_client.errors import SojournError, ToolFailed
from sojourn_client.transport import Transport, given

if TYPE_CHECKING:
    from sojourn.web import shapes


class _Verdict(dict[str, Any]):
    def __bool__(self) -> bool:
        """Or `assert sandbox.check(...)` could never fail."""
        return bool(self["passed"])


class Sandbox:
    """Wherever `run` is left out, it is the current one. Lists are read to their end."""

    def __init__(self, transport: Transport, id: str, token: str, created: shapes.Created | None = None) -> None:
        self.id = id
        self.token = token
        self.first_run = 1
        """Earlier runs were somebody else's, such as another test's."""
        self._transport = transport
        self._path = f"/v1/sandboxes/{quote(id, safe='')}"
        self._created = created
        self._run_mcp_url = created and created["run_mcp_url"]

    def __repr__(self) -> str:
        return f"Sandbox({self.id!r})"

    @property
    def created(self) -> shapes.Created:
        """The answer to its creation, with the addresses and the config snippets."""
        if self._created is None:
            raise SojournError("A sandbox's addresses are given only once, to whoever made it.")
        return self._created

    @property
    def mcp_url(self) -> str:
        return self.created["mcp_url"]

    @property
    def run_mcp_url(self) -> str:
        """Valid until the next reset."""
        return self._run_mcp_url or self.created["run_mcp_url"]

    @property
    def api_url(self) -> str:
        """Of a twin: the base address for the API's own SDK."""
        if "api_url" not in self.created:
            raise SojournError("Only a twin of an OpenAPI document has an `api_url`.")
        return self.created["api_url"]

    @property
    def viewer_url(self) -> str:
        return self.created["viewer_url"]

    def status(self) -> shapes.SandboxStatus:
        return cast("shapes.SandboxStatus", self._ask("GET"))

    def tools(self) -> list[shapes.Object]:
        return list(self._ask("GET", "/tools")["tools"])

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """The tool's result. Raises ToolFailed if it says no."""
        outcome = self._ask("POST", f"/tools/{quote(tool, safe='')}", body=arguments)
        if not outcome["ok"]:
            raise ToolFailed(outcome["error"]["code"], outcome["error"]["message"])
        return outcome["result"]

    def reset(self, *, label: str | None = None, faults: Sequence[Mapping[str, Any]] | None = None) -> shapes.NewRun:
        new: shapes.NewRun = self._ask("POST", "/reset", body=given({"label": label, "faults": faults}))
        self._run_mcp_url = new["run_mcp_url"]
        return new

    def clone(self, *, label: str | None = None) -> Sandbox:
        made = self._ask("POST", "/clone", body=given({"label": label}))
        return Sandbox(self._transport, made["id"], made["token"], made)

    def delete(self) -> None:
        self._ask("DELETE")

    def trace(self, *, run: int | None = None, after: int = 0) -> list[shapes.TraceEntry]:
        """Of all runs from `first_run` on, unless one is named."""
        entries = (entry for page in self._pages("/trace", run=run, after=after) for entry in page["entries"])
        return [entry for entry in entries if run or entry["run"] >= self.first_run]

    def records(
        self, collection: str, *, run: int | None = None, seq: int | None = None
    ) -> dict[shapes.Id, shapes.Object]:
        pages = self._pages(f"/data/{quote(collection, safe='')}", run=run, seq=seq)
        return {row["id"]: row["record"] for page in pages for row in page["records"]}

    def diff(self, *, run: int | None = None) -> shapes.Diff:
        return cast("shapes.Diff", _joined(self._pages("/diff", run=run), "added", "changed", "removed"))

    def compare(self, a: int, b: int) -> shapes.RunComparison:
        return cast("shapes.RunComparison", _joined(self._pages("/compare", a=a, b=b), "differences"))

    def check(self, checks: Sequence[shapes.Object], *, run: int | None = None) -> shapes.RunVerdict:
        return cast(
            "shapes.RunVerdict", _Verdict(self._ask("POST", "/checks", body=given({"checks": checks, "run": run})))
        )

    def refusal(self, *, run: int | None = None) -> shapes.Error | None:
        """What a cap on the caller's address said to a request under the run's `run_mcp_url`, if one did."""
        answer: shapes.RunRefusal = self._transport.ask("GET", f"{self._path}/refusal", self.token, query={"run": run})
        return answer["refusal"]

    def tasks(self) -> list[shapes.ScenarioTask]:
        return list(self._ask("GET", "/tasks")["tasks"])

    def _ask(self, method: str, path: str = "", body: Any = None) -> Any:
        return self._transport.ask(method, self._path + path, self.token, body=body)

    def _pages(self, path: str, **query: Any) -> Iterator[Any]:
        return self._transport.pages(self._path + path, self.token, **query)


def end_of(status: shapes.SandboxStatus) -> str:
    """When the sandbox finished, or will unless it is called again."""
    return status["finished_at"] or min(filter(None, [status["idle_expires_at"], status["hard_expires_at"]]))


def _joined(pages: Iterator[Any], *lists: str) -> Any:
    whole = next(pages)
    for page in pages:
        for name in lists:
            whole[name] += page[name]
    return whole | {"next": None}
