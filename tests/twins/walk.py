"""Takes each resource of an OpenAPI document through create, get, list, update and delete, as a client would.

It imports nothing of the importer. It finds resources by one rule (a POST on a path that has `/{id}` below it), makes
its own request bodies, and checks each answer against the document itself.
"""

import itertools
import json
import re
import uuid
from dataclasses import dataclass
from urllib.parse import quote, unquote

import jsonschema_rs
from hypothesis import HealthCheck, Phase, find, settings
from hypothesis import strategies as st

FORMATS = {
    "date-time": "2026-03-04T05:06:07Z",
    "date": "2026-03-04",
    "time": "05:06:07Z",
    "email": "walker@example.org",
    "uri": "https://example.org/walk",
    "url": "https://example.org/walk",
    "uuid": str(uuid.UUID(int=7, version=4)),
}
QUICKLY = settings(database=None, derandomize=True, phases=[Phase.generate], suppress_health_check=list(HealthCheck))


@dataclass
class Step:
    name: str
    operation: str
    fault: str | None


def squashed(name):
    return re.sub("[^a-z0-9]", "", name.lower())


def scalars(value, name="", depth=9):
    """(depth left, name, value) of all that is in a JSON value."""
    if isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else ((name, element) for element in value)
        return [found for inner, member in members for found in scalars(member, inner, depth - 1)]
    return [(depth, name, value)]


def as_json_schema(node, schemas):
    """`schemas` are the names that the document defines. A reference to any other allows all."""
    if isinstance(node, list):
        return [as_json_schema(element, schemas) for element in node]
    if not isinstance(node, dict):
        return node
    if (named := re.fullmatch(r"#/components/schemas/(\w+)", str(node.get("$ref")))) and named[1] not in schemas:
        return {}
    node = {name: as_json_schema(member, schemas) for name, member in node.items()}
    if node.get("nullable") is True and isinstance(node.get("type"), str):
        node["type"] = [node["type"], "null"]
    for bound in ("Minimum", "Maximum"):
        if isinstance(node.get(f"exclusive{bound}"), bool) and node.pop(f"exclusive{bound}") and bound.lower() in node:
            node[f"exclusive{bound}"] = node.pop(bound.lower())
    if isinstance(node.get("required"), list) and isinstance(known := node.get("properties"), dict):
        node["required"] = [name for name in node["required"] if not known.get(name, {}).get("writeOnly")]
    if isinstance(node.get("required"), bool):
        del node["required"]
    if isinstance(node.get("pattern"), str) and (written := re.fullmatch(r"/(\^.*\$)/(i?)", node["pattern"])):
        node["pattern"] = "(?i)" * bool(written[2]) + written[1]
    if node.get("type") == "file":
        del node["type"]
    return node


