"""The deployment's settings. Each is a template parameter and the variable `SOJOURN_<NAME>`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from sojourn.errors import ConfigError
from sojourn.validation import explain

Seconds = Annotated[int, Field(gt=0, le=366 * 86400)]


class Settings(BaseModel):
    # pydantic's own engine would add 4 ms to every cold start, for compiling `\w` and `\S`.
    model_config = ConfigDict(
        frozen=True, alias_generator=lambda name: f"SOJOURN_{name.upper()}", regex_engine="python-re"
    )

    sandbox_idle_seconds: Seconds = 900
    sandbox_max_seconds: Seconds = 7200
    chat_idle_seconds: Seconds = 1800
    chat_max_seconds: Seconds = 30 * 86400
    chat_active_seconds: Seconds = 300
    retention_seconds: Seconds = 86400

    max_calls: PositiveInt = 500
    max_resets: NonNegativeInt = 100
    max_records: PositiveInt = 20_000
    max_data_bytes: PositiveInt = 4 * 2**20
    max_trace_bytes: PositiveInt = 32 * 2**20

    # For these five, 0 is off.
    sandboxes_per_hour: NonNegativeInt = 300
    calls_per_minute: NonNegativeInt = 1200
    daily_units: NonNegativeInt = 3_000_000
    sender_daily_tokens: NonNegativeInt = 1_000_000
    pipe_daily_tokens: NonNegativeInt = 10_000_000

    api_keys: Annotated[str | None, Field(pattern=r"^(env|ssm):\S+\Z")] = None
    anonymous: Literal["on", "off"] = "on"

    model: Annotated[str, Field(pattern=r"^[a-z]+(:.+)?\Z")] = "bedrock:global.amazon.nova-2-lite-v1:0"
    model_base_url: str | None = None
    model_api_key: str | None = None
    public_url: Annotated[str | None, Field(pattern=r"^https?://[\w.:/-]+\Z")] = None
    cors_origins: Annotated[str, Field(pattern=r"^((\*|https?://[\w.:-]+)(, ?https?://[\w.:-]+)*)?\Z")] = ""

    # Wiring, which the template or the local host fills in.
    table: str
    queue_url: str = ""
    dead_letters_url: str = ""
    config_dir: Path = Path("/opt")
    storage_endpoint: str | None = None

    @classmethod
    def from_environment(cls, variables: Mapping[str, str] = os.environ, **wiring: str) -> Self:
        given = {**variables, **{f"SOJOURN_{name.upper()}": value for name, value in wiring.items()}}
        try:
            # CloudFormation has no "unset": a parameter left blank arrives as an empty variable.
            return cls.model_validate({name: value for name, value in given.items() if value})
        except ValidationError as error:
            raise ConfigError(explain(error)) from None
