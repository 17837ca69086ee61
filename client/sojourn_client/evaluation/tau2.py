"""A domain of tau2-bench as a scenario: its own tools, policy, tasks and user, from the user's own install.

Its tools change an object called `db` in place. Each call gets a stand-in for that, whose tables are views of the
sandbox's records, and what the tool changed is then written back. tau2 has no types that we could import, hence `Any`.
"""

import copy
import json
import os
from collections.abc import Callable, Iterator, MutableMapping
from importlib import import_module
from types import SimpleNamespace
from typing import Any, get_args

from sojourn.errors import ConfigError, Refusal, ToolError
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.tools.arguments import plain
from sojourn.sandbox.tools.grammar import fit_for_grammars
from sojourn.scenarios import Records, Scenario, Task
from sojourn.validation import listed, suggestion

_NOT_INSTALLED = (
    "`tau2` needs tau2-bench in the Python that runs Sojourn, and that needs Python 3.12 or 3.13. Install it as the "
    "README of sierra-research/tau2-bench says. The package `tau2` on PyPI is something else."
)


def scenario_of(domain: str) -> Scenario:
    """Raises ConfigError for a domain that a sandbox cannot stand in for."""
    registry, simulator = _tau2()
    if domain not in (domains := registry.get_domains()):
        raise ConfigError(f"tau2 has no domain {domain!r}.{suggestion(domain, domains)} It has: {listed(domains)}.")
    try:
        theirs = registry.get_tasks_loader(domain)()
    except FileNotFoundError as error:
        raise ConfigError(f"tau2's data is not at {error.filename}. Set TAU2_DATA_DIR to its `data` folder.") from None
    # The tasks are asked first, since making some domains' environments takes long or needs a provider's key.
    if any(map(_has_user_act, theirs)) or (environment := registry.get_env_constructor(domain)()).user_tools:
        raise ConfigError(f"In tau2's domain {domain} the user has tools too, which a user here cannot have.")
    return Scenario(
        environment.get_policy(),
        data=lambda _: environment.tools.db.model_dump(mode="json"),
        tools={tool.name: _Tau2Tool(environment, tool) for tool in environment.get_tools()},
        tasks={task.id: _for_any_data(_task(task, simulator)) for task in theirs},
    )


def _tau2() -> tuple[Any, Any]:
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # Or importing it would download a price list.
    os.environ.setdefault("LOGURU_LEVEL", "ERROR")
    try:
        return import_module("tau2.registry").registry, import_module("tau2.user.user_simulator").UserSimulator
    except ImportError as error:
        is_absent = (error.name or "").partition(".")[0] == "tau2"
        raise ConfigError(_NOT_INSTALLED if is_absent else f"tau2-bench cannot be imported: {error}.") from None


def _has_user_act(task: Any) -> bool:
    actions = (task.evaluation_criteria and task.evaluation_criteria.actions) or ()
    return any(action.requestor == "user" for action in actions)


def _task(task: Any, simulator: Any) -> Task:
    """With the checks that its `reward_basis` names, and no others."""
    criteria = task.evaluation_criteria
    basis = {kind.value for kind in criteria.reward_basis} if criteria else set()
    if task.initial_state or "DB" not in basis or basis - {"DB", "COMMUNICATE", "NL_ASSERTION"}:
        raise ConfigError(f"tau2's task {task.id} has a starting state or a kind of reward that is not supported.")
    reference = [{"name": action.name, "arguments": action.arguments} for action in criteria.actions or ()]
    told = criteria.communicate_info or () if "COMMUNICATE" in basis else ()
    asserted = criteria.nl_assertions or () if "NL_ASSERTION" in basis else ()
    return Task(
        "",
        user={"system": simulator(llm="", instructions=str(task.user_scenario)).system_prompt},
        reference=reference,
        checks=[{"same_data_as": reference}],
        answer_checks=[*({"said": text, "whole_words": False} for text in told), *({"judge": a} for a in asserted)],
    )


def _for_any_data(task: Task) -> Callable[[Records], Task]:
    return lambda _: task


class _Tau2Tool:
    is_canned = False

    def __init__(self, environment: Any, tool: Any) -> None:
        self._environment = environment
        self._name = tool.name
        self._writes = environment.tools.tool_mutates_state(tool.name)
        function = tool.openai_schema["function"]
        self.definition = {
            "name": tool.name,
            "description": function["description"],
            "inputSchema": fit_for_grammars(plain(function["parameters"])),
            "annotations": {"readOnlyHint": not self._writes, "openWorldHint": False},
        }

    def may_write(self, collection: str, path: str) -> bool:
        return False

    def run(self, records: Records, arguments: JsonObject) -> Json:
        db = self._environment.tools.db
        tables = {name: _TableView(db, name, records, copies=self._writes) for name in type(db).model_fields}
        toolkit = copy.copy(self._environment.tools)
        toolkit.db = SimpleNamespace(**tables)
        try:
            result = toolkit.use_tool(self._name, **arguments)
        except Refusal:
            raise
        except Exception as error:  # Any exception is a tool's "no" there.
            raise ToolError(f"Error: {error}") from None
        if self._writes:
            for table in tables.values():
                table.write_back()
        return result if isinstance(result, str) else json.loads(self._environment.to_json_str(result))


class _TableView(MutableMapping[str, Any]):
    """One collection, as tau2's objects and in tau2's order, on which the results of its searches depend."""

    def __init__(self, db: Any, name: str, records: Records, *, copies: bool) -> None:
        """Without `copies`, a record that the run has not changed is tau2's own object, which saves parsing it."""
        self._name = name
        self._records = records
        self._copies = copies
        self._original = getattr(db, name)
        self._model = get_args(type(db).model_fields[name].annotation)[1]
        self._touched = records.snapshot.touched(records.collection(name))
        self._in_use: dict[str, Any] = {}
        """None stands for a record that the tool has deleted."""

    def __getitem__(self, key: str) -> Any:
        if key not in self._in_use:
            if key in self._touched and (record := self._touched[key]["after"]):
                self._in_use[key] = self._model.model_validate(copy.deepcopy(record))
            elif key not in self._touched and key in self._original:
                self._in_use[key] = copy.deepcopy(self._original[key]) if self._copies else self._original[key]
        if self._in_use.get(key) is None:
            raise KeyError(key)
        return self._in_use[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._in_use[key] = value

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self._in_use[key] = None

    def __iter__(self) -> Iterator[str]:
        return (key for key in dict.fromkeys([*self._original, *self._touched, *self._in_use]) if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def write_back(self) -> None:
        for key, value in self._in_use.items():
            exists = self._records.has(self._name, key)
            if value is None and exists:
                self._records.delete(self._name, key)
            elif value is not None:
                record = value.model_dump(mode="json", warnings=False)
                if exists:
                    self._records.put(self._name, key, record)
                else:
                    self._records.create(self._name, record)
