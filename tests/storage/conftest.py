import uuid
from contextlib import closing

import pytest

from sojourn import aws
from sojourn.storage.dynamodb import DynamoTable
from sojourn.storage.sqs import SqsFifo
from sojourn_local.resources import Resources
from sojourn_local.sqlite.database import Database
from sojourn_local.sqlite.queue import SqliteQueue
from sojourn_local.sqlite.table import SqliteTable
from tests.support import engine
from tests.support.app import TEMPLATE


@pytest.fixture(scope="module")
def ministack_endpoint(tmp_path_factory):
    with engine.running(tmp_path_factory.mktemp("ministack")) as endpoint:
        yield endpoint


@pytest.fixture
def database(tmp_path):
    Database.create(tmp_path / "sojourn.db")
    with closing(Database(tmp_path / "sojourn.db", durable=False)) as opened:
        yield opened


@pytest.fixture(params=["sqlite", "moto", "ministack"])
def engine_parts(request):
    """A table, and the two ends of a queue."""
    if request.param == "sqlite":
        database = request.getfixturevalue("database")
        queue = SqliteQueue(database, visibility_seconds=900, max_receives=10)
        yield SqliteTable(database), queue, queue
        return
    endpoint = request.getfixturevalue(f"{request.param}_endpoint")
    made = Resources.provide(TEMPLATE, endpoint, uuid.uuid4().hex[:12])
    [trigger] = [trigger for trigger in TEMPLATE.triggers() if trigger.kind == "SQS"]
    table = DynamoTable(aws.storage_client("dynamodb", endpoint), made.table)
    yield table, SqsFifo(made.sqs, made.refs["Queue"]), made.mailbox(trigger.properties)
    made.dynamodb.delete_table(TableName=made.table)


@pytest.fixture
def table(engine_parts):
    return engine_parts[0]
