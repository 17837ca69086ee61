"""What `template.yaml` declares. The host plays both halves, supports what they use, and fails on anything else."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

Properties = dict[str, Any]

_PACKAGE = Path(__file__).parent
# A wheel carries the template, the handlers and the example config inside this package.
ROOT = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]

_RESOURCES = {
    "AWS::DynamoDB::Table",
    "AWS::SQS::Queue",
    "AWS::Serverless::Function",
    "AWS::Serverless::HttpApi",
    "AWS::Serverless::LayerVersion",
}
# What only matters on AWS.
_IGNORED = (
    "AWS::ApiGatewayV2::ApiMapping",
    "AWS::ApiGatewayV2::DomainName",
    "AWS::CloudWatch::",
    "AWS::IAM::",
    "AWS::Lambda::Permission",
    "AWS::Logs::",
    "AWS::SNS::",
)


class UnsupportedTemplate(Exception):
    pass


class _Loader(yaml.SafeLoader):
    """Reads `!Ref Name` as `{"Ref": "Name"}`, and the other short forms alike."""


def _intrinsic(loader: _Loader, tag: str, node: Any) -> Properties:
    is_list = isinstance(node, yaml.SequenceNode)
    return {tag: loader.construct_sequence(node, deep=True) if is_list else loader.construct_scalar(node)}


_Loader.add_multi_constructor("!", _intrinsic)


@dataclass(frozen=True)
class Trigger:
    function: str
    kind: str
    properties: Properties


class Template:
    def __init__(self, root: Path = ROOT) -> None:
        self.root = root
        self.document: Properties = yaml.load((root / "template.yaml").read_bytes(), _Loader)  # noqa: S506
        for name, resource in self.document["Resources"].items():
            if resource["Type"] not in _RESOURCES and not resource["Type"].startswith(_IGNORED):
                raise UnsupportedTemplate(f"{name} is an {resource['Type']}, which the local host cannot play.")

    def resources(self, kind: str) -> dict[str, Properties]:
        return {
            name: found["Properties"] for name, found in self.document["Resources"].items() if found["Type"] == kind
        }

    def functions(self) -> dict[str, Properties]:
        defaults = self.document["Globals"]["Function"]
        return {name: defaults | own for name, own in self.resources("AWS::Serverless::Function").items()}

    def triggers(self) -> list[Trigger]:
        return [
            Trigger(name, event["Type"], event["Properties"])
            for name, function in self.functions().items()
            for event in function["Events"].values()
        ]

    def variables(self, resource_refs: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
        """All functions' variables: those that name a resource, and the parameters' defaults."""
        wiring, defaults = {}, {}
        for owner in (self.document["Globals"]["Function"], *self.functions().values()):
            for name, value in owner["Environment"]["Variables"].items():
                if isinstance(value, dict) and value.get("If", [None])[0] == "HasChat":
                    value = value["If"][1]
                if not isinstance(value, dict) or "Ref" not in value:  # It is for AWS or for `sam local`.
                    continue
                if value["Ref"] in resource_refs:
                    wiring[name] = resource_refs[value["Ref"]]
                else:
                    defaults[name] = str(self.document["Parameters"][value["Ref"]]["Default"])
        return wiring, defaults


def resource_named_by(attribute: Mapping[str, str]) -> str:
    """`Queue`, for `!GetAtt Queue.Arn`."""
    return attribute["GetAtt"].partition(".")[0]


def interval_seconds(schedule: str) -> int:
    match = re.fullmatch(r"rate\((\d+) minutes?\)", schedule)
    if not match:
        raise UnsupportedTemplate(f"The local host cannot play the schedule {schedule}.")
    return int(match[1]) * 60


def passes(criteria: Properties, record: Properties) -> bool:
    """Whether a stream record gets through a trigger's FilterCriteria."""
    return any(_matches(json.loads(found["Pattern"]), record) for found in criteria["Filters"])


def _matches(pattern: Any, value: Any) -> bool:
    if isinstance(pattern, dict):
        return isinstance(value, dict) and all(_matches(part, value.get(name)) for name, part in pattern.items())
    if not all(isinstance(option, str) for option in pattern):
        raise UnsupportedTemplate(f"The local host filters by exact texts only, not by {pattern}.")
    return value in pattern
