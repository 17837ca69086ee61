"""One trial: its conversation as it happens, the user in it, its record, and running many at once."""
