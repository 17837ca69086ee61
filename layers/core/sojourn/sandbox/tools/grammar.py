"""Schemas for model servers that compile them into a grammar, as llama.cpp does.

One limit that it cannot compile costs all the tools: the request is refused, or the model writes with no grammar at
all. So such a limit is told in the description instead. The tool still enforces it.
"""

import re

from sojourn.jsontext import JsonObject

_MAX_COUNT = 1000  # llama.cpp makes a rule of each repetition, and gives up at 2,000.
_COUNTS = {
    "minLength": "At least {} characters.",
    "maxLength": "At most {} characters.",
    "minItems": "At least {} items.",
    "maxItems": "At most {} items.",
}
# llama.cpp needs both anchors and knows no `\s` or `\d`. A `.` or a `[^...]` would also match the closing quote.
_SIMPLE_PATTERN = re.compile(
    r"""\^
    (
        ( [\w @-] | \\\. | \[ [\w .@+-]+ \] )  # A plain character, or a class of them,
        ( [?*+] | \{ \d\d? (,\d\d?)? \} )?     # perhaps repeated.
    )+
    \$""",
    re.VERBOSE | re.ASCII,
)


def fit_for_grammars(schema: JsonObject) -> JsonObject:
    node = dict(schema)
    told = [words.format(node.pop(limit)) for limit, words in _COUNTS.items() if node.get(limit, 0) > _MAX_COUNT]
    if "pattern" in node and not _SIMPLE_PATTERN.fullmatch(node["pattern"]):
        told.append(f"Must match the regular expression {node.pop('pattern')}")
    if told:
        node["description"] = " ".join([node.get("description", ""), *told]).strip()

    if "properties" in node:
        node["properties"] = {name: fit_for_grammars(member) for name, member in node["properties"].items()}
    for word in ("items", "additionalProperties"):
        if isinstance(node.get(word), dict):
            node[word] = fit_for_grammars(node[word])
    for word in node.keys() & {"anyOf", "oneOf", "prefixItems"}:
        node[word] = [fit_for_grammars(part) for part in node[word]]
    return node
