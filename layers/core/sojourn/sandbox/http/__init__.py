"""The transports, REST and MCP. They translate, and hold no rule."""
