"""Grading a trial: the sandbox's own checks, and those that need the conversation, a model or the user's code."""
