"""Sandboxes over MCP and REST, and the pages."""

import gc

from sojourn.api.routes import Documentation
from sojourn.jsontext import JsonObject
from sojourn.sandbox.catalog import Catalog
from sojourn.sandbox.factory import Factory
from sojourn.sandbox.mcp import McpApi
from sojourn.sandbox.meter import Meter
from sojourn.sandbox.receipts import Receipts
from sojourn.sandbox.rest import SandboxApi
from sojourn.sandbox.rest_evidence import EvidenceApi
from sojourn.sandbox.service import Sandboxes
from sojourn.sandbox.toll import Toll
from sojourn.sandbox.totals import Limits
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import SessionStore
from sojourn.settings import Settings
from sojourn.storage.dynamodb import Table
from sojourn.web.edge import Edge
from sojourn.web.pages import Pages
from sojourn.web.router import Router

# Records are many small objects with no cycles. At the usual threshold, collections take a third of an upload's time.
gc.set_threshold(50_000)

settings = Settings.from_environment()
table = Table.from_settings(settings)
sessions = Sessions(SessionStore(table))
meter = Meter(table, settings, sessions.now)
receipts = Receipts(table, settings, sessions.now)
catalog = Catalog(settings.config_dir / "scenarios")
sandboxes = Sandboxes(sessions, catalog)
factory = Factory(sessions, receipts, meter, settings)
router = Router(
    McpApi(sandboxes, meter),
    SandboxApi(sandboxes, factory, catalog, receipts, meter, Limits.from_settings(settings)),
    EvidenceApi(sandboxes, meter),
    Pages(),
    Documentation(),
)
edge = Edge(Toll(router.respond, meter, sessions.now), settings)


def handler(event: JsonObject, _context: object) -> JsonObject:
    return edge(event)
