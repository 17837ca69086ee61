"""The caller's own tools: their production names and schemas, each mapped to one operation on one collection."""

from sojourn.errors import ToolError
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.data import paths
from sojourn.sandbox.data.collection import Record, id_from
from sojourn.sandbox.data.records import Records
from sojourn.sandbox.data.where import Where, operations
from sojourn.sandbox.tools.arguments import decoded, defaults_of
from sojourn.sandbox.tools.declared import placeholders, schema_limits
from sojourn.sandbox.tools.declared.placeholders import ABSENT
from sojourn.sandbox.tools.function import invalid_arguments

_SERVED = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")


class DeclaredTool:
    def __init__(self, spec: JsonObject) -> None:
        self._spec = spec

    @property
    def definition(self) -> JsonObject:
        return {name: self._spec[name] for name in _SERVED if name in self._spec}

    def may_write(self, collection: str, path: str) -> bool:
        """An argument may be an object with any fields."""
        template, steps = self._spec.get("record") or self._spec.get("changes"), path.split(".")
        above = (paths.values_at(template, ".".join(steps[:depth])) for depth in range(1, len(steps)))
        return self._spec["collection"] == collection and (
            isinstance(template, str)
            or bool(paths.values_at(template, path))
            or any(placeholders.name_in(value) for values in above for value in values)
        )

    def run(self, records: Records, arguments: JsonObject) -> Json:
        spec, arguments = self._spec, self._checked(arguments)
        collection = spec["collection"]
        if spec["op"] == "search":
            found = records.find(collection, self._where("where", arguments))
            if not found and "else" in spec:
                raise ToolError(spec["else"])
            return [self._narrowed(record) for record in found]
        if spec["op"] == "create":
            return self._narrowed(
                records.get(collection, records.create(collection, self._object("record", arguments)))
            )

        record_id = self._id(arguments)
        if "else" in spec and "require" not in spec and not records.has(collection, record_id):
            raise ToolError(spec["else"])
        record = records.get(collection, record_id)
        if not Where(required := self._where("require", arguments)).matches(record):
            raise ToolError(spec.get("else") or f"The record does not meet the condition on {', '.join(required)}.")
        if spec["op"] == "update":
            record = records.update(collection, record_id, self._object("changes", arguments))
        elif spec["op"] == "delete":
            records.delete(collection, record_id)
        return self._narrowed(record)

    def _checked(self, arguments: JsonObject) -> JsonObject:
        schema = self._spec["inputSchema"]
        arguments = decoded(arguments, schema)
        if fault := schema_limits.fault_in(arguments, schema):
            raise invalid_arguments(fault, schema)
        return {**defaults_of(schema), **arguments}

    def _id(self, arguments: JsonObject) -> str:
        value = placeholders.filled(self._spec["id"], arguments)
        try:
            return id_from(value if isinstance(self._spec["id"], list) else [value])
        except ValueError as cause:
            raise ToolError(f"The id {cause}.", code="invalid_arguments") from None

    def _where(self, member: str, arguments: JsonObject) -> JsonObject:
        """Operators are settled before arguments go in, so an argument is always a value and never an operator."""
        template = self._spec.get(member, {})
        explicit = {path: dict(operations(path, wanted)) for path, wanted in template.items()}
        where = placeholders.filled(explicit, arguments)
        return {} if where is ABSENT else dict(where)

    def _object(self, member: str, arguments: JsonObject) -> JsonObject:
        value = placeholders.filled(self._spec[member], arguments)
        if value is ABSENT:
            return {}
        if not isinstance(value, dict):
            raise ToolError(f"`{self._spec[member][1:]}` should be an object.", code="invalid_arguments")
        return value

    def _narrowed(self, record: Record) -> Json:
        return paths.picked(record, self._spec["returns"]) if "returns" in self._spec else record
