"""`make bench-wide`: the time and memory of every feature, at three sizes, through the interface that users call."""
