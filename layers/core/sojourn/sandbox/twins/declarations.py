"""A plan, written as a declared tool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from random import Random

from sojourn import jsontext
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.tools.declared import client_secrets, schema_limits, shaping
from sojourn.sandbox.tools.declared.placeholders import literal, name_in
from sojourn.sandbox.tools.declared.spec import Declaration, Paging, Template
from sojourn.sandbox.twins import answers, fields, json_schemas, searches
from sojourn.sandbox.twins.inference.envelopes import Located, given_to_make, list_in, record_in, records_in, written_by
from sojourn.sandbox.twins.inference.resources import AddressPart, Plan, Resource
from sojourn.sandbox.twins.reading.operation import Parameter
from sojourn.sandbox.twins.reading.schema import Schema
from sojourn.sandbox.twins.sample_values import Sampler
from sojourn.sandbox.twins.words import first_of
from sojourn.validation import listed

_SINGLE_ID = "current"
_MAX_DESCRIPTION = 1000
_MAX_EXAMPLE_BYTES = 16 * 1024


@dataclass(frozen=True)
class Conventions:
    """What an operation takes from the rest of its API where its own description is silent."""

    now: datetime
    errors: Mapping[str, Template]
    list_envelope: tuple[Schema, Located] | None


def declare(plan: Plan, conventions: Conventions) -> Declaration:
    return Declaration.model_validate(_Tool(plan, conventions).declared())


def address(resource: Resource, steps: Sequence[AddressPart], key: Parameter | None) -> JsonObject | None:
    """The `id` and `where` of one record. None if these arguments do not make up its key."""
    given = _scope(resource, steps) | ({resource.key: key.placeholder} if key else {})
    if resource.is_single and not resource.home:
        return {"id": _SINGLE_ID}
    if not given.keys() >= set(resource.key_fields):
        return None
    values = [given.pop(name) for name in resource.key_fields]
    return {"id": values if len(values) > 1 else values[0], "where": given or None}


def _scope(resource: Resource, steps: Sequence[AddressPart]) -> JsonObject:
    links = resource.links
    return {links[step.identity].field: step.parameter.placeholder for step in steps if step.identity in links}


class _Tool:
    def __init__(self, plan: Plan, conventions: Conventions) -> None:
        self._plan = plan
        self._operation = plan.operation
        self._conventions = conventions
        self._sampler = Sampler(Random(plan.operation.name), conventions.now)
        self._placing = {step.parameter.name for step in plan.steps} | ({plan.key.name} if plan.key else set())
        self._defaults_in_force: set[str] = set()
        self._ignored: list[str] = []

    def declared(self) -> JsonObject:
        plan, resource = self._plan, self._plan.resource
        tool: JsonObject = {"op": plan.op, "look_up": self._lookups() or None, "parents": self._parents() or None}
        if resource is None:
            tool |= self._fixed()
        else:
            tool["collection"] = resource.collection
            tool |= self._search(resource) if plan.op == "search" else self._on_one(resource) | self._answer(resource)
        ignored = f"These arguments have no effect: {listed(self._ignored)}."[:1000] if self._ignored else None
        return self._definition() | tool | {"note": plan.reason or ignored, "http": self._http()}

    def _ids(self) -> list[AddressPart]:
        """The arguments that name a record which must be there already."""
        plan = self._plan
        own = [AddressPart(plan.key, plan.resource)] if plan.key and not plan.may_create else []
        return [*plan.steps, *own]

    def _lookups(self) -> JsonObject:
        """For an id in a path that may also be a name, or that the document takes as text though it is a number."""
        steps, lookups = self._ids(), {}
        for place, (parameter, resource) in enumerate(steps):
            if resource and parameter.place == "path":
                others = resource.other_names(parameter)
                if others or (parameter.schema.type == "string" and resource.key_schema.type != "string"):
                    where = _scope(resource, steps[:place]) or None
                    lookups[parameter.name] = {
                        "collection": resource.collection,
                        "by": [resource.key, *others],
                        "where": where,
                    }
        return dict(list(lookups.items())[-9:])

    def _parents(self) -> list[JsonObject]:
        steps = [step for step in self._plan.steps if step.parameter.required]
        return [
            {"collection": step.resource.collection, **found}
            for place, step in enumerate(steps)
            if step.resource and (found := address(step.resource, steps[:place], step.parameter))
        ][-8:]

    def _fixed(self) -> JsonObject:
        """The document's example, or else a made-up value."""
        answer, example = self._operation.answer, self._operation.example
        if answer is None:
            return {}
        example = answer.example if example is None else example
        is_usable = isinstance(example, dict | list) and len(jsontext.dump(example)) < _MAX_EXAMPLE_BYTES
        if is_usable and not self._operation.answer_is_promised:
            return {"answer": literal(example)}
        if is_usable and (shape := json_schemas.shape(answer, self._conventions.now)):
            return {"answer": literal(shaping.fitted(example, shape))}  # Examples often break their own schema.
        return {"answer": literal(self._sampler.value(answers.confirming(answer)))}

    def _search(self, resource: Resource) -> JsonObject:
        operation = self._operation
        given = searches.understood([one for one in operation.parameters if one.name not in self._placing], resource)
        self._ignored = given.ignored
        # A filter's default counts only if it lets through the records that were just made.
        fresh = fields.defaults([], resource)
        for parameter in operation.parameters:
            default = parameter.schema.default
            held = [fresh.get(path) for path, test in given.where.items() if test.get("eq") == parameter.placeholder]
            is_own = not parameter.schema.name  # A shared schema's default is meant for new records.
            if (is_own and held == [default]) or (given.sort and given.sort.direction == parameter.placeholder):
                self._defaults_in_force.add(parameter.name)
        where = {path: test["eq"] if test.keys() == {"eq"} else test for path, test in given.where.items()}
        return {
            "where": (where | _scope(resource, self._plan.steps)) or None,
            "wildcard": given.wildcard,
            "text": given.text,
            "sort": given.sort,
            "paging": given.paging,
            **self._list_answer(resource, given.paging),
        }

    def _list_answer(self, resource: Resource, paging: Paging | None) -> JsonObject:
        body, is_list = self._operation.answer, self._plan.op == "search"
        if body and (found := list_in(body, resource.noun)):
            answer = answers.envelope(body, found.path, "$result", paging, is_list)
            returns = resource.key if found.record.is_scalar else None
            return {"returns": returns, "answer": answer if found.path else None, "shape": self._shape(found)}
        if usual := self._conventions.list_envelope:
            answer = answers.envelope(usual[0], usual[1].path, "$result", paging, is_list)
            return {"answer": {name: part for name, part in answer.items() if name not in ("type", "kind")}}
        if not is_list or (self._operation.method and not (body and body.type == "object")):
            return {}
        cursor = {"next_cursor": "$paging.next_cursor"} if paging and paging.after else {}
        return {"answer": {resource.collection: "$result", "total": "$paging.total", **cursor}}

    def _on_one(self, resource: Resource) -> JsonObject:
        plan, operation = self._plan, self._operation
        scope = _scope(resource, plan.steps)
        carried = (given_to_make if plan.many else written_by)(operation, resource.noun)
        given = [one for one in carried if one.name not in self._placing and not self._is_credential(one, resource)]
        in_query = [one for one in operation.at("query") if one.name not in self._placing]
        if plan.op in ("create", "update"):
            unsaid = {*resource.fields, *resource.unseen} - {fields.field_for(one, resource) for one in given}
            given += [one for one in in_query if first_of([one.wire_name], unsaid)]
        else:
            in_query, given = [*in_query, *given], []
        self._ignored = [one.name for one in in_query if one not in given]
        whole = next(iter(operation.at("whole_body")), None)
        free_form = whole.placeholder if whole and whole.schema.type in ("object", None) else None
        making: JsonObject = {
            "defaults": fields.defaults(given, resource) | scope,
            "new_ids": fields.new_ids(resource) or None,
        }

        if plan.op == "create":
            if plan.many:
                making["each"], free_form = plan.many.placeholder, None if carried else "$each"
            record = free_form or fields.written(given, resource) | scope
            return making | {
                "record": record,
                "reuse_ids": resource.key_given_as is not None,
            }
        tool = address(resource, plan.steps, plan.key) or {}
        if plan.op == "update":
            tool |= self._changes(resource, given, whole, free_form)
            return tool | (making | {"reuse_ids": True} if plan.may_create else {})
        return tool | ({"defaults": making["defaults"]} if plan.may_create else {})

    def _is_credential(self, parameter: Parameter, resource: Resource) -> bool:
        """It is not written, and so is kept out of the trace. An MCP client sends its credentials in a header."""
        is_field = fields.field_for(parameter, resource) in resource.fields
        return bool(self._operation.method) and client_secrets.is_secret(parameter.wire_name) and not is_field

    def _changes(
        self, resource: Resource, given: list[Parameter], whole: Parameter | None, free_form: str | None
    ) -> JsonObject:
        plan = self._plan
        if plan.append_to:
            added = whole or next((one for one in given if first_of([one.wire_name], [plan.append_to])), None)
            element = added.placeholder if added else {one.wire_name: one.placeholder for one in given}
            return {"append": {plan.append_to: element}, "changes": fields.touched(resource)}
        fixed = {*resource.key_fields, *_scope(resource, plan.steps)}
        self._ignored += [one.name for one in given if fields.field_for(one, resource) in fixed]
        changes = _joined(_joined(fields.touched(resource), fields.written(given, resource)), plan.effect)
        tool: JsonObject = {"changes": {name: value for name, value in changes.items() if name not in fixed}}
        if whole and {"op", "path"} <= whole.schema.element.members.keys():
            tool["patch"] = whole.placeholder
        elif free_form and not plan.effect:
            tool["changes"] = free_form
        elif whole:
            self._ignored.append(whole.name)
        if self._operation.method == "PUT" and resource.attributes is None:
            return tool | {"merge": False}
        # A card that is merged into a bank account is neither.
        switching = {fields.field_for(one, resource) for one in given if _has_several_forms(one.schema)}
        return tool | ({"merge": [name for name in changes if name not in switching]} if switching else {})

    def _answer(self, resource: Resource) -> JsonObject:
        body = self._operation.answer
        if self._plan.many and not (body and self._operation.answer_is_promised):
            return self._list_answer(resource, None)
        if body is None:
            return {}
        found = (record_in if resource.is_single else records_in)(body, resource.noun)
        result: Json = ["$result"] if found.is_list else "$result"
        if self._plan.many:
            result = "$result" if found.is_list or not found.record.members else "$result.0"
        answer = answers.envelope(body, found.path, result, None, is_list=False)
        returns = resource.key if found.record.is_scalar and not resource.is_single else None
        return {"returns": returns, "answer": None if answer == "$result" else answer, "shape": self._shape(found)}

    def _shape(self, found: Located) -> JsonObject | None:
        body = self._operation.answer
        if body is None or not self._operation.answer_is_promised:
            return None
        body = answers.narrowed(body, found.path)
        return json_schemas.shape(
            answers.confirming(body) if self._plan.op == "delete" else body, self._conventions.now
        )

    def _definition(self) -> JsonObject:
        operation = self._operation
        if operation.served:
            schema = operation.served["inputSchema"]
            needed = {one.name for one in operation.parameters if one.required or one.name in self._key_arguments()}
            has_defaults = any(
                one.schema.default is not None and one.name not in self._defaults_in_force
                for one in operation.parameters
            )
            runs_as_it_is = (
                schema_limits.can_run(schema)
                and needed <= set(schema.get("required", ()))
                and {one.name for one in operation.parameters} <= schema.get("properties", {}).keys()
                and not (has_defaults and self._plan.op in ("update", "search"))
            )
            return operation.served | ({} if runs_as_it_is else {"accepts": self._input_schema()})
        hints = {"readOnlyHint": self._plan.op in ("get", "search") or operation.method in ("GET", "HEAD", "OPTIONS")}
        return {
            "name": operation.name,
            "description": operation.description[:_MAX_DESCRIPTION] or f"{operation.method} {operation.path}",
            "inputSchema": self._input_schema(),
            "annotations": hints | ({"destructiveHint": True} if operation.method == "DELETE" else {}),
        }

    def _key_arguments(self) -> set[str]:
        plan = self._plan
        if plan.resource is None or plan.op in ("search", "create"):
            return set()
        ids = (address(plan.resource, plan.steps, plan.key) or {}).get("id")
        return {name for part in (ids if isinstance(ids, list) else [ids]) if (name := name_in(part))}

    def _input_schema(self) -> JsonObject:
        """An id in a path is whatever the records have, so that one of another form is not found, and no mistake."""
        plan = self._plan
        ids, lookups = {step.parameter.name: step.resource for step in self._ids()}, self._lookups()
        keys, parameters = self._key_arguments(), []
        for parameter in self._operation.parameters:
            schema = parameter.schema
            if parameter.place == "path" and (resource := ids.get(parameter.name)):
                types = resource.key_schema.types[:1]
                types = tuple(dict.fromkeys(["string", *types])) if parameter.name in lookups else types
                schema = Schema(types, description=schema.description)
            elif parameter.place == "path" and plan.key and parameter.name == plan.key.name and plan.resource:
                schema = replace(plan.resource.key_schema, description=schema.description, takes_null=False)
            if schema.default is not None and parameter.name not in self._defaults_in_force:
                schema = _told_default(schema)
            parameters.append(replace(parameter, schema=schema, required=parameter.required or parameter.name in keys))
        return json_schemas.input_schema(parameters, closed=self._operation.refuses_unknown_members)

    def _http(self) -> JsonObject | None:
        operation = self._operation
        if operation.method is None:
            return None
        whole = [one.placeholder for one in operation.at("whole_body")]
        return {
            "method": operation.method,
            "path": operation.path,
            "query": {one.wire_name: one.placeholder for one in operation.at("query")} or None,
            "body": next(iter(whole), {one.wire_name: one.placeholder for one in operation.at("body")} or None),
            "status": operation.status,
            "plain_text": operation.plain_text,
            "statuses": answers.error_statuses(operation, self._plan.op == "create") or None,
            "errors": answers.error_bodies(operation, self._conventions.now, self._conventions.errors) or None,
        }


def _has_several_forms(schema: Schema) -> bool:
    return sum(option.type == "object" for option in schema.options) > 1


def _joined(first: Template, second: Template) -> Template:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return second
    return first | {name: _joined(first.get(name), part) for name, part in second.items()}


def _told_default(schema: Schema) -> Schema:
    """A default in the schema would be filled in, and a change of one field would then reset the others."""
    told = f"Default: {jsontext.dump(schema.default).decode()[:60]}. " if schema.is_scalar else ""
    return replace(schema, default=None, description=told + schema.description)
