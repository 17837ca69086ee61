"""`sam build` and `sam deploy`, as an operator runs them, with ministack in the place of AWS. See `make deployment`."""

import json
import os
import platform
import re
import subprocess
import sys

import httpx2
import pytest

from sojourn import aws
from sojourn_local.serve import EXAMPLE_CONFIG
from sojourn_local.template import ROOT
from tests.support import engine

SAM = ROOT / ".tools" / "sam" / "bin" / "sam"
PYTHON = ROOT / ".tools" / "cloud" / "bin" / "python3.13"
"""Lambda's version, with ministack and SAM's translator. The deployed handlers run on it."""

_SERVICES = (
    "acm,apigateway,cloudformation,dynamodb,dynamodbstreams,events,iam,lambda,logs,monitoring,s3,sns,sqs,ssm,sts"
)


def sam(*arguments, **variables):
    path = f"{PYTHON.parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "SAM_CLI_TELEMETRY": "0", **variables}
    done = subprocess.run([SAM, *map(str, arguments)], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


class Deployment:
    def __init__(self, endpoint, build, name, parameters):
        self.endpoint, self.name = endpoint, name
        self.client("s3").create_bucket(Bucket=name)
        sam(
            *("deploy", "--template-file", build / "template.yaml", "--stack-name", name, "--no-confirm-changeset"),
            *("--no-resolve-s3", "--s3-bucket", name, "--parameter-overrides"),
            *(f"{parameter}={value}" for parameter, value in parameters.items()),
            AWS_ENDPOINT_URL=endpoint,
        )
        found = self.client("cloudformation").describe_stack_resources(StackName=name)["StackResources"]
        self.ids = {resource["LogicalResourceId"]: resource["PhysicalResourceId"] for resource in found}
        self._conditions = {f"Has{half}": parameters.get(half) != "off" for half in ("Sandboxes", "Chat")}
        self._add_routes()
        self.url = f"{endpoint}/_aws/execute-api/{self.ids['Api']}/$default"
        self.http = httpx2.Client(base_url=self.url, timeout=60)

    def client(self, service):
        return aws.storage_client(service, self.endpoint)

    def _add_routes(self):
        """ministack does not read an API's OpenAPI body, so the routes are copied from there."""
        gateway, api = self.client("apigatewayv2"), self.ids["Api"]
        for route, function in self.routes().items():
            arn = self.client("lambda").get_function(FunctionName=self.ids[function])["Configuration"]["FunctionArn"]
            integration = gateway.create_integration(
                ApiId=api, IntegrationType="AWS_PROXY", IntegrationUri=arn, PayloadFormatVersion="2.0"
            )
            gateway.create_route(ApiId=api, RouteKey=route, Target=f"integrations/{integration['IntegrationId']}")

    def transformed(self):
        body = self.client("cloudformation").get_template(StackName=self.name, TemplateStage="Processed")
        return body["TemplateBody"]

    def properties(self, resource):
        """As SAM has transformed them, with each choice between the halves made."""

        def chosen(node):
            condition, when_on, when_off = node.get("Fn::If", [None] * 3)
            if condition not in self._conditions:
                return node
            return when_on if self._conditions[condition] else when_off

        return json.loads(json.dumps(self.transformed()["Resources"][resource]["Properties"]), object_hook=chosen)

    def routes(self):
        """The function behind each route."""
        paths = self.properties("Api")["Body"]["paths"]
        return {f"ANY {path}": re.search(r"\$\{(\w+)\.Arn\}", json.dumps(item))[1] for path, item in paths.items()}


@pytest.fixture(scope="session")
def lambda_build(tmp_path_factory):
    """For Lambda's processor, as it is deployed, from a shell whose variables name another Python and processor."""
    sam("build", "--build-dir", folder := tmp_path_factory.mktemp("arm64"), PYTHON=sys.executable, MACHINE="x86_64")
    return folder


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """The same for this machine's processor, so that it can run here."""
    sam("build", "--build-dir", folder := tmp_path_factory.mktemp("native"), LAYER_MACHINE=platform.machine())
    return folder


@pytest.fixture(scope="session")
def deploy(build, tmp_path_factory):
    variables = {
        "SERVICES": _SERVICES,
        "PERSIST_STATE": "0",
        "TMPDIR": str(tmp_path_factory.mktemp("instances")),
        "SOJOURN_CONFIG_DIR": str(EXAMPLE_CONFIG),  # ministack does not mount layers at /opt.
    }
    with engine.running(tmp_path_factory.mktemp("cloud"), str(PYTHON), **variables) as endpoint:
        yield lambda name, **parameters: Deployment(endpoint, build, name, parameters)
