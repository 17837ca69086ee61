"""`sojourn connect`: registers a Telegram pipe's webhook, or prints a Slack pipe's app manifest."""

import argparse
import re
from pathlib import Path

from sojourn.errors import ConfigError, DeliveryError
from sojourn_client.cli import check


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("connect", help="register a Telegram webhook, or print a Slack app manifest")
    parser.add_argument("pipe", help="its id in pipes.yaml")
    parser.add_argument("--url", type=_public_url, required=True, help="the deployment's address: its output Url")
    parser.add_argument("--config", type=Path, metavar="DIR", help=check.FOLDER_HELP)
    parser.set_defaults(run=_connect)


def _public_url(text: str) -> str:
    if not re.fullmatch(r"https://[^\s?#]+", text):
        raise argparse.ArgumentTypeError("Slack and Telegram need a public address that starts with https://")
    return text.partition("/v1/pipes/")[0].rstrip("/")


def _connect(arguments: argparse.Namespace) -> None:
    # Imported here, so that other commands do not wait for them.
    from botocore.exceptions import BotoCoreError, ClientError

    from sojourn.chat.channels import Channels
    from sojourn.secret_refs import Vault
    from sojourn.validation import listed

    pipes = check.load(arguments.config).pipes
    if (pipe := pipes.get(arguments.pipe.lower())) is None:
        raise ConfigError(f"There is no pipe {arguments.pipe!r}. The pipes are: {listed(pipes)}.")
    try:
        print(Channels(Vault(None)).of(pipe).connect(f"{arguments.url}/v1/pipes/{pipe.id}/events"))
    except DeliveryError as error:
        raise ConfigError(str(error)) from None
    except (BotoCoreError, ClientError) as error:
        raise ConfigError(f"The pipe's secrets could not be read from Parameter Store: {error}") from None
