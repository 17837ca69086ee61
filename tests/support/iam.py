"""The template's roles, enforced on every AWS call that a function makes in a test."""

import re
from collections import defaultdict
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import NamedTuple
from unittest import mock

from botocore.client import BaseClient

from sojourn_local.functions import Function


class Permission(NamedTuple):
    action: str
    resource: str
    """`Table`, `Table/index/due`, or the part of an ARN after its account."""

    def covers(self, call):
        return self.action == call.action and fnmatchcase(call.resource, self.resource)


def permissions_in(role):
    """A role's own statements, as written or as transformed, with both halves on."""
    statements = [statement for policy in role["Policies"] for statement in policy["PolicyDocument"]["Statement"]]
    statements = [(one.get("If") or one.get("Fn::If") or [None, one])[1] for one in statements]
    assert {(frozenset(statement), statement["Effect"]) for statement in statements} == {
        (frozenset(["Effect", "Action", "Resource"]), "Allow")
    }
    return {
        Permission(action, _named(resource))
        for statement in statements
        for action in _one_or_many(statement["Action"])
        for resource in _one_or_many(statement["Resource"])
    }


def role_of(function, template):
    role = template.functions()[function]["Role"]["GetAtt"].removesuffix(".Arn")
    return template.resources("AWS::IAM::Role")[role]


@contextmanager
def enforced(stack):
    """Yields each function's calls. Those of the local host and of the test itself are nobody's."""
    calls, running = defaultdict(set), []
    hosts = [stack.resources.dynamodb, stack.resources.streams, stack.resources.sqs]
    invoke, send = Function.__call__, BaseClient._make_api_call

    def invoking(function, event):
        running.append(function.name)
        try:
            return invoke(function, event)
        finally:
            running.pop()

    def sending(client, operation, request):
        if running and client not in hosts:
            calls[running[-1]].update(_needed(client, operation, request, stack.resources.refs))
        return send(client, operation, request)

    with mock.patch.object(Function, "__call__", invoking), mock.patch.object(BaseClient, "_make_api_call", sending):
        yield calls
    for function, made in calls.items():
        granted = permissions_in(role_of(function, stack.template))
        denied = [call for call in made if not any(permission.covers(call) for permission in granted)]
        assert denied == [], f"AWS would deny these to {function}"


def _needed(client, operation, request, refs):
    logical = {physical: name for name, physical in refs.items()}
    match service := client.meta.service_model.signing_name:
        case "dynamodb":
            index = f"/index/{request['IndexName']}" if "IndexName" in request else ""
            resources = [logical[table] + index for table in request.get("RequestItems") or [request["TableName"]]]
        case "sqs":
            operation, resources = operation.removesuffix("Batch"), [logical[request["QueueUrl"]]]  # As IAM names it.
        case "ssm":
            resources = [f"parameter{request['Name']}"]
        case "bedrock":
            operation = {"Converse": "InvokeModel", "ConverseStream": "InvokeModelWithResponseStream"}[operation]
            resources = _models(request["modelId"])
        case _:
            resources = ["*"]
    return [Permission(f"{service}:{operation}", resource) for resource in resources]


def _models(model_id):
    """A call through a profile also needs the model behind it."""
    if model_id.startswith("arn:"):
        return [model_id.split(":", 5)[5], "foundation-model/any"]
    is_profile = re.match(r"(global|us|eu|apac)\.", model_id)
    return [f"inference-profile/{model_id}"] * bool(is_profile) + [f"foundation-model/{model_id}"]


def _named(resource):
    if isinstance(resource, str):
        return resource
    [value] = resource.values()
    text = value if isinstance(value, str) else ".".join(value)
    text = re.sub(r"\$\{(?:AWS::)?([\w.]+)\}", r"\1", text).replace(".Arn", "")
    return text.split(":", 5)[5] if text.startswith("arn:") else text


def _one_or_many(value):
    return value if isinstance(value, list) else [value]
