"""Files as people really save them, read into collections. Where a file is ambiguous, it is refused."""
