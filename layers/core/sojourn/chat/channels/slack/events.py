"""From Slack's events and button presses to messages. Pure."""

import re
from dataclasses import replace

from sojourn.chat.channels import base
from sojourn.chat.channels.slack import contents
from sojourn.chat.channels.slack.payloads import Envelope, Event, Interaction, StopEvent
from sojourn.chat.material import Authorship
from sojourn.chat.messages import Incoming
from sojourn.chat.pick_agent import own_words
from sojourn.validation import validated

_WRITTEN_BY_PEOPLE = (None, "file_share", "thread_broadcast", "me_message")
_SLACK_ITSELF = ("USLACKBOT", "USLACK")


def of_event(envelope: Envelope) -> Incoming | None:
    event, bot = envelope.event, next((found.user_id for found in envelope.authorizations), None)
    if event.get("type") == "agent_session_stopped":
        stop = validated(StopEvent, event)
        incoming = _written_in(stop.channel, stop.thread_ts, stop.user, envelope.team_id)
        return replace(incoming, guid=f"stop at {stop.event_ts}", text="!stop")
    is_message = event.get("type") in ("message", "app_mention") and event.get("subtype") in _WRITTEN_BY_PEOPLE
    if not is_message or event.get("bot_id") or event.get("user") in (None, bot, *_SLACK_ITSELF):
        return None
    return _of_message(validated(Event, event), bot, envelope.team_id)


def of_press(press: Interaction) -> Incoming | None:
    button = base.pressed(press.actions[0].value) if press.type == "block_actions" and press.actions else None
    if not (button and press.channel):
        return None
    incoming = _written_in(press.channel.id, press.thread, press.user.id, press.user.team_id)
    return replace(incoming, guid=f"answer to {button[1]}", text=button[0], in_reply_to=button[1])


def post_name(channel: str, thread: str, user: str) -> str:
    """Slack has no replies to single posts, so the bot's answers to one person in one thread count as one."""
    return f"{channel} {thread} {user}"


def _of_message(event: Event, bot: str | None, team: str | None) -> Incoming | None:
    is_direct = event.channel_type == "im" or event.channel.startswith("D")
    # Should the envelope not name the bot, an `app_mention` at least opens with it.
    own = f"<@{re.escape(bot)}" if bot else r"^\s*<@\w+" if event.type == "app_mention" else "(?!)"
    mention, typed = re.compile(own + r"(?:\|[^>]*)?>[:,]? ?"), contents.plain(event.text)
    is_named = bool(mention.search(own_words(typed)) if mention.search(typed) else event.type == "app_mention")
    text = mention.sub("", typed).strip()
    is_for_bot = is_direct or is_named
    if not is_for_bot and text.startswith("<@"):
        return None  # It opens with someone else's name.
    thread = event.thread_ts or (None if is_direct else event.ts)
    return replace(
        _written_in(event.channel, thread, event.user, event.user_team or event.team or team, is_direct),
        guid=event.ts,  # Not the event's id: one message comes as several events.
        text=text,
        quoted=contents.quotes(event),
        attachments=contents.attachments(event),
        origin=Authorship(post=event.ts),
        is_for_bot=is_for_bot or (bot is not None and event.parent_user_id == bot),
    )


def _written_in(channel: str, thread: str | None, user: str, team: str | None, is_direct: bool = False) -> Incoming:
    """A direct message is one chat, threads and all. In a channel each thread is one."""
    is_direct = is_direct or channel.startswith("D")
    return Incoming(
        sender=user,
        chat=channel if is_direct or not thread else f"{channel}/{thread}",
        guid=None,
        text="",
        address={"channel": channel, "thread": thread, "user": user, "team": team},
        group=None if is_direct else channel,
        follows=thread and post_name(channel, thread, user),
    )
