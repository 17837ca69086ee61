"""What the REST routes answer: the types of the handlers, the OpenAPI document and the Python client.

Import it under `TYPE_CHECKING` where only annotations need it, so that no cold start builds these classes.
"""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # Pydantic needs this one on Python 3.11.

Object = dict[str, Any]
Id = str | int


class Choice(TypedDict):
    value: Any
    meaning: str


class FileQuestion(TypedDict):
    option: str
    about: str
    choices: list[Choice]


class Problem(TypedDict):
    type: str
    title: str
    status: int
    code: str
    detail: str
    remedy: str
    question: NotRequired[FileQuestion]


class Health(TypedDict):
    status: Literal["ok"]
    version: str


class ScenarioSummary(TypedDict):
    id: str
    description: str
    tools: list[str]
    tasks: list[str]


class Scenarios(TypedDict):
    scenarios: list[ScenarioSummary]
    needs_api_key: bool


class FaultEffect(TypedDict, total=False):
    error: str
    lose_result: bool
    delay_ms: int
    status: int


class PlannedFault(FaultEffect):
    tool: str
    on_call: NotRequired[int]
    rate: NotRequired[float]


class SandboxLimits(TypedDict):
    max_calls: int
    max_resets: int
    max_records: int
    max_data_bytes: int
    max_trace_bytes: int
    idle_seconds: int
    max_seconds: int
    retention_seconds: int


class SandboxUsage(TypedDict):
    calls: int
    resets: int
    records: int
    data_bytes: int
    trace_bytes: int


class SandboxStatus(TypedDict):
    id: str
    label: str | None
    scenario: str | None
    seed: int | str
    state: Literal["new", "active", "finished"]
    run: int
    calls: int
    created_at: str
    idle_expires_at: str | None
    hard_expires_at: str
    finished_at: str | None
    finish_reason: Literal["idle", "max_age"] | None
    deletes_at: str
    has_api_key: bool
    faults: list[PlannedFault]
    limits: SandboxLimits
    usage: SandboxUsage
    is_owner: NotRequired[bool]


class CollectionSummary(TypedDict):
    count: int
    key: str | list[str] | None


class Collections(TypedDict):
    collections: dict[str, CollectionSummary]


class TwinOperation(TypedDict):
    name: str
    method: str | None
    path: str | None
    mode: Literal["stateful", "canned", "left_out"]
    reason: str | None


class Created(SandboxStatus, Collections):
    token: str
    tools_token: str
    mcp_url: str
    run_mcp_url: str
    viewer_url: str
    config: dict[str, str]
    api_url: NotRequired[str]
    operations: NotRequired[list[TwinOperation]]
    files: list[Object]


class NewRun(TypedDict):
    run: int
    run_mcp_url: str


class Tools(TypedDict):
    tools: list[Object]


class Error(TypedDict):
    code: str
    message: str
    reference: NotRequired[str | None]


class Outcome(TypedDict):
    ok: bool
    result: NotRequired[Any]
    error: NotRequired[Error]


class FieldChange(TypedDict):
    path: str
    before: NotRequired[Any]
    after: NotRequired[Any]


class RecordChange(TypedDict):
    collection: str
    id: Id
    before: Object | None
    after: Object | None
    fields: list[FieldChange]


class TraceEntry(TypedDict):
    seq: int
    run: int
    kind: Literal["call", "reset", "end"]
    at: str
    tool: str | None
    arguments: Object | None
    ok: bool | None
    result: Any
    error: Error | None
    changes: list[RecordChange]
    duration_ms: float | None
    fault: FaultEffect | None
    mode: NotRequired[Literal["canned"]]
    label: NotRequired[str | None]
    reason: NotRequired[str]


class Trace(TypedDict):
    entries: list[TraceEntry]
    next: int | None


class ListedRecord(TypedDict):
    id: Id
    record: Object


class RecordPage(TypedDict):
    records: list[ListedRecord]
    total: int
    next: str | None


class Diff(TypedDict):
    run: int
    added: list[RecordChange]
    changed: list[RecordChange]
    removed: list[RecordChange]
    next: str | None


class Parting(TypedDict):
    index: int
    a: TraceEntry | None
    b: TraceEntry | None


class RunComparison(TypedDict):
    same_calls: bool
    same_data: bool
    first_difference: Parting | None
    differences: list[Object]
    next: str | None


class CheckResult(TypedDict):
    passed: bool
    expected: Any
    actual: Any


class RunVerdict(TypedDict):
    run: int
    passed: bool
    results: list[CheckResult]


class RunRefusal(TypedDict):
    refusal: Error | None


class ScenarioTask(TypedDict):
    id: str
    prompt: str
    reference: list[Object]
    mistake: list[Object]
    checks: list[Object]
    user: Object | None
    answer: str
    answer_checks: list[Object]


class Tasks(TypedDict):
    tasks: list[ScenarioTask]


class ProgressStep(TypedDict):
    agent: str
    tool: str
    state: Literal["running", "done", "failed"]


class TurnProgress(TypedDict):
    text: str
    steps: list[ProgressStep]


class Queued(TypedDict):
    id: str
    status: Literal["queued"]
    progress: TurnProgress


class Reply(TypedDict):
    id: str
    status: Literal["answered", "failed", "stopped"]
    agent: str | None
    session_id: str | None
    new_session: bool
    text: str
    notice: str | None
    error: NotRequired[Error]
    awaits: NotRequired[list[str]]
    """If the reply is a question: the tools that wait for a yes."""


class _Sent(TypedDict):
    at: str
    sender_text: str
    file_names: list[str]
    scheduled: bool
    """A reminder or a schedule sent it."""


class QueuedInTranscript(Queued, _Sent):
    pass


class ReplyInTranscript(Reply, _Sent):
    pass


Exchanged = QueuedInTranscript | ReplyInTranscript


class Transcript(TypedDict):
    messages: list[Exchanged]
    next: str | None
    open_question: str | None
    """The id of the message whose reply still waits for a yes."""


class AgentSummary(TypedDict):
    id: str
    name: str
    description: str
    is_default: bool


class Agents(TypedDict):
    agents: list[AgentSummary]


class ChatSession(TypedDict):
    id: str
    agent: str
    state: Literal["active", "idle", "expired"]
    created_at: str
    idle_expires_at: str
    hard_expires_at: str
    deletes_at: str


class ChatSessions(TypedDict):
    sessions: list[ChatSession]


class ChatTrace(TypedDict):
    entries: list[Object]
    next: int | None
