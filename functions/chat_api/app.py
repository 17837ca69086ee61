"""Verifies, records and queues chat messages, and tells what became of them."""

from sojourn.chat.config import Config
from sojourn.chat.inbound.inbox import Inbox
from sojourn.chat.inbound.rest import ChatApi
from sojourn.chat.queue import Queue
from sojourn.chat.store import ConversationStore
from sojourn.jsontext import JsonObject
from sojourn.secret_refs import Vault
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import SessionStore
from sojourn.settings import Settings
from sojourn.storage.dynamodb import Table
from sojourn.web.edge import Edge
from sojourn.web.router import Router

settings = Settings.from_environment()
config = Config.load(settings)
table = Table.from_settings(settings)
queue = Queue.from_settings(settings)
inbox = Inbox(config, settings, Sessions(SessionStore(table)), ConversationStore(table), queue)
router = Router(ChatApi(config, inbox, Vault(settings.storage_endpoint)))
edge = Edge(router.respond, settings)


def handler(event: JsonObject, _context: object) -> JsonObject:
    return edge(event)
