"""The table's stream, as the keys of the items that were removed."""

from collections.abc import Callable

from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType, process_partial_response
from aws_lambda_powertools.utilities.data_classes.dynamo_db_stream_event import DynamoDBRecord, DynamoDBRecordEventName

from sojourn import logs
from sojourn.jsontext import JsonObject
from sojourn.sessions.store import session_id_of
from sojourn.storage.table import Key, key_of


def for_sessions(sk: str, handle: Callable[[str], None]) -> Callable[[Key], None]:
    """Makes a handler of keys, which handles each session whose item `sk` was removed.

    The template filters the stream in the same way. Checking again means that a wrong filter deletes nothing.
    """

    def handle_session(key: Key) -> None:
        if key.sk == sk:
            logs.correlate(session_id_of(key.pk))
            handle(session_id_of(key.pk))

    return handle_session


def each_removed(event: JsonObject, handle: Callable[[Key], None]) -> JsonObject:
    """Handle each removal, and name the records that failed, for Lambda to retry."""

    def handle_record(record: DynamoDBRecord) -> None:
        if record.event_name == DynamoDBRecordEventName.REMOVE and record.dynamodb and record.dynamodb.keys:
            try:
                handle(key_of(record.dynamodb.keys))
            except Exception as error:
                logs.report("A stream record failed", error)
                raise

    # A processor holds its batch, so threads cannot share one. If it raised, Lambda would log the errors' messages.
    processor = BatchProcessor(EventType.DynamoDBStreams, raise_on_entire_batch_failure=False)
    return dict(process_partial_response(event, handle_record, processor))
