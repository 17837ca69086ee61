"""The whole template, wired up on a backend. Nothing in it runs until it is called or pumped."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from sojourn.host import Host
from sojourn_local.functions import Function
from sojourn_local.gateway import Gateway, Route
from sojourn_local.sources import Mailbox, QueueSource, StreamSource
from sojourn_local.template import Properties, Template, UnsupportedTemplate, interval_seconds

_SCHEDULED_EVENT = {"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}}


class Backend(Protocol):
    """The template's table and queues: in SQLite, or in an emulator of AWS."""

    @property
    def host(self) -> Host | None:
        """What the handlers run on. With None they read the environment, as on AWS."""

    def mailbox(self, trigger: Properties) -> Mailbox: ...

    def changes(self) -> list[Properties]:
        """The next stretch of the table's stream."""

    def changes_handled(self, records: list[Properties]) -> None: ...


class Stack:
    def __init__(self, template: Template, resources: Backend) -> None:
        self.template = template
        self.resources = resources
        self._cold_start = threading.Lock()
        self.functions: dict[str, Function] = {}
        self.queues: list[QueueSource] = []
        self.streams: list[StreamSource] = []
        self.schedules: dict[str, int] = {}
        routes = []
        for trigger in template.triggers():
            invoke = partial(self.invoke, trigger.function)
            if trigger.kind == "HttpApi":
                routes.append(Route.of(trigger.properties, invoke))
            elif trigger.kind == "SQS":
                self.queues.append(QueueSource(resources.mailbox(trigger.properties), invoke))
            elif trigger.kind == "DynamoDB":
                self.streams.append(StreamSource(trigger.properties, invoke))
            elif trigger.kind == "Schedule":
                self.schedules[trigger.function] = interval_seconds(trigger.properties["Schedule"])
            else:
                raise UnsupportedTemplate(f"The local host cannot play {trigger.function}'s {trigger.kind} trigger.")
        self.gateway = Gateway(routes)

    def function(self, name: str) -> Function:
        """The function's instance, after a cold start if it has none."""
        if name not in self.functions:
            with self._cold_start:
                if name not in self.functions:
                    properties = self.template.functions()[name]
                    self.functions[name] = Function(name, properties, self.template.root, self.resources.host)
        return self.functions[name]

    def invoke(self, name: str, event: Properties) -> Any:
        return self.function(name)(event)

    def run_scheduled(self, name: str) -> None:
        self.invoke(name, _SCHEDULED_EVENT)

    def drain_streams(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        while not should_stop() and (records := self.resources.changes()):
            for source in self.streams:
                source.deliver(records)
            self.resources.changes_handled(records)
