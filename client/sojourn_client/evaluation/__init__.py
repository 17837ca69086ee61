"""`sojourn eval`: trials of an agent's variants on a suite of tasks, and a verdict.

A suite is read (`suite`, `tasks`), its `agents` are put through `trials`, which `checks` grade; `scoring` compares
the variants, and `reports` explain. `evaluate` does these in turn.
"""
