import json
import shlex
import tomllib

from tests.sandbox.test_mcp import stateless


def names_of(sandbox):
    """Every name under which a client could come to know the sandbox."""
    config = sandbox.made["config"]
    files = [json.loads(config[client]) for client in ("claude_desktop", "cursor", "vscode", "gemini")]
    return {
        *(name for file in [*files, tomllib.loads(config["codex"])] for servers in file.values() for name in servers),
        shlex.split(config["claude_code"])[-2],
        sandbox.rpc("initialize", {"protocolVersion": "2025-11-25"})["result"]["serverInfo"]["name"],
        stateless(sandbox, "server/discover").json["result"]["_meta"]["io.modelcontextprotocol/serverInfo"]["name"],
    }


def test_a_sandbox_has_one_server_name_and_another_sandbox_another(app):
    [first], [second] = names_of(app.shop(seed=1)), names_of(app.shop(seed=1))
    assert first != second
