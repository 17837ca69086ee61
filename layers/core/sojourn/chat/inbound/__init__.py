"""The way in, which `chat_api` runs: verify a message, choose its agent, record it and queue it."""
