"""The truth about every session, kept by watching the table's writes, and the rules that each write must keep.

It shares no logic with the service: deadlines and data are worked out again here, in the plainest way.
"""

import json
import zlib
from collections import defaultdict
from random import Random

from sojourn.clock import SECOND
from tests.simulation.config.scenarios.notes.scenario import AWKWARD, generate
from tests.simulation.scheduler import require

IDLE, MAX_AGE, RETENTION = 20 * SECOND, 400 * SECOND, 120 * SECOND
MAX_CALLS, MAX_RESETS, MAX_RECORDS = 7, 2, 4


def opened(item):
    return json.loads(zlib.decompress(item["body"]["B"]))


class Log:
    def __init__(self, header):
        self.header = header
        self.entries = []
        self.has_stray_end = False

    def of_kind(self, kind):
        return [entry for entry in self.entries if entry["kind"] == kind]

    @property
    def has_end(self):
        return bool(self.of_kind("end")) or self.has_stray_end

    @property
    def is_deleted(self):
        return bool(self.of_kind("delete"))

    def append(self, entry):
        last = self.entries[-1] if self.entries else {"kind": None, "at": self.header["created_at"]}
        require(last["kind"] != "delete", "deleted never comes back", entry)
        require(last["kind"] != "end" or entry["kind"] == "delete", "finished never turns active", entry)
        require(entry["seq"] == len(self.entries) + 1, "entries are numbered without gaps", entry)
        require(entry["at"] >= last["at"], "entry times never decrease", entry)
        self.entries.append(entry)


class ChatLog(Log):
    @property
    def finishes_at(self):
        hard = self.header["created_at"] + self.header["policy"]["max_age"]
        return min(hard, self.entries[-1]["idle_expires_at"]) if self.entries else 0

    @property
    def texts(self):
        return [entry["detail"]["text"] for entry in self.of_kind("message")]


class SandboxLog(Log):
    def __init__(self, header, invented):
        super().__init__(header)
        self.states = [{note["id"]: note for note in generate(Random(str(header["detail"]["seed"])))["notes"]}]
        """The data after each entry."""
        self._invented = invented
        self._writes = 0

    @property
    def finishes_at(self):
        hard, calls = self.header["created_at"] + MAX_AGE, self.of_kind("call")
        return min(hard, calls[-1]["at"] + IDLE) if calls else hard

    def calls_marked(self, mark):
        return [entry for entry in self.of_kind("call") if entry["detail"]["arguments"]["mark"] == mark]

    def append(self, entry):
        finishes_at, kind, data = self.finishes_at, entry["kind"], self.states[-1]
        super().append(entry)
        if kind == "end":
            require(entry["at"] == finishes_at, "the finish time is the deadline", entry)
        elif kind == "delete":
            require(not self.of_kind("call"), "a delete and a first call cannot both win", entry)
        else:
            require(entry["at"] < finishes_at, "finished never turns active", entry)
        if kind == "reset":
            data, self._writes = self.states[0], 0
        elif kind == "call":
            data = self._after_call(entry["detail"], data)
        self.states.append(data)
        usage = [
            len(self.of_kind("call")) - MAX_CALLS,
            len(self.of_kind("reset")) - MAX_RESETS,
            len(data) - MAX_RECORDS,
        ]
        require(max(usage) <= 0, "no cap is exceeded", entry)

    def _after_call(self, detail, data):
        mark, result, expected = detail["arguments"]["mark"], detail.get("result"), dict(data)
        require(len(self.calls_marked(mark)) == 1, "a call is in the trace exactly once", mark)
        match detail["tool"]:
            case "add" if len(data) < MAX_RECORDS:
                require(result, "nobody is refused below a cap", detail)
                made_up = {"id": result["id"], "at": result["at"]}
                first = self._invented.setdefault((self.header["detail"]["seed"], self._writes), made_up)
                require(made_up == first, "the same writes give the same data", made_up, first)
                expected[result["id"]] = {**made_up, "mark": mark, "odd": AWKWARD}
            case "append":
                expected["a"] = {**data["a"], "mark": f"{data['a']['mark']} {mark}"}
            case "drop":
                expected.pop("b", None)
            case "look":
                require({note["id"]: note for note in result} == data, "a call sees its own data, whole", detail)
        changed = data | {change["id"]: change["after"] for change in detail["changes"]}
        changed = {name: note for name, note in changed.items() if note}
        require(changed == expected, "the data equals the trace's changes", detail, expected)
        self._writes += expected != data
        return expected


