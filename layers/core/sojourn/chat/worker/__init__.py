"""The way out, which `agent_worker` runs: take a queued message to its reply, and that to its sender."""
