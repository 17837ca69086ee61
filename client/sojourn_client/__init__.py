"""Sojourn's Python client, with the `sojourn` command and a pytest fixture."""

from sojourn_client.client import Client
from sojourn_client.errors import Refused, SojournError, ToolFailed, Unreachable
from sojourn_client.pipes import Attachment, Pipe
from sojourn_client.sandboxes import Sandbox

__all__ = ["Attachment", "Client", "Pipe", "Refused", "Sandbox", "SojournError", "ToolFailed", "Unreachable"]
