"""The FIFO queue between `chat_api` and `agent_worker`. It carries ids, never text."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from sojourn import jsontext, logs
from sojourn.chat.messages import Message
from sojourn.errors import DeliveryError
from sojourn.jsontext import JsonObject
from sojourn.storage.fifo import Fifo
from sojourn.storage.table import Key

if TYPE_CHECKING:
    from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

ReadAhead = Callable[[list[Key]], AbstractContextManager[None]]

TURN_RECEIVES = 4
"""A message that is still unanswered at this receive fails."""
MAX_RECEIVES = 10
"""The template's `maxReceiveCount`. The receives that the turn leaves over wait out a channel's outage."""

_RETRY_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 11 * 3600  # SQS hides a message for 12 hours at most.


class Queue:
    def __init__(self, fifo: Fifo) -> None:
        self._fifo = fifo

    def send(self, message: Message, reads: list[Key]) -> None:
        """The group is the conversation: one person's messages run in order, and nobody waits for anyone else.

        `reads` lets the worker fetch in one request what it will need.
        """
        body = jsontext.dump({"pipe": message.pipe, "id": message.id, "reads": reads}).decode()
        self._fifo.send(body, group=message.lane, once=f"{message.id}-{message.arrived_at}")

    def consume(self, event: JsonObject, read_ahead: ReadAhead, handle: Callable[[str, str, bool], None]) -> JsonObject:
        """Call `handle(pipe, message_id, is_last_attempt)` for each record, and report those to be retried."""
        # The function that only sends need not wait for this import.
        from aws_lambda_powertools.utilities.batch import SqsFifoPartialProcessor, process_partial_response

        def handle_record(record: "SQSRecord") -> None:
            receives = int(record.attributes.approximate_receive_count)
            try:
                body = record.json_body
                logs.correlate(body["id"])
                with read_ahead([Key(*key) for key in body["reads"]]):
                    handle(body["pipe"], body["id"], receives >= TURN_RECEIVES)
            except Exception as error:
                # The conversation waits behind this message, so it must not sit out the whole visibility timeout.
                self._fifo.hide(record.receipt_handle, _pause_after(error, receives))
                raise

        processor = SqsFifoPartialProcessor()  # It holds its batch, so threads cannot share one.
        processor.raise_on_entire_batch_failure = False  # Lambda would log the errors' messages, which may quote users.
        return dict(process_partial_response(event, handle_record, processor))


def _pause_after(error: Exception, receives: int) -> int:
    """Log the failure, and say in how many seconds to try again."""
    pause: int = _RETRY_SECONDS ** min(receives, MAX_RECEIVES - 1)
    if not isinstance(error, DeliveryError):
        logs.report("A turn was interrupted and will be retried", error, receives=receives)
        return pause
    logs.report("A reply is not delivered yet", error, receives=receives, cause=str(error))
    return min(max(pause, math.ceil(error.retry_after or 0)), _LONGEST_PAUSE_SECONDS)
