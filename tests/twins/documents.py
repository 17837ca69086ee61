"""Small OpenAPI documents, put together from their parts."""

from sojourn_local.template import ROOT

LIBRARY_FILE = ROOT / "examples" / "library.yaml"
LIBRARY = LIBRARY_FILE.read_text()
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def many(schema):
    return {"type": "array", "items": schema}


def operation(answer=None, body=None, status=200, media="application/json", **query):
    content = {} if answer is None else {"content": {"application/json": {"schema": answer}}}
    described = {
        "parameters": [{"name": name, "in": "query", "schema": schema} for name, schema in query.items()],
        "responses": {str(status): {"description": "", **content}},
    }
    return described | ({} if body is None else {"requestBody": {"content": {media: {"schema": body}}}})


def document(paths, version="3.0.3", **schemas):
    return {"openapi": version, "info": {}, "paths": paths, "components": {"schemas": schemas}}


def things(schema, body=None, version="3.0.3", listing=None, **schemas):
    """The five usual operations on /things."""
    thing, body = ref("Thing"), body or ref("Thing")
    paths = {
        "/things": {"get": listing or operation(many(thing)), "post": operation(thing, body, 201)},
        "/things/{id}": {"get": operation(thing), "patch": operation(thing, body), "delete": operation(status=204)},
    }
    return document(paths, version, Thing=schema, **schemas)
