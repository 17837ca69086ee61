"""What to paste into each MCP client."""

import json
import shlex


def server_name(sandbox_id: str) -> str:
    """Clients keep one server for each name. It is short because they put it before each tool's, within 64 letters."""
    return f"sojourn-{sandbox_id.removeprefix('sb_')[:6]}"


def client_configs(sandbox_id: str, url: str) -> dict[str, str]:
    name = server_name(sandbox_id)

    def file(section: str, **server: object) -> str:
        return json.dumps({section: {name: server}}, indent=2)

    return {
        "claude_code": f"claude mcp add --transport http {name} {shlex.quote(url)}",
        "claude_desktop": file("mcpServers", command="npx", args=["-y", "mcp-remote", url]),
        "cursor": file("mcpServers", url=url),
        "vscode": file("servers", type="http", url=url),
        "codex": f"[mcp_servers.{name}]\nurl = {json.dumps(url)}\n",
        "gemini": file("mcpServers", httpUrl=url),
    }
