"""The FIFO queue between `chat_api` and `agent_worker`. It carries ids, never text."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NotRequired, TypedDict

from sojourn import jsontext, logs
from sojourn.chat.budget.counters import Day
from sojourn.chat.messages import Conversation, Message
from sojourn.errors import DeliveryError
from sojourn.jsontext import JsonObject
from sojourn.storage.fifo import DeadLetters, Fifo
from sojourn.storage.lease import leased
from sojourn.storage.table import Key

if TYPE_CHECKING:
    from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

TURN_RECEIVES = 4
"""A message that is still unanswered at this receive fails."""
MAX_RECEIVES = 10
"""The template's `maxReceiveCount`. The receives that the turn leaves over wait out a channel's outage."""

_RETRY_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 11 * 3600  # SQS hides a message for 12 hours at most.


@dataclass(frozen=True)
class Job:
    """One attempt at a queued message."""

    pipe: str
    message_id: str
    attempt: int
    agent: str | None
    """Whose turn it will be. None for a command or a scheduled message, and in what format 2 queued."""
    counters: list[Key]
    """Where the sender's and the pipe's tokens are counted. The worker reads them with the message."""

    @property
    def is_last_attempt(self) -> bool:
        return self.attempt >= TURN_RECEIVES


class _Body(TypedDict):
    pipe: str
    id: str
    agent: NotRequired[str]
    counters: NotRequired[list[Key]]


class Queue:
    def __init__(self, fifo: Fifo) -> None:
        self._fifo = fifo

    def send(self, message: Message, day: Day | None = None) -> None:
        """The group is the conversation: one person's messages run in order, and nobody waits for anyone else."""
        body = _Body(pipe=message.pipe, id=message.id)
        if day and not message.command:
            body["agent"], body["counters"] = message.agent, day.counters(message.sender)
        self._fifo.send(jsontext.dump(body).decode(), group=message.lane, once=f"{message.id}-{message.arrived_at}")

    def consume(self, event: JsonObject, handle: Callable[[Job], None]) -> JsonObject:
        """Handle each record, and report those to be retried."""
        # The function that only sends need not wait for this import.
        from aws_lambda_powertools.utilities.batch import SqsFifoPartialProcessor, process_partial_response

        def handle_record(record: "SQSRecord") -> None:
            receives = int(record.attributes.approximate_receive_count)
            try:
                job = _job(record.json_body, receives)
                logs.correlate(job.message_id)
                with leased(self._fifo, record.receipt_handle):
                    handle(job)
            except Exception as error:
                # The conversation waits behind this message, so it must not sit out its lease.
                self._fifo.hide(record.receipt_handle, _pause_after(error, receives))
                raise

        processor = SqsFifoPartialProcessor()  # It holds its batch, so threads cannot share one.
        processor.raise_on_entire_batch_failure = False  # Lambda would log the errors' messages, which may quote users.
        return dict(process_partial_response(event, handle_record, processor))


def given_up_on(dead_letters: DeadLetters) -> set[Conversation]:
    """The conversations that have a message which no worker finished."""
    jobs = (_job(jsontext.load(body.encode()), MAX_RECEIVES) for body in dead_letters.peek())
    return {Conversation.of_message(job.pipe, job.message_id) for job in jobs}


def _job(body: _Body, attempt: int) -> Job:
    return Job(body["pipe"], body["id"], attempt, body.get("agent"), [Key(*key) for key in body.get("counters", [])])


def _pause_after(error: Exception, receives: int) -> int:
    """Log the failure, and say in how many seconds to try again."""
    pause: int = _RETRY_SECONDS ** min(receives, MAX_RECEIVES - 1)
    if not isinstance(error, DeliveryError):
        logs.report("A turn was interrupted and will be retried", error, receives=receives)
        return pause
    logs.report("A reply is not delivered yet", error, receives=receives, cause=str(error))
    return min(max(pause, math.ceil(error.retry_after or 0)), _LONGEST_PAUSE_SECONDS)
