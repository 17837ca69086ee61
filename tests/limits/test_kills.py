"""`sojourn serve`, killed at random moments under load: nothing acknowledged is lost, and nothing is applied twice."""

import itertools
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest

from tests.support.app import NOTES, pages
from tests.support.server import Server, bearer

KILLS = int(os.environ.get("KILLS", 200))
SETTINGS = {"SOJOURN_MAX_CALLS": "100000", "SOJOURN_SENDER_DAILY_TOKENS": "0", "SOJOURN_PIPE_DAILY_TOKENS": "0"}


class Caller:
    """Does one numbered step after another. A step that got no answer is sent again, under the same key."""

    def __init__(self, name):
        self.name, self.done, self.repeated = name, [], 0

    def work(self, server):
        with suppress(httpx2.TransportError):
            while True:
                self.done.append(self.step(server, len(self.done)))
        self.repeated += 1

    def key(self, number):
        return {"idempotency-key": f"a-key-that-is-long-enough-to-be-secret-{self.name}-{number}"}


class SandboxUser(Caller):
    STEPS = 25
    """For each sandbox: one create, and then calls."""

    def step(self, server, number):
        if number % self.STEPS == 0:
            answer = server.http.post("/v1/sandboxes", json={"data": NOTES}, headers=self.key(number))
        else:
            sandbox = self.done[number - number % self.STEPS]
            answer = server.http.post(
                f"/v1/sandboxes/{sandbox['id']}/tools/create_record",
                json={"collection": "notes", "record": {"step": number}},
                headers=bearer(sandbox["token"]) | self.key(number),
            )
        assert answer.is_success, answer.text
        return answer.json()

    def check(self, server):
        for first in range(0, len(self.done), self.STEPS):
            sandbox, answers = self.done[first], self.done[first + 1 : first + self.STEPS]
            trace = server.owner(sandbox, "GET", "/trace").json()["entries"]
            records = server.owner(sandbox, "GET", "/data/notes").json()["records"][2:]
            assert [entry["result"] for entry in trace] == [answer["result"] for answer in answers] == records
            assert [row["record"]["step"] for row in records] == [first + 1 + n for n in range(len(answers))]


class Chatter(Caller):
    STEPS = 10
    """For each sender. It waits for every other reply, so that kills meet queued messages and open turns."""

    def step(self, server, number):
        body = {"sender_ref": f"{self.name} {number // self.STEPS}", "text": f"step {number}"}
        answer = server.http.post(
            f"/v1/pipes/demo/messages?wait={number % 2 * 25}",
            json=body | {"metadata": {"message_guid": str(number)}},
            headers=bearer(server.token),
        )
        assert answer.is_success, answer.text
        return answer.json()

    def check(self, server):
        def get(path):
            return server.http.get(f"/v1/pipes/demo/{path}", headers=bearer(server.token))

        for first in range(0, len(self.done), self.STEPS):
            told = self.done[first : first + self.STEPS]
            replies = [get(f"messages/{answer['id']}?wait=25").json() for answer in told]
            assert {reply["status"] for reply in replies} == {"answered"}
            assert all(now == then for now, then in zip(replies, told, strict=True) if then["status"] != "queued")
            [session] = {reply["session_id"] for reply in replies}
            trace = pages(lambda after, session=session: _as_json(get(f"sessions/{session}/trace?{after}")), "entries")
            said = ([f"step {first + n}", reply["text"]] for n, reply in enumerate(replies))
            assert [entry["text"] for entry in trace] == list(itertools.chain(*said))


def _as_json(response):
    response.json = response.json()
    return response


@pytest.mark.slow
def test_nothing_acknowledged_is_lost_and_nothing_is_applied_twice(tmp_path):
    draw = random.Random(1)
    callers = [SandboxUser("a"), SandboxUser("b"), Chatter("c"), Chatter("d")]
    with ThreadPoolExecutor(len(callers)) as pool:
        for _ in range(KILLS):
            with Server(tmp_path, environment=SETTINGS) as server:
                before = [len(caller.done) for caller in callers]
                working = [pool.submit(caller.work, server) for caller in callers]
                # Four kills in one turn would fail it, as a message that crashes the worker. So each run gets on a bit.
                while not all(
                    len(caller.done) > done + 1 or work.done()
                    for caller, done, work in zip(callers, before, working, strict=True)
                ):
                    time.sleep(0.005)
                time.sleep(draw.uniform(0, 0.2))
                server.process.send_signal(draw.choice([signal.SIGKILL] * 9 + [signal.SIGTERM]))
                server.process.wait(60)
                for work in working:
                    work.result()

    with Server(tmp_path, environment=SETTINGS) as server:
        for caller in callers:
            caller.done.append(caller.step(server, len(caller.done)))
            caller.check(server)
    assert {caller.repeated for caller in callers} == {KILLS}
    print("steps acknowledged:", {caller.name: len(caller.done) for caller in callers})  # noqa: T201
