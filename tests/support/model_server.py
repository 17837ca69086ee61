"""A scripted model on loopback that speaks each provider's protocol, and enforces that provider's rules."""

import itertools
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from werkzeug.wrappers import Response

from tests.support.loopback import Loopback
from tests.support.model_protocols import PROTOCOLS


@dataclass
class Answer:
    text: str = ""
    calls: list = field(default_factory=list)
    cut_short: str | None = None
    """The provider's word for why it stopped early."""
    thinking: str | None = None
    """It is signed, and the request that brings the calls' results is refused without it."""
    after_piece: Callable = lambda _piece: None
    """Called while the text is streamed, word by word."""


@dataclass
class Seen:
    """A request, in the same form for every provider."""

    system: str
    said: list
    """(role, text) for user, assistant and tool."""
    tools: dict
    raw: dict
    headers: dict
    url: str
    is_streamed: bool

    @property
    def agent(self):
        return re.match(r"You are ([\w-]+)", self.system)[1]

    @property
    def last(self):
        return self.said[-1][1]


def delegate(agent_id, message="the task"):
    return Answer(calls=[("delegate_to_agent", {"agent_id": agent_id, "message": message})])


def use(tool, **arguments):
    return Answer(calls=[(tool, arguments)])


def failure(status, message="scripted"):
    kind = {400: "ValidationException", 429: "ThrottlingException"}.get(status, "ScriptedException")
    body = json.dumps({"message": message, "error": {"code": status, "message": message}})
    return Response(body, status, {"retry-after-ms": "1", "x-amzn-errortype": kind}, content_type="application/json")


class ModelServer(Loopback):
    def __init__(self):
        super().__init__()
        self.seen = []
        self.script = lambda seen: f"{seen.agent} heard: {seen.last}"
        self._ids = itertools.count()
        self._signed = {}

    def play(self, *answers):
        """These answers in turn, then the usual echo."""
        remaining, usual = list(answers), self.script
        self.script = lambda seen: remaining.pop(0) if remaining else usual(seen)

    def choice(self, provider="openai", **more):
        """`responses` stands for OpenAI's Responses API."""
        provider, url = ("openai", f"{self.url}/responses") if provider == "responses" else (provider, self.url)
        return {"model": {"provider": provider, "model_id": "scripted", "base_url": url, **more}}

    def forget_reasoning(self):
        self._signed.clear()

    def _respond(self, request):
        route = re.split("[/:]", request.path)[-1]
        protocol = PROTOCOLS[route]
        headers = {name.lower(): value for name, value in request.headers}
        is_streamed = bool(request.json.get("stream")) or "stream" in route
        try:
            seen = Seen(*protocol.read(request.json), request.json, headers, request.url, is_streamed)
            self._check_reasoning(protocol, request.json)
        except AssertionError as broken:
            self.broken_rules.append(str(broken))
            return failure(400, str(broken))
        self.seen.append(seen)
        answer = self.script(seen)
        if isinstance(answer, Response):
            return answer
        answer = Answer(answer) if isinstance(answer, str) else answer
        calls = [(f"call_{next(self._ids)}", name, arguments) for name, arguments in answer.calls]
        if answer.thinking and calls:
            self._signed[calls[0][0]] = (protocol, answer.thinking)
        if is_streamed:
            return Response(protocol.stream(answer, calls), content_type=protocol.stream_type)
        return Response(json.dumps(protocol.write(answer, calls)), content_type="application/json")

    def _check_reasoning(self, protocol, body):
        for call_id, reasoning in protocol.open_calls(body).items():
            signer, thinking = self._signed.get(call_id, (None, None))
            assert signer is not protocol or reasoning == protocol.signed(thinking), f"not the reasoning: {reasoning}"
