"""The costliest requests that the gateway lets through, on an instance with Lambda's memory and time."""

import base64
import gzip
import io
import json
from random import Random

import pytest

from sojourn.web.http import MAX_UNPACKED_BYTES
from tests.support.app import TEMPLATE, refusal

pytestmark = pytest.mark.slow

GZIP = "application/gzip"
ROOM = MAX_UNPACKED_BYTES - 100

_WITH_TOOLS = '{"data":{"a":[{"id":1}]},"tools":['


def repeated(piece, opening="", closing="", size=ROOM):
    return (opening + piece * (size // len(piece)) + closing).encode()


def distinct(pattern, opening="", closing=""):
    return (opening + "".join(pattern % n for n in range(ROOM // len(pattern % 9_999_999))) + closing).encode()


BODIES = {
    "arrays, nested": lambda: repeated("["),
    "objects, nested": lambda: repeated('{"a":'),
    "empty records": lambda: repeated("{},", '{"data":{"a":[', "{}]}}"),
    "nearly as many values as allowed": lambda: repeated("[[[]]],", '{"data":{"a":[{"a":[', "0]}]}}", 3_800_000),
    "one text": lambda: repeated("a", '{"data":{"a":[{"a":"\N{PILE OF POO}', '"}]}}'),
    "one number": lambda: repeated("9", '{"seed":', "}"),
    "unknown members": lambda: distinct('"%d":0,', "{", '"":0}'),
    "collections": lambda: distinct('"a%d":[],', '{"data":{', '"a":[]}}'),
    "faults": lambda: repeated("0,", '{"faults":[', "0]}", 4_000_000),
    "tools": lambda: repeated("0,", _WITH_TOOLS, "0]}", 4_000_000),
    "a tool's members": lambda: distinct('"%d":0,', _WITH_TOOLS + "{", '"":0}]}'),
    "keys": lambda: distinct('"%d":0,', '{"keys":{', '"":0}}'),
}
FILES = {
    "columns.csv": lambda: distinct("c%d,", closing="c\n1"),
    "blank-columns.csv": lambda: repeated(",", "a", "\n1"),
    "cells.csv": lambda: repeated("1,", "a,b\n"),
    "rows.csv": lambda: repeated("1\n", "a\n", size=4_000_000),
    "quote.csv": lambda: repeated('""', 'a\n"'),
    "rows.jsonl": lambda: repeated("{}\n", size=6_000_000),
    "nested.jsonl": lambda: repeated("["),
    "records.json": lambda: repeated("{},", "[", "{}]", 3_000_000),
}


def test_the_worst_bodies_and_files_are_refused_within_the_functions_memory_and_time(real_app, fleet, subtests):
    instance = fleet("SandboxApi")
    bomb = gzip.compress(bytes(2**24)) * 250  # Four gigabytes.
    requests = {"a bomb": lambda: real_app.create(bomb, content_type=GZIP)}
    requests["a file that is a bomb"] = lambda: real_app.create(data={"file": (io.BytesIO(bomb), "a.csv.gz")})
    for name, make in BODIES.items():
        requests[name] = lambda make=make: real_app.create(gzip.compress(make(), 1), content_type=GZIP)
    for name, make in FILES.items():
        requests[name] = lambda name=name, make=make: real_app.upload({f"{name}.gz": gzip.compress(make(), 1)})

    for name, send in requests.items():
        with subtests.test(name):
            assert refusal(send())[0] in (400, 409, 413)
    assert real_app.session_items() == []
    assert instance.peak_mib < TEMPLATE.functions()["SandboxApi"]["MemorySize"]


@pytest.mark.parametrize("piece", ["@", "@a.", "`", "` ``", "://", "a@", "www."])
def test_no_text_makes_routing_hang(real_app, fleet, piece):
    fleet("ChatApi")
    for length in (39_000, 5_000_000):
        body = {"sender_ref": "ann", "text": piece * (length // len(piece))}
        assert real_app.chat("POST", "/messages", body).status_code in (202, 413)


def test_an_instance_stops_growing_however_many_sandboxes_it_serves(real_app, fleet):
    instance, peaks = fleet("SandboxApi"), []
    body = json.dumps({"data": {"notes": [{"id": n, "text": "x" * 150} for n in range(100)]}})
    for number in range(3000):
        address = f"10.0.{number // 256}.{number % 256}"
        made = real_app.create(body, address=address).json
        path = f"/v1/sandboxes/{made['id']}/tools/get_record"
        arguments = {"collection": "notes", "id": 1}
        assert real_app.request("POST", path, arguments, token=made["token"], address=address).json["ok"]
        peaks.append(instance.peak_mib)
    assert peaks[-1] - peaks[1000] < 15  # The JSON alone of the last 2,000 is over 30 MiB.


def test_a_worker_stops_growing_however_many_turns_show_the_model_a_photo(real_app, fleet, model):
    real_app.install({"main": model.choice()})
    worker, peaks = fleet("AgentWorker"), []
    photo = base64.b64encode(b"\xff\xd8\xff" + Random(1).randbytes(3_900_000)).decode()
    real_app.say("look", attachments=[{"name": "a.jpg", "media_type": "image/jpeg", "data": photo}])
    for _ in range(80):
        assert real_app.say("and?")["status"] == "answered"
        assert photo in json.dumps(model.seen.pop().raw)
        peaks.append(worker.peak_mib)
    assert peaks[-1] - peaks[10] < 15  # The turns in between held 270 MB of photo.
