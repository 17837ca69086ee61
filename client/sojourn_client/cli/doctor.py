"""`sojourn doctor`: tries a deployment's secrets, models and webhooks, and says what to mend."""

import argparse
import os
from pathlib import Path

from sojourn.errors import ConfigError
from sojourn_client.cli import check, terminal
from sojourn_client.cli.terminal import Exit

_PARAMETERS = {"Model": "model", "ModelBaseUrl": "model_base_url", "ModelApiKey": "model_api_key"}


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("doctor", help="test a deployment's secrets, models and webhooks")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--stack", default="sojourn", help="the CloudFormation stack; default: %(default)s")
    where.add_argument("--url", help="instead of a stack: any other deployment, such as `sojourn serve`")
    parser.add_argument("--config", type=Path, metavar="DIR", help=check.FOLDER_HELP)
    terminal.add_api_key(parser)
    parser.set_defaults(run=_doctor)


def _doctor(arguments: argparse.Namespace) -> Exit:
    from sojourn_client.cli.doctor_checks import (
        Examination,
        Verdict,  # Here, so that other commands do not wait for it.
    )

    url, parameters = (arguments.url, {}) if arguments.url else _described(arguments.stack)
    # The models to try are those that the stack was deployed with, whatever this shell says.
    os.environ.update({f"SOJOURN_{name.upper()}": parameters[key] for key, name in _PARAMETERS.items() if parameters})
    if not os.environ.get("SOJOURN_MODEL"):  # Nothing says that the server uses Bedrock, so that is not tried.
        os.environ["SOJOURN_MODEL"] = "offline"
    has_folder = arguments.config or any((check.usual_folder() / name).exists() for name in ("pipes.yaml", "agents"))
    config = check.load(arguments.config) if has_folder and parameters.get("Chat") != "off" else None
    api_key = arguments.api_key or os.environ.get("SOJOURN_API_KEY")
    verdicts = []
    for verdict, subject, remark in Examination(url.rstrip("/"), config, parameters, api_key).findings():
        terminal.say(f"{verdict:<8}{subject}: {remark}")
        verdicts.append(verdict)
    return Exit.FAILED if Verdict.FAILED in verdicts else Exit.OK


def _described(name: str) -> tuple[str, dict[str, str]]:
    """The stack's address and parameters."""
    from botocore.exceptions import BotoCoreError, ClientError

    from sojourn import aws

    try:
        [stack] = aws.client("cloudformation").describe_stacks(StackName=name)["Stacks"]
    except (BotoCoreError, ClientError) as error:
        raise ConfigError(
            f"The stack {name} could not be read: {error}. Check AWS_PROFILE and AWS_DEFAULT_REGION, or pass --url."
        ) from None
    outputs = {output["OutputKey"]: output["OutputValue"] for output in stack.get("Outputs", [])}
    if "Url" not in outputs:
        raise ConfigError(f"The stack {name} has no output Url; its status is {stack['StackStatus']}.")
    parameters = {parameter["ParameterKey"]: parameter["ParameterValue"] for parameter in stack["Parameters"]}
    return parameters["PublicUrl"] or outputs["Url"], parameters
