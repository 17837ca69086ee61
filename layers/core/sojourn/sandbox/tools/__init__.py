"""The tools that an agent can call: typed Python functions, the built-in six, and the caller's own."""