class Ledger:
    def __init__(self, scheduler):
        self._scheduler = scheduler
        self.logs = {}
        self.messages = {}
        self.stray_ends = set()
        self.reminders = {}
        """When each is due, by its text."""
        self.fired = defaultdict(set)
        self.has_forgotten = False
        self._kept = {}
        self._slot_after_stop = {}
        self._stopped = set()
        self._invented = {}
        self._early = {}
        self._removed = set()

    @property
    def forgotten(self):
        """`/forget` has erased these messages, so that delivering one again finds nothing."""
        return [message for message in self.messages.values() if message["status"] == "forgotten"]

    def is_gone(self, session_id):
        log = self.logs[session_id]
        return log.is_deleted or self._scheduler.now >= log.finishes_at + RETENTION

    def watch(self, key, old, new):
        kind, _, session_id = key[0].partition("#")
        if kind == "chat" and key[1].startswith("message#") and new:
            self._note(opened(new))
        if kind == "chat" and key[1].startswith("stop#") and new:
            self._stopped.add(key[1].removeprefix("stop#"))
        if kind == "sender" and not key[1].startswith("session#"):
            self._kept[key] = str(opened(new)) if new else ""
            if new and key[1].startswith("schedule#"):
                self.reminders.setdefault(opened(new)["prompt"], opened(new)["next_at"])
        if kind != "session" or key[1] == "timer":
            return
        if new is None:
            if old and session_id in self.logs:
                require(self.is_gone(session_id), "nothing is deleted early", key)
                self._removed.add(session_id)
        elif key[1] == "head" and old is None:
            self._begin(session_id, new)
        elif key[1].startswith("entry#"):
            last = opened(new)
            for entry in [*last.pop("preceded_by", []), last]:
                self._enter(key, session_id, entry)

    def _note(self, message):
        earlier, self.messages[message["id"]] = self.messages.get(message["id"]), message
        if message["schedule"] and message["status"] == "queued":
            require(self._scheduler.now >= self.reminders[message["text"]], "a reminder is never early", message)
            self.fired[message["text"]].add((message["id"], message["arrived_at"]))
        self.has_forgotten |= message["command"] == "forget"
        if (message["command"], message["status"]) == ("forget", "answered") and earlier["status"] == "queued":
            kept = [text for text in self._kept.values() if f"<{earlier['sender']}:" in text]
            require(not kept, "what is said to be forgotten is gone", kept)
            chats = {session_id: log for session_id, log in self.logs.items() if isinstance(log, ChatLog)}
            theirs = [session_id for session_id, log in chats.items() if f"<{earlier['sender']}:" in str(log.texts)]
            require(all(map(self.is_gone, theirs)), "what is said to be forgotten is gone", theirs)

    def _begin(self, session_id, item):
        require(session_id not in self.logs, "deleted never comes back", session_id)
        header = opened(item)
        log = SandboxLog(header, self._invented) if header["kind"] == "sandbox" else ChatLog(header)
        self.logs[session_id] = log
        if session_id in self._early:
            log.append(self._early.pop(session_id))

    def _enter(self, key, session_id, entry):
        log = self.logs.get(session_id)
        if log is None:  # The batch that creates a session may write its first entry before its header.
            self._early[session_id] = entry
        elif session_id in self._removed and entry["kind"] == "end":
            # Decided in the retention's last moments, and overtaken by cleanup. Nobody can read it, and TTL takes it.
            self.stray_ends.add(key)
            log.has_stray_end = True
        elif not (log.is_deleted and entry["kind"] == "delete") and entry not in log.entries:
            log.append(entry)  # Unless it is a slot being emptied, or a batch being repeated.
            if entry["kind"] in ("model_call", "tool_started") and (of := entry["totals"]["message"]) in self._stopped:
                # A model's answer and the start of the calls that it asks for are one write, after one look.
                first = self._slot_after_stop.setdefault(of, key)
                require(key == first, "after a stop, only the call under way goes on", entry)
