"""What a scenario's author needs. The built-in scenarios, in this package, use nothing else."""

from sojourn.errors import ToolError
from sojourn.sandbox.data.collection import Record
from sojourn.sandbox.data.records import Records
from sojourn.sandbox.scenario import Scenario, Task

__all__ = ["Record", "Records", "Scenario", "Task", "ToolError"]
