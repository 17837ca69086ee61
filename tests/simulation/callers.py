"""People and agents who use the service at random, and hold each answer against the ledger."""

import json
import re
from collections import Counter, defaultdict
from functools import partial
from itertools import count
from typing import NamedTuple

from sojourn.clock import HOUR, MINUTE, SECOND, rfc3339
from tests.simulation.ledger import MAX_CALLS, MAX_RESETS, RETENTION
from tests.simulation.scheduler import require
from tests.support.app import TOKEN

CALLS_PER_MINUTE, BATCH, SANDBOXES_PER_HOUR = 10, 2, 2

_RATES = {
    "call": (MINUTE, CALLS_PER_MINUTE, BATCH),
    "request": (MINUTE, CALLS_PER_MINUTE, BATCH),
    "sandbox": (HOUR, SANDBOXES_PER_HOUR, 1),
}


class Answer(NamedTuple):
    code: str
    """`ok`, a refusal's code, or `unknown` if the request may or may not have been applied."""
    body: dict
    asked_at: int


class Callers:
    def __init__(self, scheduler, random, cloud, ledger):
        self._scheduler, self._random, self._cloud, self._ledger = scheduler, random, cloud, ledger
        self._marks = count()
        self._sandboxes = []
        self._repeatable = defaultdict(list)
        self._run_tokens = {}
        self._accepted = {}
        self._sent = defaultdict(list)
        self._admitted = Counter()
        self.seen = Counter()

    def use_sandboxes(self, address, steps):
        for _ in range(steps):
            if not self._sandboxes:
                self._make(address, "/v1/sandboxes", {"scenario": "notes", "seed": next(self._marks)})
                continue
            made = self._random.choice(self._sandboxes)
            log = self._ledger.logs[made["id"]]
            self._pause(log)
            is_new = not log.of_kind("call")
            odds = {self._call: 5 if is_new else 14, self._reset: 3, self._delete: 3 if is_new else 0.5}
            odds |= {self._repeat: 2, self._clone: 0.7, self._status: 2, self._trace: 1, self._data: 1}
            [act] = self._random.choices(list(odds), odds.values())
            act(address, made, log)
            if self._ledger.is_gone(made["id"]) and self._random.random() < 0.4:
                return

    def chat(self, sender, steps):
        for _ in range(steps):
            self._scheduler.sleep(self._random.choice([0, 30, SECOND, 19 * SECOND, 21 * SECOND, 150 * SECOND]))
            mark = f"<{sender}:{next(self._marks)}>"
            texts = [f"note {mark}", f"@writer note {mark}", f"draft letters {mark}", "/new", "/forget"]
            texts += [f"remember that {mark}", f"remind me in 1 minute to {mark}", "/stop", "/status"]
            [text] = self._random.choices(texts, [3, 4, 2, 1, 1.5, 1.5, 2.5, 2, 0.5])
            body = {"sender_ref": sender, "text": text, "metadata": {"message_guid": mark}}
            for _ in range(self._random.choice([1, 1, 2])):  # Channels deliver again.
                answer = self._ask("ChatApi", "POST", "/v1/pipes/demo/messages", body, TOKEN)
                is_forgotten = answer.code == "not_found" and self._ledger.forgotten
                require(answer.code in ("ok", "unknown") or is_forgotten, "a message is accepted", answer)
                if answer.code == "ok":
                    self._accepted[answer.body["id"]] = sender, text

    def check_chat(self):
        """Once the queue is empty."""
        dead = {json.loads(body)["id"] for body in self._cloud.queue.dead_letters}
        for mark in self._ledger.reminders:
            fired = self._ledger.fired[mark]
            self.seen["reminder fired"] += len(fired)
            is_excused = self._cloud.network.fault_rate or self._ledger.has_forgotten
            require(len(fired) == 1 or (not fired and is_excused), "a reminder fires once", mark, fired)
        for message_id, (sender, text) in self._accepted.items():
            message = self._ledger.messages[message_id]
            self.seen[f"message {message['status']}"] += 1
            require(message["status"] != "queued" or message_id in dead, "every message is settled", message)
            if message["status"] == "answered" and not message["command"]:
                log = self._ledger.logs[message["session_id"]]
                require(log.texts.count(text) == 1, "a message is in the trace exactly once", text, log.texts)
                self.seen["shared slot"] += any(not entry["id"] for entry in log.entries)
                said = json.dumps([message["text"], message["answer"], log.entries])
                require(set(re.findall(r"<(\w+):", said)) == {sender}, "no session sees another's data", said)

    def _pause(self, log):
        """Mostly not at all. Otherwise until just about a deadline, where the races are."""
        chance, now = self._random.random(), self._scheduler.now
        if chance < 0.14:
            target = log.finishes_at + (0 if chance < 0.11 else self._random.choice([1, 2, 3]) * RETENTION)
            self._scheduler.sleep(target - now - self._random.choice([-SECOND, 0, 5, 20, SECOND, 3 * SECOND]))
        else:
            self._scheduler.sleep(int(chance * 20))

    def _make(self, address, path, body, token=None):
        self._sent[address, "sandbox"].append(self._scheduler.now)
        answer = self._ask("SandboxApi", "POST", path, body, token, address)
        if answer.code == "ok":
            self._sandboxes.append(answer.body)
            self._admit(address, "sandbox", answer)
        return answer

    def _clone(self, address, made, log):
        answer = self._make(address, f"/v1/sandboxes/{made['id']}/clone", {}, made["token"])
        self._judge(answer, made, log)
        require(answer.code != "ok" or answer.body["seed"] == made["seed"], "a clone has the same data", answer)

    def _call(self, address, made, log):
        [tool] = self._random.choices(["add", "append", "drop", "look"], [4, 3, 1, 2])
        mark = f"m{next(self._marks)}"
        run, token = self._random.choice(
            [(None, made["token"]), self._run_tokens.get(made["id"], (None, made["token"]))]
        )

        def send(key):
            answer = self._on(address, made | {"token": token}, log, "POST", f"/tools/{tool}", {"mark": mark}, key)
            traced = log.calls_marked(mark)
            if answer.code in ("ok", "data_limit"):
                require(len(traced) == 1, "a call is in the trace exactly once", mark)
                require(answer.body.get("result") == traced[0]["detail"].get("result"), "the trace has the answer")
            elif answer.code == "run_finished":
                require(len(log.of_kind("reset")) >= run, "run_finished has a reason", answer)
            elif not key and answer.code != "unknown":
                require(not traced, "a refused call changes nothing", answer)

        self._write(made, send, mark)

    def _reset(self, address, made, log):
        label = f"m{next(self._marks)}"

        def send(key):
            answer = self._on(address, made, log, "POST", "/reset", {"label": label}, key)
            runs = [run for run, entry in enumerate(log.of_kind("reset"), 2) if entry["detail"]["label"] == label]
            require(runs == [answer.body["run"]] if answer.code == "ok" else len(runs) <= 1, "a reset counts once")
            if answer.code == "ok":
                self._run_tokens[made["id"]] = runs[0], answer.body["run_mcp_url"].rpartition("/")[2]

        self._write(made, send, label)

    def _write(self, made, send, key):
        """Half of all writes carry an Idempotency-Key, and anyone may then repeat them at any time."""
        if self._random.random() < 0.5:
            self._repeatable[made["id"]].append(partial(send, key))
            send(key)
        else:
            send(None)

    def _repeat(self, _address, made, _log):
        for send in self._repeatable[made["id"]][-2:]:
            send()

    def _delete(self, address, made, log):
        answer = self._on(address, made, log, "DELETE", "")
        require(answer.code != "ok" or log.is_deleted, "a delete and a first call cannot both win", answer)

    def _status(self, address, made, log):
        calls_before, had_ended = len(log.of_kind("call")), bool(log.of_kind("end"))
        code, status, _ = self._on(address, made, log, "GET", "")
        if code == "ok":
            require(calls_before <= status["calls"] <= len(log.of_kind("call")), "a read is not behind", status)
            if status["state"] == "finished":
                require(log.has_end, "the end is written before it is reported", status)
                require(status["finished_at"] == rfc3339(log.finishes_at), "the finish time is the deadline", status)
            else:
                require(not had_ended, "finished never turns active", status)

    def _trace(self, address, made, log):
        before = len(log.entries)
        code, trace, _ = self._on(address, made, log, "GET", "/trace")
        if code == "ok":
            shown = [(entry["kind"], entry["arguments"]) for entry in trace["entries"]]
            written = [(entry["kind"], entry["detail"].get("arguments")) for entry in log.entries]
            require(shown == written[: max(before, len(shown))], "a read is not behind", shown, written)

    def _data(self, address, made, log):
        before = len(log.entries)
        code, page, _ = self._on(address, made, log, "GET", "/data/notes")
        if code == "ok":
            data = {row["id"]: row["record"] for row in page["records"]}
            require(data in log.states[before:], "the data equals the trace's changes", data)

    def _on(self, address, made, log, method, path, body=None, key=None):
        was_gone = self._ledger.is_gone(made["id"])
        answer = self._ask("SandboxApi", method, f"/v1/sandboxes/{made['id']}{path}", body, made["token"], address, key)
        require(
            not was_gone or answer.code in ("not_found", "rate_limit", "busy", "unknown"),
            "deleted never comes back",
            answer,
        )
        self._judge(answer, made, log)
        return answer

    def _judge(self, answer, made, log):
        """A refusal needs its reason in the log."""
        reasons = {
            "not_found": lambda: self._ledger.is_gone(made["id"]),
            "session_finished": lambda: log.has_end,
            "has_calls": lambda: log.of_kind("call"),
            "call_limit": lambda: len(log.of_kind("call")) == MAX_CALLS,
            "reset_limit": lambda: len(log.of_kind("reset")) == MAX_RESETS,
        }
        if answer.code not in ("ok", "unknown", "busy", "rate_limit", "data_limit", "too_large", "run_finished"):
            require(reasons.get(answer.code, bool)(), f"{answer.code} has a reason", answer, log.entries)

    def _ask(self, function, method, path, body, token, address="192.0.2.99", key=None):
        asked_at, kind = self._scheduler.now, "call" if "/tools/" in path else "request"
        self._sent[address, kind].append(asked_at)
        event = {
            "rawPath": path,
            "headers": {"authorization": f"Bearer {token}", "idempotency-key": key},
            "body": body and json.dumps(body),
            "requestContext": {"requestId": "", "domainName": "", "http": {"method": method, "sourceIp": address}},
        }
        result = self._cloud.invoke(function, event) or {"statusCode": 500, "body": ""}
        status, content = result["statusCode"], json.loads(result["body"] or "{}")
        answer = Answer("ok" if status < 300 else "unknown" if status == 500 else content["code"], content, asked_at)
        self.seen[answer.code] += 1
        if answer.code == "rate_limit":
            kind = "sandbox" if "new sandboxes" in content["detail"] else kind
            window, limit, _ = _RATES[kind]
            # A request that stalls is counted in the window in which it gets to the counter.
            since = asked_at // window * window - (30 * SECOND if kind == "sandbox" else 0)
            sent = sum(at >= since for at in self._sent[address, kind])
            require(sent > limit, "no address is refused below its limit", answer, sent)
        elif function == "SandboxApi" and answer.code == "ok":
            self._admit(address, kind, answer)
        return answer

    def _admit(self, address, kind, answer):
        """Each instance may be holding back less than a batch, and a failed write to a counter may lose one."""
        (window, limit, batch), seen = _RATES[kind], self._cloud.network.seen
        if answer.asked_at // window == self._scheduler.now // window:
            self._admitted[address, kind, answer.asked_at // window] += 1
            allowed = limit + seen["cold start of SandboxApi"] * (batch - 1) + seen["failure logged"] * batch
            require(self._admitted[address, kind, answer.asked_at // window] <= allowed, "no cap is exceeded", answer)
