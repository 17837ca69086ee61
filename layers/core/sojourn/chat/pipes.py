"""What `pipes.yaml` may say."""

import re
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, NonNegativeInt, model_validator

from sojourn.chat.wording import WORDINGS, Wording
from sojourn.config_fields import ANY_CASE, Id, SecretRef, Senders, Url
from sojourn.validation import listed, suggestion
from sojourn.yamlfile import Section

ANYONE = "anyone"


def _known_timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f"should be a name like Europe/Berlin.{suggestion(name, available_timezones())}") from None


def _known_language(locale: str) -> str:
    """`de-AT` and `de_DE.UTF-8` are `de`."""
    if (language := re.split(r"[-_]", locale.lower())[0]) not in WORDINGS:
        raise ValueError(f"should be one of {listed(WORDINGS)}")
    return language


class DailyTokens(Section):
    sender: NonNegativeInt | None = None
    pipe: NonNegativeInt | None = None


class Pipe(Section):
    guards = ("allow",)

    id: Id
    channel: Annotated[Literal["webhook", "slack", "telegram"], ANY_CASE] = "webhook"
    """Each is a module of `channels`."""
    default_agent: Id
    token: SecretRef | None = None
    bot_token: SecretRef | None = None
    secret: SecretRef | None = None
    api_url: Url | None = None
    push_url: Url | None = None
    allow: Senders | None = None
    locale: Annotated[str, AfterValidator(_known_language)] = "en"
    timezone: Annotated[str, AfterValidator(_known_timezone)] = "UTC"
    daily_tokens: DailyTokens = DailyTokens()

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.channel == "webhook":
            if self.push_url and not self.secret:
                raise ValueError("needs `secret`, with which what goes to `push_url` is signed")
        elif not (self.bot_token and (self.secret or self.channel == "telegram")):
            unless = " (polling needs no `secret`)" if self.channel == "telegram" else ""
            raise ValueError(f"needs `bot_token` and `secret`, as a {self.channel} pipe{unless}")
        elif self.allow is None:
            raise ValueError(f"needs `allow`: its users' ids, or `{ANYONE}`. With `[]`, the bot tells each their id")
        elif self.push_url:
            raise ValueError(f"answers on {self.channel}, so it cannot have a `push_url`")
        return self

    @property
    def wording(self) -> Wording:
        return WORDINGS[self.locale]

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def secrets(self) -> list[str]:
        return [reference for reference in (self.token, self.bot_token, self.secret) if reference]

    def admits(self, sender: str) -> bool:
        return lets_in(self.allow, sender)


def lets_in(allow: list[str] | None, sender: str) -> bool:
    return allow is None or sender in allow or ANYONE in map(str.lower, allow)


class PipesFile(Section):
    pipes: list[Pipe]
