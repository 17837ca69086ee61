"""What operations mean, as far as their paths, names and schemas tell. What they do not tell stays canned."""
