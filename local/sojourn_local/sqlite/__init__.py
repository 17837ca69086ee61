"""The table, its stream of removals and the queue, in one SQLite file."""
