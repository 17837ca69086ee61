"""The host behind `sojourn serve`: it plays AWS for the real handlers, as `template.yaml` wires them.

Its storage is SQLite. Tests and benchmarks can put an emulator of AWS in its place (`resources`, `engine`).
"""
