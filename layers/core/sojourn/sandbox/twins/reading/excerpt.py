"""The part of a document that a twin needs, so that one of any size can be sent to a server."""

from collections.abc import Sequence

from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.twins.reading import openapi
from sojourn.sandbox.twins.reading.references import References, Unusable, member, steps_of

_NAMING = ("operationId", "tags")
_SHARED = ("components", "definitions", "parameters", "responses")


def excerpt(document: JsonObject, include: Sequence[str] | None) -> JsonObject:
    """It makes the same twin. Of an operation that is left out, the name and the tags remain, for the report."""
    paths: JsonObject = {}
    for listing, item, node in openapi.selected(document, include):
        if listing.method is None or listing.path is None:
            paths[listing.path or ""] = document["paths"].get(listing.path)
            continue
        kept = paths.setdefault(listing.path, {})
        kept[listing.method.lower()] = (
            {name: node[name] for name in _NAMING if name in node} if listing.left_out else node
        )
        if not listing.left_out and "parameters" in item:
            kept["parameters"] = item["parameters"]

    part = {name: value for name, value in document.items() if name not in _SHARED and not name.startswith("x-")}
    part |= {
        "paths": paths,
        "components": {"securitySchemes": member(document.get("components"), "securitySchemes", dict)},
    }
    part.pop("webhooks", None)
    _add_what_is_referred_to(part, document)
    return part


def _add_what_is_referred_to(part: JsonObject, document: JsonObject) -> None:
    references, seen, waiting = References(document), set[str](), [part["paths"]]
    while waiting:
        node: Json = waiting.pop()
        waiting += [one for one in (node.values() if isinstance(node, dict) else node) if isinstance(one, dict | list)]
        if not (reference := member(node, "$ref", str)) or reference in seen or reference == "#":
            continue
        seen.add(reference)
        try:
            references.target(reference)
        except Unusable:  # The server reports it.
            continue
        steps = steps_of(reference)
        *above, last = steps[: 3 if steps[0] == "components" else 2]
        source, target = document, part
        for step in above:
            source, target = source[step], target.setdefault(step, {})
        if isinstance(source, dict) and isinstance(target, dict) and target.get(last) is not source[last]:
            target[last] = source[last]
            waiting.append([source[last]])
