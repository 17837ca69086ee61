"""`sam local start-api`, from SAM's own classes, with only Docker replaced. It runs in SAM's environment.

The arguments are the built template, the `--env-vars` as JSON, and each function's address as JSON. It prints one line,
with its own address and with what it would give each function's container, and then serves.
"""

import json
import socket
import sys
from pathlib import Path
from urllib.request import Request, urlopen

from samcli.commands.local.lib.local_lambda import LocalLambdaRunner
from samcli.lib.providers.api_provider import ApiProvider
from samcli.lib.providers.sam_function_provider import SamFunctionProvider
from samcli.lib.providers.sam_stack_provider import SamLocalStackProvider
from samcli.local.apigw.local_apigw_service import LocalApigwService
from werkzeug.serving import make_server


class NoDocker:
    def __init__(self, addresses):
        self._addresses = addresses

    def invoke(self, config, event, *_, stdout, **__):
        request = Request(f"{self._addresses[config.name]}/invoke", event.encode(), {"content-type": "text/plain"})
        with urlopen(request) as response:
            stdout.write_str(response.read().decode())


def described(config, folder):
    return {
        "code": config.code_abs_path,
        "handler": config.handler,
        "layers": [str((folder / layer.codeuri).resolve()) for layer in config.layers],
        "variables": config.env_vars.resolve(),
        "timeout": config.timeout,
    }


def main(template, variables, addresses):
    folder = Path(template).parent
    stacks, _ = SamLocalStackProvider.get_stacks(template)
    functions = SamFunctionProvider(stacks)
    runner = LocalLambdaRunner(
        NoDocker(json.loads(addresses)), functions, str(folder), str(folder), env_vars_values=json.loads(variables)
    )
    listener = socket.create_server(("127.0.0.1", 0))
    host, port = listener.getsockname()
    service = LocalApigwService(ApiProvider(stacks, cwd=str(folder)).api, runner, port=port, host=host)
    service.create()
    configs = {one.name: described(runner.get_invoke_config(one), folder) for one in functions.get_all()}
    sys.stdout.write(json.dumps({"url": f"http://{host}:{port}", "functions": configs}) + "\n")
    sys.stdout.flush()
    make_server(host, port, service._app, threaded=True, fd=listener.fileno()).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
