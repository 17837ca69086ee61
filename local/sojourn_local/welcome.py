"""What `sojourn serve` prints once it is ready."""

import os
import shlex
from pathlib import Path
from urllib.parse import urlencode

from sojourn.chat.config import Config
from sojourn.chat.pipes import Pipe
from sojourn.secret_refs import SecretRef, Vault

DEMO_TOKEN = "SOJOURN_DEMO_TOKEN"  # noqa: S105


def welcome(url: str, config: Config, vault: Vault, state_dir: Path) -> str:
    lines = [f"Sojourn is running at {url}, with its sessions in {state_dir}. Ctrl-C stops it."]
    lines += [f"Note: {remark}" for remark in config.unused]
    for pipe in config.pipes.values():
        for reference in filter(None, [pipe.bot_token, pipe.secret]):
            if vault.get(reference) is None:
                lines.append(f"Note: the pipe {pipe.id} cannot work, since {reference} is not set.")
        if pipe.channel != "webhook":
            if pipe.secret:
                events = f"{url}/v1/pipes/{pipe.id}/events"
                lines.append(f"The pipe {pipe.id} takes {pipe.channel.title()}'s events at {events}")
            if pipe.allow == []:
                lines.append(
                    f"Note: the pipe {pipe.id} lets nobody in yet. Write to the bot, and it tells you your id."
                )
        elif vault.get(pipe.token) is None:
            lines.append(f"Note: the pipe {pipe.id} accepts nothing, since its token ({pipe.token}) is not set.")
        else:
            lines += _chat_hint(url, pipe, config)
    if any(agent.model.provider == "offline" for agent in config.agents.values()):
        lines.append("  No model is set, so a rule-based stand-in answers. SOJOURN_MODEL connects a real one.")
    lines += [
        "",
        f"Make a sandbox at {url} in a browser, or:",
        f"  curl -s -X POST {url}/v1/sandboxes",
    ]
    return "\n".join(lines)


def _chat_hint(url: str, pipe: Pipe, config: Config) -> list[str]:
    """Only the example's token is shown. The operator's own secrets stay out of the terminal."""
    lines = ["", f"Chat on the pipe {pipe.id}, with {', '.join(f'@{agent}' for agent in config.agents)}:"]
    source, name = SecretRef.of(pipe.token)
    if name == DEMO_TOKEN:
        lines.append(f"  {url}/chat#{urlencode({'pipe': pipe.id, 'token': os.environ[DEMO_TOKEN]})} in a browser, or:")
        lines.append(f"  export {DEMO_TOKEN}={shlex.quote(os.environ[DEMO_TOKEN])}")
    token = f"${name}" if source == "env" else "<token>"
    return [
        *lines,
        f"""  curl -s '{url}/v1/pipes/{pipe.id}/messages?wait=20' -H "Authorization: Bearer {token}" \\""",
        """    -d '{"sender_ref": "me", "text": "Please draft an email to my landlord"}'""",
    ]
