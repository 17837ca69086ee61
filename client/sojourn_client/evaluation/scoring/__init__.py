"""From trials to figures, verdicts and an exit code."""
