"""What to paste into each MCP client."""

import json
import shlex

NAME = "sojourn"


def client_configs(url: str) -> dict[str, str]:
    def file(section: str, **server: object) -> str:
        return json.dumps({section: {NAME: server}}, indent=2)

    return {
        "claude_code": f"claude mcp add --transport http {NAME} {shlex.quote(url)}",
        "claude_desktop": file("mcpServers", command="npx", args=["-y", "mcp-remote", url]),
        "cursor": file("mcpServers", url=url),
        "vscode": file("servers", type="http", url=url),
        "codex": f"[mcp_servers.{NAME}]\nurl = {json.dumps(url)}\n",
        "gemini": file("mcpServers", httpUrl=url),
    }
