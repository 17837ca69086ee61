"""Secrets by reference: `env:NAME` or `ssm:/path`."""

import os
import threading
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

from sojourn import aws

if TYPE_CHECKING:
    from sojourn.parameter_store import ParameterStore

_KEPT_SECONDS = 60


class SecretRef(NamedTuple):
    source: str
    name: str

    @classmethod
    def of(cls, reference: str | None) -> Self:
        source, _, name = (reference or "").partition(":")
        return cls(source.strip(), name.strip())


class Vault:
    def __init__(self, endpoint: str | None, environment: Mapping[str, str] = os.environ) -> None:
        """`endpoint` is an emulator's, or None for AWS."""
        self._endpoint = endpoint
        self._environment = environment
        self._lock = threading.Lock()

    def get(self, reference: str | None) -> str | None:
        """None if the secret is not set, or blank."""
        source, name = SecretRef.of(reference)
        value = self.parameter(name) if source == "ssm" else self._environment.get(name, "")
        return value.strip() or None

    def parameter(self, name: str) -> str:
        with self._lock:
            return str(self._parameters.get(name, max_age=_KEPT_SECONDS, decrypt=True))

    @cached_property
    def _parameters(self) -> "ParameterStore":
        from sojourn.parameter_store import ParameterStore  # It imports boto3, which a tool call need not wait for.

        return ParameterStore(boto3_client=aws.storage_client("ssm", self._endpoint))
