"""The rows about sandboxes. Contenders take turns call by call, so that noise hits them all alike."""

import json
from collections import defaultdict
from itertools import count
from random import Random
from typing import Any
from urllib.parse import urlsplit

from benchmarks import inputs
from benchmarks.arena import DELAY, Contender, Figures, Sample, arena, event, summary

PEERS = ("on_awslabs", "on_official")

_addresses = (f"198.18.{number // 250}.{number % 250}" for number in count())


class Box:
    """One sandbox of one contender, with an agent at an address of its own."""

    def __init__(self, name: str, contender: Contender, data: inputs.Data, delay: float = 0, tools: int = 0) -> None:
        self.name, self.contender, self.address = name, contender, next(_addresses)
        self._keys, self._random, self._calls = list(data["orders"]), Random(1), count()
        body = {"data": data} | ({"tools": inputs.declared_tools(tools)} if tools else {})
        request = event("POST", "/v1/sandboxes", body, address=self.address)
        self.creation = contender.do("handle" if name == "ours" else "create", request, delay=delay)
        self.made = (
            json.loads(self.creation["result"]["body"]) if name == "ours" else {"mcp_url": self.creation["result"]}
        )

    def request(self, is_write: bool) -> Sample:
        arguments: dict[str, Any] = {"collection": "orders", "id": self._random.choice(self._keys)}
        arguments |= {"changes": {"status": f"step {next(self._calls)}"}} if is_write else {}
        tool = "update_record" if is_write else "get_record"
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        return event("POST", urlsplit(self.made["mcp_url"]).path, message, address=self.address)

    def call(self, is_write: bool, delay: float = DELAY, on: Contender | None = None) -> Sample:
        return checked((on or self.contender).do("handle", self.request(is_write), delay=delay))

    def age(self, calls: int, writes: int = 10) -> None:
        at = set(self._random.sample(range(calls), writes))
        for index in range(calls):
            self.call(index in at, delay=0)


def checked(sample: Sample) -> Sample:
    """A fast error is no result."""
    result = json.loads(sample["result"]["body"])["result"]
    assert not result.get("isError"), result
    assert "order_id" in result["content"][0]["text"], result
    return sample


def _summaries(samples: dict[str, list[Sample]]) -> Figures:
    return {name: summary(found) for name, found in samples.items()}


def warm() -> Figures:
    samples = defaultdict(list)
    with arena() as place:
        boxes = [Box(name, place.start(name), inputs.retail()[1]) for name in ("ours", *PEERS)]
        floor = place.start("floor")
        for index in range(420):
            round_ = {box.name: box.call(index % 2 == 1) for box in boxes} | {"floor": floor.do("put", "x" * 600)}
            for name, sample in round_.items() if index >= 20 else ():
                samples[name].append(sample)
    return _summaries(samples)


def unseen() -> Figures:
    """The peers keep nothing between calls, so for them every call is like this."""
    samples = defaultdict(list)
    with arena() as place:
        ours = place.start("ours")
        peers = [Box(name, place.start(name), inputs.retail()[1]) for name in PEERS]
        for peer in peers:
            peer.age(50)
        for _ in range(25):
            box = Box("ours", ours, inputs.retail()[1])
            box.age(50)
            for is_write in (False, True):
                ours.do("forget")
                for each in (box, *peers):
                    samples[each.name].append(each.call(is_write))
    return _summaries(samples)


def unseen_growth() -> Figures:
    samples = defaultdict(list)
    with arena() as place:
        ours = place.start("ours")
        for name, records, calls in [("small", 1500, 50), ("large", 15_000, 499)] * 3:
            box = Box("ours", ours, inputs.orders(records))
            box.age(calls)
            ours.do("forget")
            samples[name].append(box.call(is_write=False))
            reset = event("POST", f"/v1/sandboxes/{box.made['id']}/reset", token=box.made["token"])
            samples[f"{name}_reset"].append(ours.do("handle", reset))
        for tools in (3, 300) * 3:
            box = Box("ours", ours, inputs.orders(1500), tools=tools)
            box.age(50, writes=0)
            ours.do("forget")
            samples[f"{tools}_tools"].append(box.call(is_write=False))
    return _summaries(samples)


def create() -> Figures:
    with arena() as place:
        contenders = {"ours": place.start("ours"), "usual": place.start("on_awslabs")}
        rounds = [{n: Box(n, c, inputs.retail()[1], DELAY).creation for n, c in contenders.items()} for _ in range(25)]
    return {name: summary([round_[name] for round_ in rounds[1:]]) for name in contenders}


def cold() -> Figures:
    """Import and first call, in a new process each time."""
    samples = defaultdict(list)
    with arena() as place:
        boxes = [Box(name, place.start(name), inputs.retail()[1]) for name in ("ours", *PEERS)]
        for index in range(20):
            for box in boxes:
                sample = box.call(index % 2 == 1, delay=0, on=(instance := place.start(box.name)))
                instance.close()
                samples[box.name].append(sample | {"ms": sample["ms"] + sample["import_ms"]})
    return _summaries(samples)


def crowd() -> Figures:
    """So many instances each write to one sandbox at the same moment."""
    samples = defaultdict(list)
    with arena() as place:
        instances = [place.start("ours") for _ in range(32)]
        for round_, callers in enumerate([32] + [32, 4] * 12):
            box = Box("ours", instances[0], inputs.retail()[1])
            for instance in instances[:callers]:
                instance.order("handle", box.request(is_write=True))
            answers = [checked(instance.answer()) for instance in instances[:callers]]
            samples[f"{callers}_callers"] += answers if round_ else []
    return _summaries(samples)


def full_cache() -> Figures:
    """Far more data than the cache holds, the largest sandbox included."""
    with arena() as place:
        ours, samples = place.start("ours"), []
        for data in [inputs.retail()[1]] * 20 + [inputs.orders(20_000)] * 6:
            samples.append(Box("ours", ours, data).call(is_write=True))
    return {"ours": summary(samples)}
