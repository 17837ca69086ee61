"""The `add`, `replace` and `remove` steps of a JSON Patch (RFC 6902), with which some APIs take their changes."""

from sojourn import jsontext
from sojourn.errors import ToolError
from sojourn.jsontext import Json, JsonObject


def patched(record: JsonObject, steps: Json) -> JsonObject:
    """`replace` also sets a member that is missing, since a record leaves out those that have no value yet."""
    holder = {"": jsontext.copy(record)}
    for number, step in enumerate(steps if isinstance(steps, list) else [steps], 1):
        try:
            _apply(holder, step["op"], step["path"], step)
        except (LookupError, TypeError, ValueError, AttributeError):
            raise ToolError(
                f"Step {number} of the patch is not an add, replace or remove at a path that the record has.",
                code="invalid_arguments",
            ) from None
    if not isinstance(result := holder.get(""), dict):
        raise ToolError("The patch leaves no record.", code="invalid_arguments")
    jsontext.check_depth(result, "The patched record")
    return result


def _apply(node: Json, op: str, path: str, step: JsonObject) -> None:
    if op not in ("add", "replace", "remove") or path[:1] not in ("", "/"):
        raise ValueError
    *above, last = [name.replace("~1", "/").replace("~0", "~") for name in path.split("/", jsontext.MAX_DEPTH)]
    for name in above:
        node = node[int(name)] if isinstance(node, list) else node.setdefault(name, {})
    place = (len(node) if last == "-" else int(last)) if isinstance(node, list) else last
    if op == "remove":
        del node[place]
    elif op == "add" and isinstance(node, list):
        node.insert(int(place), jsontext.copy(step["value"]))
    else:
        node[place] = jsontext.copy(step["value"])
