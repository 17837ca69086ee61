"""Our own parsers, fed what is nearly right. No input may crash one, and what is refused leaves no mark."""

import gzip
import json
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sojourn.sandbox.data.where import OPERATORS
from tests.support.app import refusal

fuzzed = settings(suppress_health_check=list(HealthCheck))

DATA = {
    "notes": [{"id": n, "a": a, "b": {"c": [a, {"d": n}]}} for n, a in enumerate([1, "1", None, 1.5, [], {}, True])]
}
ODD = ["", " ", ".", "a.", "\0", "\ud800", "\u2028", "İ", "²", "٣", "$a", "%", "-", "9" * 5000, "-0", "1e999", "NA"]

texts = st.sampled_from(ODD) | st.text(max_size=8)
paths = st.sampled_from(["id", "a", "b", "b.c", "b.c.d", "b.c.0", "-a", "-b.c"]) | texts
scalars = st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | texts
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(paths, inner, max_size=3))
conditions = st.dictionaries(st.sampled_from(OPERATORS), values, min_size=1, max_size=2)
wheres = st.dictionaries(paths, conditions | values, max_size=2)
cursors = texts | st.from_regex(r"\d{1,2}-\d{1,10}-[0-9a-f]{1,6}|[0-9a-f]{1,6}", fullmatch=True)


def usually(right):
    """Mostly right, so that an input gets past the first check."""
    return st.integers(0, 7).flatmap(lambda roll: values if roll == 7 else right)


def members(required=None, **optional):
    required, optional = ({name: usually(right) for name, right in some.items()} for some in (required or {}, optional))
    return st.fixed_dictionaries(required, optional=optional)


@st.composite
def damaged(draw, wholes):
    """As bytes, and now and then with a stretch cut out or replaced."""
    whole = draw(wholes)
    whole = whole.encode(errors="surrogatepass") if isinstance(whole, str) else whole
    if draw(st.integers(0, 3)) < 3:
        return whole
    start = draw(st.integers(0, len(whole)))
    return whole[:start] + draw(st.binary(max_size=3)) + whole[start + draw(st.integers(0, 9)) :]


notes = {"collection": st.just("notes")}
searches = members(notes, where=wheres, text=texts, sort=paths, fields=st.lists(paths, max_size=2), after=cursors)
edits = members(notes | {"id": st.integers(0, 6), "changes": wheres}, unset=st.lists(paths, max_size=2))
calls = st.one_of(
    members({"name": st.just(name), "arguments": arguments})
    for name, arguments in [
        ("search_records", searches),
        ("update_record", edits),
        ("create_record", members(notes | {"record": wheres})),
    ]
)
revisions = st.sampled_from(["2025-03-26", "2025-11-25", "2026-07-28"])
META = "io.modelcontextprotocol/"
metas = members({f"{META}protocolVersion": revisions, f"{META}clientCapabilities": st.just({})})
methods = st.sampled_from(["tools/call", "tools/list", "initialize", "ping", "server/discover"])
params = calls | members(_meta=metas, protocolVersion=revisions, name=texts)
messages = members({"jsonrpc": st.just("2.0"), "method": methods, "id": st.integers() | texts}, params=params)
header_texts = st.text(st.characters(min_codepoint=32, max_codepoint=255), max_size=6) | st.just("=?base64?/w==?=")
mcp_headers = st.fixed_dictionaries(
    {}, optional={"mcp-protocol-version": revisions | header_texts, "mcp-method": methods, "mcp-name": header_texts}
)

