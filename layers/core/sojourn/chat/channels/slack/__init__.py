"""Slack, through its Events and Web APIs: `events` and `directory` read, `channel` sends, and `live` and `draft` show
a running turn."""

from sojourn.chat.channels.slack.channel import Slack

CHANNEL = Slack

__all__ = ["CHANNEL", "Slack"]
