"""DynamoDB and SQS on loopback, from ministack in a child process."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

_START_SECONDS = 120


@contextmanager
def running(state_dir: Path, python: str = sys.executable, **variables: str) -> Iterator[str]:
    """Yields the engine's endpoint. It keeps nothing, and writes its log to the folder."""
    log_path = state_dir / "engine.log"
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener, log_path.open("w") as log:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        process = subprocess.Popen(
            [python, "-P", __file__, str(listener.fileno())],
            env=_environment(state_dir) | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"} | variables,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # Ctrl-C must not reach it before we are done with it.
        )
    with process:  # Leaving this block closes the engine's input, and waits for it.
        try:
            with closing(HTTPConnection("127.0.0.1", port, timeout=_START_SECONDS)) as connection:
                connection.request("GET", "/_ministack/health")
                connection.getresponse().read()
        except OSError:
            raise RuntimeError(f"The local DynamoDB and SQS did not start; see {log_path}.") from None
        yield f"http://127.0.0.1:{port}"


def _environment(state_dir: Path) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH") if name in os.environ},
        "SERVICES": "dynamodb,dynamodbstreams,sqs,ssm",
        "LOG_LEVEL": "WARNING",
        # Only a name, in the queues' URLs.
        "GATEWAY_PORT": "9",
        "MINISTACK_HOST": "127.0.0.1",
        # Left alone, ministack opens more ports, on every interface, and removes Docker containers.
        "BIND_HOST": "127.0.0.1",
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "DOCKER_HOST": f"unix://{state_dir / 'no-docker.sock'}",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def _serve(listener_fd: str) -> None:
    """Serve until the input ends. It does so however the parent exits, so no engine is ever left behind."""
    import asyncio

    from hypercorn import Config
    from hypercorn.asyncio import serve
    from ministack.app import app

    async def input_ends() -> None:
        await asyncio.to_thread(sys.stdin.read)

    config = Config.from_mapping(
        bind=[f"fd://{listener_fd}"], keep_alive_timeout=75, graceful_timeout=0.2, shutdown_timeout=600
    )
    asyncio.run(serve(app, config, shutdown_trigger=input_ends))


if __name__ == "__main__":
    _serve(sys.argv[1])
