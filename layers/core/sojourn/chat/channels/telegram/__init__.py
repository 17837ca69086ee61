"""Telegram, through its Bot API: `updates` and `contents` read, `channel` sends, and `live` shows a running turn."""

from sojourn.chat.channels.telegram.channel import Telegram

CHANNEL = Telegram

__all__ = ["CHANNEL", "Telegram"]
