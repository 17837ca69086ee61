"""Secrets by reference: `env:NAME` or `ssm:/path`."""

import os
import threading
from functools import cached_property
from typing import Any

from cachetools import TTLCache

from sojourn import aws


class Vault:
    def __init__(self, endpoint: str | None) -> None:
        self._endpoint = endpoint
        # That a parameter is missing is kept too, so that strangers' requests cannot hammer Parameter Store.
        self._parameters: TTLCache[str, str] = TTLCache(256, ttl=60)
        self._lock = threading.Lock()

    def get(self, reference: str | None) -> str | None:
        """None if the secret is not set, or blank."""
        source, _, name = (reference or "").partition(":")
        value = self._parameter(name.strip()) if source == "ssm" else os.environ.get(name.strip(), "")
        return value.strip() or None

    def _parameter(self, name: str) -> str:
        with self._lock:
            if (value := self._parameters.get(name)) is None:
                try:
                    value = self._ssm.get_parameter(Name=name, WithDecryption=True)["Parameter"]["Value"]
                except self._ssm.exceptions.ParameterNotFound:
                    value = ""
                self._parameters[name] = value
            return str(value)

    @cached_property
    def _ssm(self) -> Any:
        return aws.storage_client("ssm", self._endpoint)
