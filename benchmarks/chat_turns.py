"""The rows about chat: from a message's arrival to its stored reply, with a model that answers at once."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

from benchmarks import inputs
from benchmarks.arena import DELAY, Arena, Contender, Figures, Sample, arena, event, summary
from benchmarks.stand_ins import DistantTools, instant_model, model_choice
from tests.support.model_server import Answer

_CONTENDERS = ("ours_chat", "on_langgraph", "on_strands")
_SLOWER_CASES = {"unseen": "forget", "paused": "pause"}
_THINGS = ("tents", "boots", "maps")
_REPLY = "All three are in stock."

AGENTS = ("langgraph_agent", "strands_agent")


@contextmanager
def _arena_for(**agent: object) -> Iterator[Arena]:
    with tempfile.TemporaryDirectory() as folder, arena(inputs.chat_config(Path(folder), **agent)) as place:
        yield place


def turns() -> Figures:
    """Turn 20 is timed over thirty conversations. Three go on to turn 200, the rest to our slower cases."""
    samples, random = defaultdict(list), Random(1)
    with _arena_for() as place:
        contenders = {name: place.start(name) for name in _CONTENDERS}
        ours = contenders["ours_chat"]
        for conversation, length in enumerate(([20] * 9 + [200]) * 3):
            for number in range(1, length + 1):
                request, reply = _exchange(random, conversation)
                is_measured = number in (1, 20, 200)
                results = {
                    name: c.do("turn", request, reply, delay=DELAY * is_measured) for name, c in contenders.items()
                }
                if is_measured:
                    _checked(ours, results["ours_chat"], reply)
                    assert results["on_langgraph"]["result"] == 2 * number
                    assert results["on_strands"]["result"] >= min(2 * number, 40)
                    for name, sample in results.items():
                        samples[f"{name}_{number}"].append(sample)
            for case, action in _SLOWER_CASES.items() if length == 20 else ():
                ours.do(action)
                request, reply = _exchange(random, conversation)
                samples[f"ours_chat_{case}"].append(_checked(ours, ours.do("turn", request, reply), reply))
    return {name: summary(found) for name, found in samples.items()}


def turn_tools() -> Figures:
    """Turns 2 to 6 of eight conversations. In each, the model asks for three lookups at once, and then answers."""

    def script(results: list[str]) -> Answer:
        if not results:
            return Answer(calls=[("look", {"thing": thing}) for thing in _THINGS])
        return Answer(_REPLY if all(f"found {thing}" in str(results) for thing in _THINGS) else str(results))

    samples, random = defaultdict(list), Random(1)
    with (
        instant_model(script) as model,
        DistantTools() as tools,
        _arena_for(model=model_choice(model), mcp_servers=[{"url": tools.url}]) as place,
    ):
        contenders = {name: place.start(name, MODEL_URL=model, TOOLS_URL=tools.url) for name in ("ours_chat", *AGENTS)}
        for conversation in range(8):
            for number in range(1, 7):
                request, _ = _exchange(random, conversation)
                for name, contender in contenders.items():
                    sample = contender.do("turn", request)
                    assert sample["result"] == _REPLY if name in AGENTS else _checked(contender, sample, _REPLY)
                    samples[name] += [sample] if number > 1 else []
    return {name: summary(found) for name, found in samples.items()}


def cold_worker() -> Figures:
    """Import and first turn, in a new process each time, with a model over HTTP and no added delay."""
    samples, random = defaultdict(list), Random(1)
    with instant_model(lambda _: Answer(_REPLY)) as model, _arena_for(model=model_choice(model)) as place:
        api = place.start("ours_chat")
        for conversation in range(8):
            request, _ = _exchange(random, conversation)
            message_id, record = api.do("accept", request)["result"]
            for name in ("ours_worker", *AGENTS):
                instance = place.start(name, MODEL_URL=model, TOOLS_URL="")
                sample = instance.do(*(("turn", request) if name in AGENTS else ("deliver", record)), delay=0)
                instance.close()
                assert sample["result"] == _REPLY if name in AGENTS else _checked(api, {"result": message_id}, _REPLY)
                # The first round may have had to write bytecode.
                samples[name] += [sample | {"ms": sample["ms"] + sample["import_ms"]}] if conversation else []
    return {name: summary(found) for name, found in samples.items()}


def _exchange(random: Random, conversation: int) -> tuple[Sample, str]:
    body = {"sender_ref": f"person-{conversation}", "text": inputs.prose(random, 20)}
    return event("POST", "/v1/pipes/demo/messages", body), inputs.prose(random, 60)


def _checked(ours: Contender, sample: Sample, reply: str) -> Sample:
    asked = event("GET", f"/v1/pipes/demo/messages/{sample['result']}")
    assert json.loads(ours.do("handle", asked)["result"]["body"])["text"] == reply
    return sample
