"""Sandboxes over MCP and REST, and the pages."""

# ruff: noqa: E402 - the imports gain from the first line too.

import gc

# Records are many small objects with no cycles. At the usual threshold, collections take a third of an upload's time.
# This one also lies above the 85,000 objects of a cold start.
gc.set_threshold(100_000)

from sojourn.api.routes import Documentation
from sojourn.host import current_host
from sojourn.jsontext import JsonObject
from sojourn.sandbox.catalog import Catalog
from sojourn.sandbox.create.factory import Factory
from sojourn.sandbox.create.idempotency import Receipts
from sojourn.sandbox.http.mcp import McpApi
from sojourn.sandbox.http.rest import SandboxApi
from sojourn.sandbox.http.rest_trace import EvidenceApi
from sojourn.sandbox.http.twin_api import TwinApi
from sojourn.sandbox.limits.meter import Meter
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.sandbox.service import SandboxService
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import SessionStore
from sojourn.web.api_keys import ApiKeys
from sojourn.web.edge import Edge
from sojourn.web.pages import Pages
from sojourn.web.router import Router

host = current_host()
settings = host.settings
table = host.table()
sessions = Sessions(SessionStore(table))
receipts = Receipts(table, settings, sessions.now)
catalog = Catalog(settings.config_dir / "scenarios")
sandboxes = SandboxService(sessions, catalog)
meter = Meter(table, settings, sessions)
api_keys = ApiKeys(settings, host.vault())
factory = Factory(sessions, receipts, meter, settings)
router = Router(
    McpApi(sandboxes, meter),
    TwinApi(sandboxes, meter),
    SandboxApi(sandboxes, factory, catalog, receipts, meter, Limits.from_settings(settings), api_keys),
    EvidenceApi(sandboxes, meter),
    Pages(),
    Documentation(),
)
edge = Edge(meter.charging(router.respond), settings)


def handler(event: JsonObject, _context: object) -> JsonObject:
    return edge(event)