cells = texts | st.sampled_from(["id", "1", "01", "1,5", "1.000,5", '"', '"a""b"', "note_id", "a.b", "sep=;"])
tables = st.builds(
    lambda rows, comma, newline: newline.join(map(comma.join, rows)),
    st.integers(1, 3).flatmap(lambda width: st.lists(st.lists(cells, min_size=width, max_size=width + 1), max_size=5)),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
records = st.lists(usually(wheres), max_size=3)
documents = records | st.dictionaries(texts, records | st.dictionaries(texts, wheres, max_size=2), max_size=2)
files = st.one_of(
    st.tuples(st.just("notes.csv"), damaged(tables | tables.map(lambda text: text.encode("utf-16", "surrogatepass")))),
    st.tuples(st.just("notes.json"), damaged(documents.map(json.dumps))),
    st.tuples(st.just("notes.jsonl"), damaged(records.map(lambda rows: "\n".join(map(json.dumps, rows))))),
    st.tuples(st.just("notes.csv.gz"), damaged(damaged(tables).map(lambda text: gzip.compress(text, mtime=0)))),
)


@pytest.fixture(autouse=True)
def uncapped(app):
    app.configure(calls_per_minute=0, sandboxes_per_hour=0, daily_units=0, max_calls=10**6)


@pytest.fixture
def sandbox(app):
    return app.sandbox(DATA)


@contextmanager
def watching(app, function="SandboxApi"):
    """Yields a check of the answer to a request that was sent in this block."""
    with app.aws_calls(function) as requests:

        def check(response):
            assert response.status_code < 500, response.text
            assert "internal_error" not in response.text
            assert "crashed" not in response.text
            if response.status_code >= 400:
                assert [name for name, _ in requests if "Put" in name or "Write" in name] == []
            return response

        yield check


@fuzzed
@given(body=damaged((messages | st.lists(messages, max_size=3)).map(json.dumps)), headers=mcp_headers)
def test_any_mcp_message_gets_a_json_rpc_answer_or_none(app, sandbox, body, headers):
    with watching(app) as check:
        response = check(sandbox.mcp(body, headers=headers))
    replies = [] if response.status_code == 202 else response.json
    for reply in replies if isinstance(replies, list) else [replies]:
        assert (reply["jsonrpc"], len(reply.keys() & {"result", "error"})) == ("2.0", 1)


@fuzzed
@given(call=calls.filter(lambda call: call["name"] in ("search_records", "update_record", "create_record")))
def test_any_where_or_edit_is_applied_whole_or_not_at_all(app, sandbox, call):
    before = sandbox.get()["calls"]
    with watching(app) as check:
        response = check(sandbox.request("POST", f"/tools/{call['name']}", json.dumps(call["arguments"])))
    traced = sandbox.get(f"/trace?after={before}")["entries"]
    assert len(traced) == (response.status_code == 200)
    assert response.json.get("ok") or not any(entry["changes"] for entry in traced)


@fuzzed
@given(file=files, options=members(decimal=st.sampled_from(".,"), keys=st.fixed_dictionaries({"notes": paths})))
def test_any_upload_is_refused_or_reads_back_whole(app, file, options):
    with watching(app) as check:
        made = check(app.upload(dict([file]), **options)).json
    for name, collection in made.get("collections", {}).items():
        page = app.request("GET", f"/v1/sandboxes/{made['id']}/data/{quote(name, safe='')}", token=made["token"])
        assert len(page.json["records"]) == collection["count"]


@fuzzed
@given(
    form=damaged(st.just('--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\na\n1\r\n--b--'))
)
def test_any_form_is_read_or_refused(app, form):
    with watching(app) as check:
        check(app.create(form, content_type="multipart/form-data; boundary=b"))


@fuzzed
@given(
    path=st.sampled_from(["trace?", "trace.jsonl?", "data/notes?", "diff?", "compare?a=1&b=1&"]),
    query=st.dictionaries(
        st.sampled_from(["after", "run", "seq", "limit"]), cursors | st.integers().map(str), max_size=2
    ),
)
def test_any_cursor_gives_a_page_or_a_refusal(app, sandbox, path, query):
    encoded = "&".join(f"{name}={quote(value, errors='surrogatepass')}" for name, value in query.items())
    with watching(app) as check:
        response = check(sandbox.request("GET", f"/{path}{encoded}"))
    assert response.status_code == 200 or refusal(response) == (400, "invalid_request")


@fuzzed
@given(pieces=st.lists(texts | st.sampled_from(["@", "@writer", "@CODER", "`", "```", "://", "/", "\n"]), max_size=6))
def test_any_text_is_routed_or_refused(app, pieces):
    with watching(app, "ChatApi") as check:
        response = check(app.chat("POST", "/messages", {"sender_ref": "ann", "text": "".join(pieces)}))
    assert response.status_code in (202, 400)
