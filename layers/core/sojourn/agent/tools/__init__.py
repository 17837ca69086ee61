"""An agent's tools: those of remote MCP servers, and those of a sandbox that belongs to its session."""
