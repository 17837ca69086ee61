"""AWS clients with explicit time-outs and retries."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.loaders import create_loader

from sojourn.errors import StorageError

ATTEMPTS = 4

_CONFIG = Config(
    connect_timeout=1,
    read_timeout=5,
    retries={"mode": "standard", "total_max_attempts": ATTEMPTS},
    max_pool_connections=64,
    tcp_keepalive=True,
    user_agent="sojourn",  # botocore would put its own together twice for each request.
    parameter_validation=False,  # The service checks again.
)
_LOADER = create_loader()  # Shared, so that a second client does not parse the endpoint data again.


def client(service: str, config: Config | None = None, **options: Any) -> Any:
    """The client that boto3 would make, without the cold-start cost of importing boto3's S3 layer."""
    merged = _CONFIG.merge(config) if config else _CONFIG
    session = botocore.session.get_session()
    session.register_component("data_loader", _LOADER)
    return session.create_client(service, config=merged, **options)


def storage_client(service: str, emulator: str | None) -> Any:
    """An emulator gets dummy credentials of its own, which leaves the environment's real ones to the model."""
    if emulator is None:
        return client(service)
    dummy = {"aws_access_key_id": "local", "aws_secret_access_key": "local"}
    return client(service, Config(proxies={}), endpoint_url=emulator, region_name="us-east-1", **dummy)


@contextmanager
def as_storage_error() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise StorageError(type(error).__name__) from error
