"""The kinds of agent that a variant can be, and how each reaches its tools and its user."""
