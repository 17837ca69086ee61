"""Verifies, records and queues chat messages, and tells what became of them."""

from sojourn.chat.config import Config
from sojourn.chat.files import FileStore
from sojourn.chat.inbound.inbox import Inbox
from sojourn.chat.inbound.reader import ChatReader
from sojourn.chat.inbound.rest import ChatApi
from sojourn.chat.queue import Queue
from sojourn.chat.store import ConversationStore
from sojourn.host import current_host
from sojourn.jsontext import JsonObject
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import SessionStore
from sojourn.web.edge import Edge
from sojourn.web.router import Router

host = current_host()
settings = host.settings
config = Config.load(settings)
table = host.table()
fifo = host.fifo()
queue = Queue(fifo)
sessions = Sessions(SessionStore(table))
conversations = ConversationStore(table)
reader = ChatReader(settings, sessions, conversations)
inbox = Inbox(config, settings, sessions.now, conversations, FileStore(table), reader, queue)
router = Router(ChatApi(config, inbox, reader, host.vault()))
edge = Edge(router.respond, settings)


def handler(event: JsonObject, _context: object) -> JsonObject:
    return edge(event)
