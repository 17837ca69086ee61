"""Runs an agent's turn for each queued message, and delivers the reply."""

from functools import partial

from aws_lambda_powertools.utilities.typing import LambdaContext

from sojourn.agent.models.registry import Models
from sojourn.agent.tools.toolbox import Servers
from sojourn.chat.budget.limits import Budgets
from sojourn.chat.builtin_tools.offer import Builtins
from sojourn.chat.builtin_tools.schedule_store import ScheduleStore
from sojourn.chat.channels import Channels
from sojourn.chat.config import Config
from sojourn.chat.files import FileStore
from sojourn.chat.queue import Queue
from sojourn.chat.store import ConversationStore
from sojourn.chat.worker.commands import Commands
from sojourn.chat.worker.outbox import Outbox
from sojourn.chat.worker.pick_session import SessionPicker
from sojourn.chat.worker.reading import MaterialReader
from sojourn.chat.worker.run_turn import TurnRunner
from sojourn.chat.worker.worker import Worker
from sojourn.host import current_host
from sojourn.jsontext import JsonObject
from sojourn.sandbox.catalog import Catalog
from sojourn.sandbox.embedded import EmbeddedSandboxes
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import SessionStore

host = current_host()
settings = host.settings
config = Config.load(settings)
table = host.table()
fifo = host.fifo()
queue = Queue(fifo)
vault = host.vault()
sessions = Sessions(SessionStore(table))
conversations = ConversationStore(table)
files = FileStore(table)
picker = SessionPicker(sessions, conversations, settings)
budgets = Budgets(table, settings, sessions.now)
builtins = Builtins(table, sessions.now)
models = Models(vault)
catalog = Catalog(settings.config_dir / "scenarios")
servers = Servers(vault, EmbeddedSandboxes(table, sessions, catalog, Limits.from_settings(settings)))
worker = Worker(
    config,
    settings,
    sessions.now,
    conversations,
    TurnRunner(
        config,
        settings,
        table,
        sessions,
        conversations,
        picker,
        budgets,
        models,
        servers,
        builtins,
        MaterialReader(files),
    ),
    Commands(config, sessions, conversations, budgets, builtins),
    Channels(vault),
    Outbox(conversations, settings, sessions.now),
    ScheduleStore(table),
    files,
)


def handler(event: JsonObject, context: LambdaContext) -> JsonObject:
    seconds_left = context.get_remaining_time_in_millis() / 1000
    return queue.consume(event, partial(worker.handle, seconds_left=seconds_left))