class Walk:
    """`send(method, path, query=, json=, form=)` gives the status and the text of the answer."""

    def __init__(self, document, send, known_ids=()):
        self.document, self.send, self.known_ids = document, send, known_ids
        self.paths = {path: self.resolved(item) for path, item in document["paths"].items() if path.startswith("/")}
        self.registry = jsonschema_rs.Registry(
            [("urn:api", as_json_schema(document, document.get("components", {}).get("schemas", {})))],
            draft=jsonschema_rs.Draft202012,
        )
        self.numbers = itertools.count(1)
        self.parents = {}
        self.fixed_query, self.last_query = {}, {}
        self.steps = []

    def run(self):
        for path, item in self.paths.items():
            if "post" in item and (one := self.record_path(path)):
                self.walk(path, one)
        return self.steps

    def record_path(self, path):
        stem = re.sub(r"\{[^}]*\}", "{}", path).removesuffix(".json").rstrip("/")
        wanted = (f"{stem}/{{}}", f"{stem}/{{}}/", f"{stem}/{{}}.json")
        found = [other for other in self.paths if re.sub(r"\{[^}]*\}", "{}", other) in wanted]
        return found[0] if found and not stem.endswith("}") else None

    def walk(self, many, one):
        above = self.values_above(many)
        marker, sent, made = self.write("create", "post", many, above)
        asked = self.last_query
        record_id = self.id_in(made, sent, one, above)
        own, item = [*above, record_id], self.paths[one]
        if "get" in item:
            self.read("get", one, own, marker)
        # A list that requires a filter is asked for the new record's value, or skipped if that is not known.
        known = {
            squashed(name): value for _, name, value in [*scalars(made), *scalars(sent or {}), *scalars(asked)] if value
        }
        filters = [
            found["name"] for found in self.parameters(many, "get") if found["in"] == "query" and found.get("required")
        ]
        if "get" in self.paths[many] and all(squashed(name) in known for name in filters):
            self.fixed_query = {name: known[squashed(name)] for name in filters}
            self.read("list", many, above, marker, record_id)
            self.fixed_query = {}
        for method in [method for method in ("put", "patch", "post") if method in item]:
            marker, _, _ = self.write("update", method, one, own, keep=(sent, record_id))
            if "get" in item:
                self.read("get after update", one, own, marker)
        if "delete" in item:
            self.ask("delete", "delete", one, own)
            if "get" in item:
                status, _, _ = self.request("get", one, own)
                self.note("get after delete", "get", one, None if status == 404 else f"status {status}, not 404")

    def values_above(self, path):
        """Parents that are made here. Where the API cannot make one, those that are there from the start."""
        for methods in (("post", "get"), ("get", "post")):
            values = []
            for match in re.finditer(r"\{([^}]*)\}", path):
                key = (methods, re.sub(r"\{[^}]*\}", "{}", path[: match.end()]), *values)
                if key not in self.parents:
                    self.parents[key] = self.parent(path, match, values, methods)
                values.append(self.parents[key])
            if None not in values:
                break
        return values

    def parent(self, path, match, above, methods):
        shapes = {re.sub(r"\{[^}]*\}", "{}", other).removesuffix(".json").rstrip("/"): other for other in self.paths}
        stem = re.sub(r"\{[^}]*\}", "{}", path[: match.start()]).rstrip("/")
        many, one = shapes.get(stem), shapes.get(f"{stem}/{{}}", path[: match.end()])
        usable = [method for method in methods if many and method in self.paths[many] and not stem.endswith("}")]
        for method in usable:
            status, body, sent = self.request(method, many, above, self.body(many, method)[0])
            if status < 300 and (found := self.id_in(body, sent, one, above)) is not None:
                return found
        if "get" in self.paths.get(one, {}):  # The API cannot make or list it, so a tester looks into the data.
            known = self.known_ids(re.findall("[^/{}]+", stem)[-1])
            if (found := next((k for k in known if self.request("get", one, [*above, k])[0] < 300), None)) is not None:
                return found
        elsewhere = [other for other in self.paths if other.count("{") == 1 and other.rstrip("/").endswith(match[0])]
        if not many and one not in self.paths and elsewhere and not path.startswith(elsewhere[0].rstrip("/")):
            return self.parent(elsewhere[0], re.search(r"\{([^}]*)\}", elsewhere[0]), [], methods)
        if usable and methods[0] == "post":
            return None
        declared = [found for found in self.parameters(path, "post") if found["name"] == match[1]]
        return self.value(declared[0].get("schema", declared[0])) if declared else "walk"

    def id_in(self, answer, sent, one, above):
        """Among the values that came back or were sent, one whose name fits the path's, and that GET takes."""
        wanted = squashed(re.findall(r"\{([^}]*)\}", one)[-1])
        found = [
            (squashed(name) != wanted, not wanted.endswith(squashed(name)), squashed(name) != "id", -depth, value)
            for depth, name, value in [*scalars(answer), *scalars(sent or {}, depth=8)]
            if type(value) in (str, int) and value != "" and "/" not in str(value)
            if not name
            or re.search("(id|key|name|slug|code|number|token)$", squashed(name))
            or squashed(name) in wanted
        ]
        ranked = list(dict.fromkeys(value for *_, value in sorted(found, key=lambda rank: (rank[3], *rank[:3]))))
        if "get" in self.paths.get(one, {}):
            return next((value for value in ranked[:8] if self.request("get", one, [*above, value])[0] < 300), None)
        return next(iter(ranked), None)

    def write(self, step, method, path, values, keep=None):
        body, marker = self.body(path, method, keep)
        answer = self.ask(step, method, path, values, body, marker)
        return marker, body, answer

    def read(self, step, path, values, marker, record_id=None):
        answer = self.ask(step, "get", path, values, marker=marker)
        if step == "list" and not self.steps[-1].fault and str(record_id) not in json.dumps(answer):
            has_marker = marker and marker[1] in json.dumps(answer)
            self.steps[-1].fault = None if has_marker else "the new record is not in the list"

    def ask(self, step, method, path, values, body=None, marker=None):
        status, answer, _ = self.request(method, path, values, body)
        self.note(step, method, path, self.fault(method, path, status, answer, marker))
        return answer

    def note(self, step, method, path, fault):
        self.steps.append(Step(step, f"{method.upper()} {path}", fault))

    def fault(self, method, path, status, answer, marker):
        responses = self.paths[path][method].get("responses", {})
        code = next((code for code in (str(status), "2XX", "default") if code in responses), None)
        if status >= 300 or code is None:
            return f"status {status}: {json.dumps(answer)[:200]}"
        pointer = (
            responses[code].get("$ref")
            or f"#/paths/{path.replace('~', '~0').replace('/', '~1')}/{method}/responses/{code}"
        )
        response = self.resolved(responses[code])
        media = next((name for name in response.get("content", {}) if "json" in name or name == "*/*"), None)
        if status == 204 or "schema" not in (holder := response["content"][media] if media else response):
            return None
        pointer += f"/content/{media.replace('/', '~1')}/schema" if media else "/schema"
        schema = {"$ref": "urn:api#" + quote(unquote(pointer[1:]))}
        validator = jsonschema_rs.Draft202012Validator(
            schema, registry=self.registry, validate_formats=True, offline=True
        )
        for error in validator.iter_errors(answer):
            return f"invalid at {'.'.join(map(str, error.instance_path))}: {error.message[-160:]}"
        if marker and squashed(marker[0]) in self.names_in(holder["schema"]) and marker[1] not in json.dumps(answer):
            return f"`{marker[0]}` is not what was written"
        return None

    def request(self, method, path, values, body=None):
        if None in values:
            return 599, "no id was found", body
        rest = iter(values)
        url = re.sub(r"\{[^}]*\}", lambda _: quote(str(next(rest)), safe=""), path.partition("#")[0])
        needed = [found for found in self.parameters(path, method) if found["in"] == "query" and found.get("required")]
        query = {found["name"]: self.value(found.get("schema", found)) for found in needed} | self.fixed_query
        self.last_query = query
        if body is None and method != "get":
            body = self.body(path, method)[0]
        media, _ = self.body_schema(path, method)
        sending = {} if body is None else {"form" if "form" in media else "json": body}
        status, text = self.send(method.upper(), url, query=query, **sending)
        try:
            return status, json.loads(text), body
        except ValueError:
            return status, text, body

    def parameters(self, path, method):
        item = self.paths[path]
        return [
            self.resolved(found) for found in item.get("parameters", []) + item.get(method, {}).get("parameters", [])
        ]

    def body_schema(self, path, method):
        content = self.resolved(self.paths[path][method].get("requestBody", {})).get("content", {})
        for media in sorted(content, key=lambda media: "json" not in media):
            return media, content[media].get("schema", {})
        form = [found for found in self.parameters(path, method) if found["in"] == "formData"]
        if form:
            required = [found["name"] for found in form if found.get("required")]
            return "form", {"properties": {found["name"]: found for found in form}, "required": required}
        return "", next((found["schema"] for found in self.parameters(path, method) if found["in"] == "body"), None)

    def body(self, path, method, keep=None):
        """What is required, and one text of our own in a field that can hold any."""
        _, schema = self.body_schema(path, method)
        if schema is None or method == "get":
            return None, None
        body = self.value(schema)
        if (
            isinstance(body, list)
            and {"op", "path"} <= self.flat(self.flat(schema).get("items", {}))["properties"].keys()
        ):
            text = f"walk{next(self.numbers)}x"
            return [{"op": "replace", "path": "/description", "value": text}], ("description", text)
        sent, record_id = keep or ({}, None)
        ids = {name for _, name, value in scalars(sent or {}) if value == record_id}
        marker = self.mark(body, schema, ids)
        for holder in [body, *(body.values() if isinstance(body, dict) else ())]:
            for name in ids & set(holder if isinstance(holder, dict) else ()):
                holder[name] = record_id
        return body, marker

    def mark(self, body, schema, avoid, depth=2):
        if not isinstance(body, dict):
            return None
        members = {name: self.flat(found) for name, found in self.flat(schema)["properties"].items()}
        free = [
            name
            for name, found in members.items()
            if "string" in str(found.get("type")) and name not in avoid and found.get("maxLength", 99) > 11
            if not found.keys() & {"enum", "const", "pattern", "format"} and not found.get("readOnly")
            if found.get("minLength", 0) < 7 and not re.search("(id|key|token|password|secret)$", squashed(name))
        ]
        free.sort(key=lambda name: not re.search("name|title|description|body|text|note", name.lower()))
        if free:
            body[free[0]] = f"walk{next(self.numbers):02}x"
            return free[0], body[free[0]]
        for name in [name for name, found in members.items() if found["properties"] and not found.get("readOnly")]:
            inner = body.get(name) or self.value(members[name])
            if depth and (marker := self.mark(inner, members[name], avoid, depth - 1)):
                body[name] = inner
                return marker if len(members) < 4 else None  # Deep in a record, its name says too little.
        return None

    def value(self, schema, depth=0):
        schema = self.flat(schema)
        kind = next(
            (
                one
                for one in ([schema.get("type")] if not isinstance(schema.get("type"), list) else schema["type"])
                if one != "null"
            ),
            None,
        )
        if "const" in schema or schema.get("enum"):
            return next((one for one in schema.get("enum") or [schema["const"]] if one is not None), None)
        if kind == "array" or "items" in schema:
            return [
                self.value(schema.get("items", {}), depth + 1) for _ in range(schema.get("minItems") or (depth < 4))
            ]
        if kind == "object" or schema["properties"] or kind is None:
            wanted = [*schema["required"], *list(schema["properties"])[: schema.get("minProperties", 0)]]
            members = {name: schema["properties"].get(name, {"type": "string"}) for name in wanted if depth < 8}
            return {
                name: self.value(one, depth + 1) for name, one in members.items() if not self.flat(one).get("readOnly")
            }
        if kind in ("integer", "number"):
            least = max(schema.get("minimum", 1), schema.get("exclusiveMinimum", 0)) + 1
            return int(min(least + next(self.numbers), schema.get("maximum", 10**9)))
        if kind == "boolean":
            return False
        if schema.get("format") in FORMATS:
            return FORMATS[schema["format"]]
        least, most = schema.get("minLength", 1), schema.get("maxLength", 999)
        text = f"w{next(self.numbers)}".ljust(least, "w")[:most]
        try:
            for candidate in (text, str(schema.get("example")), str(next(self.numbers))):
                if re.search(schema.get("pattern", ""), candidate) and least <= len(candidate) <= most:
                    return candidate
            texts = st.from_regex(
                schema["pattern"], fullmatch=True, alphabet=st.characters(min_codepoint=33, max_codepoint=126)
            )
            return find(texts, lambda one: least <= len(one) <= most, settings=QUICKLY)
        except Exception:  # A pattern that Python cannot read or meet.
            return schema.get("example", text)

    def names_in(self, schema, depth=3):
        """Of the text fields in an answer, not far down."""
        schema = self.flat(schema)
        if "items" in schema:
            return self.names_in(schema["items"], depth - 1) if depth else set()
        members = {name: self.flat(found) for name, found in schema["properties"].items()}
        names = {
            squashed(name)
            for name, found in members.items()
            if "string" in str(found.get("type")) and not found.get("writeOnly")
        }
        if "attributes" in members:
            names |= self.names_in(members["attributes"], 0)
        if len(names) > 3 or "id" in members or not depth:
            return names
        return names.union(*(self.names_in(found, depth - 1) for found in members.values()))

    def flat(self, schema, depth=0):
        """With `allOf` merged, and the first of any alternatives."""
        schema = self.resolved(schema) if isinstance(schema, dict) else {}
        options = [one for one in schema.get("oneOf") or schema.get("anyOf") or () if one.get("type") != "null"]
        merged = {"properties": {}, "required": []}
        parts = [self.flat(part, depth + 1) for part in [*schema.get("allOf", ()), *options[:1]] if depth < 6]
        for part in [
            *parts,
            {name: value for name, value in schema.items() if name not in ("allOf", "oneOf", "anyOf")},
        ]:
            properties = dict(merged["properties"])
            for name, found in part.get("properties", {}).items():
                properties[name] = {"allOf": [properties[name], found]} if name in properties else found
            required = part["required"] if isinstance(part.get("required"), list) else []
            merged |= part | {"properties": properties, "required": merged["required"] + required}
        return merged

    def resolved(self, node):
        while "$ref" in node:
            target = self.document
            for step in unquote(node["$ref"]).split("/")[1:]:
                step = step.replace("~1", "/").replace("~0", "~")
                target = target[int(step)] if isinstance(target, list) else target.get(step, {})
            node = target | {name: value for name, value in node.items() if name != "$ref"}
        return node
