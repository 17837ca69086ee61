"""`make sam-local-api` and `make sam-local-invoke`, as far as they can be run without Docker.

SAM's own code routes the requests, builds the events and works out the variables. The built functions run under
`awslambdaric`, against moto.
"""

import json
import os
import re
import subprocess
import uuid
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest

from sojourn import aws
from sojourn_client import Client
from sojourn_client.cli.main import main
from sojourn_local import sam_local
from sojourn_local.template import ROOT
from tests.deployment.conftest import SAM
from tests.deployment.runtime import Instance, runtime_alone
from tests.sandbox.uploads.test_workbooks import xlsx
from tests.support.app import TEMPLATE, TOKEN
from tests.support.server import bearer


@pytest.fixture(scope="module")
def local(build, moto_endpoint, tmp_path_factory):
    runtime, logs = runtime_alone(tmp_path_factory.mktemp("runtime")), tmp_path_factory.mktemp("logs")
    with ExitStack() as stack:
        functions = {name: stack.enter_context(Instance(runtime, logs / name)) for name in TEMPLATE.functions()}
        variables = sam_local.variables(moto_endpoint, moto_endpoint)
        addresses = {name: instance.url for name, instance in functions.items()}
        script = [SAM.with_name("python"), "-P", Path(__file__).with_name("start_api.py")]
        command = [*script, build / "template.yaml", json.dumps(variables), json.dumps(addresses)]
        environment = os.environ | {"SAM_CLI_TELEMETRY": "0"}
        process = stack.enter_context(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE))
        stack.callback(process.kill)
        started = json.loads(process.stdout.readline())
        for name, config in started["functions"].items():
            functions[name].config = config
        http = stack.enter_context(httpx2.Client(base_url=started["url"], timeout=120))
        yield SimpleNamespace(url=started["url"], http=http, functions=functions, endpoint=moto_endpoint)


def invoke(local, function):
    """On the file that `make sam-local-invoke` picks."""
    name = re.sub(r"(?<=.)(?=[A-Z])", "_", function).lower()
    instance = local.functions[function]
    event = json.loads((ROOT / "events" / f"{name}.json").read_text())
    if function == "AgentWorker":
        event["Records"][0]["receiptHandle"] = a_real_receipt(local)
    result = instance.invoke(event)
    assert "ERROR" not in instance.log.read_text()
    return result


def a_real_receipt(local):
    """The worker renews its hold on the message, which a queue grants only for a receipt of its own."""
    sqs = aws.storage_client("sqs", local.endpoint)
    queue = {"QueueUrl": local.functions["AgentWorker"].config["variables"]["SOJOURN_QUEUE_URL"]}
    name = uuid.uuid4().hex
    sqs.send_message(**queue, MessageBody="{}", MessageGroupId=name, MessageDeduplicationId=name)
    return sqs.receive_message(**queue)["Messages"][0]["ReceiptHandle"]


@pytest.mark.parametrize("trigger", TEMPLATE.triggers(), ids=lambda trigger: f"{trigger.function}-{trigger.kind}")
def test_a_built_function_takes_its_sample_event(local, trigger):
    result = invoke(local, trigger.function)
    if trigger.kind == "HttpApi":
        assert result["statusCode"] in (201, 202), result
    elif trigger.kind == "Schedule":
        assert result == {"deleted": 0}
    else:
        assert result == {"batchItemFailures": []}


def test_the_built_worker_answers_the_sample_message(local):
    queued = json.loads(invoke(local, "ChatApi")["body"])
    invoke(local, "AgentWorker")
    reply = local.http.get(f"/v1/pipes/demo/messages/{queued['id']}", headers=bearer(TOKEN)).json()
    assert reply["status"] == "answered"


def test_a_sandbox_answers_at_the_addresses_that_it_hands_out(local):
    response = local.http.post("/v1/sandboxes", files={"file": ("Städte & Orte.csv", "id,name\n1,Köln\n")})
    made = response.json()
    addresses = [made["mcp_url"], made["viewer_url"], response.headers["location"]]
    assert [address for address in addresses if not address.startswith(f"{local.url}/")] == []

    params = {"name": "delete_record", "arguments": {"collection": "Städte & Orte", "id": 1}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    called = local.http.post(made["mcp_url"], json=call, headers={"origin": local.url})
    assert called.json()["result"]["structuredContent"] == {"id": 1}
    before = local.http.get(f"{addresses[2]}/data/Städte & Orte?seq=0", headers=bearer(made["token"]))
    assert before.json()["records"] == [{"id": 1, "record": {"id": 1, "name": "Köln"}}]
    assert [local.http.get(address).status_code for address in ("/", made["viewer_url"])] == [200, 200]


def test_the_built_function_reads_a_workbook_and_an_api_document(local):
    workbook = xlsx(towns=[["id", "name"], [1, "Aby"]])
    made = local.http.post("/v1/sandboxes", files={"file": ("towns.xlsx", workbook)}).json()
    assert made["collections"]["towns"]["count"] == 1
    document = (ROOT / "examples" / "library.yaml").read_bytes()
    twin = local.http.post("/v1/sandboxes", files={"file": ("library.yaml", document)}).json()
    assert local.http.get(f"{twin['api_url']}/members").status_code == 200


def test_a_pipe_checks_its_token_and_queues_a_message(local):
    def send(token):
        body = {"sender_ref": "kim", "text": "Hello"}
        return local.http.post("/v1/pipes/demo/messages", json=body, headers=bearer(token)).status_code

    assert (send("another-token"), send(TOKEN)) == (401, 202)


def test_what_the_client_compresses_gets_through(local, tmp_path, monkeypatch, capsys):
    with Client(local.url) as client:
        notes = [{"id": number, "text": "long " * 1000} for number in range(60)]
        assert len(client.create_sandbox(data={"notes": notes}).records("notes")) == 60

    monkeypatch.chdir(tmp_path)
    Path("towns.csv").write_text("id,name\n1,Aby\n")
    assert main(["sandbox", "new", "towns.csv", "--url", local.url, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["collections"]["towns"]["count"] == 1
