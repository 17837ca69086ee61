from types import SimpleNamespace

import pytest

from sojourn.agent.config import ModelChoice
from sojourn.agent.models import attempts
from sojourn.agent.models.registry import Models
from sojourn.agent.models.types import Prompt, UserSaid
from sojourn.secret_refs import Vault


class Asker:
    """Asks the scripted model directly, with no chat around it."""

    def __init__(self, server, provider):
        self._server, self._provider, self._models = server, provider, Models(Vault(None))
        self.charged, self.shown = [], []

    def __call__(self, *said, tools=(), streamed=False, on_text=None, timeout=60, **choice):
        agent = SimpleNamespace(model=ModelChoice(**self._server.choice(self._provider, **choice)["model"]))
        prompt = Prompt("You are main.", said or [UserSaid("hi")], tools)
        on_text = on_text or (self._note if streamed else None)
        return self._models.complete(agent, prompt, self.charged.append, timeout=timeout, on_text=on_text)

    def _note(self, text):
        if text and text not in self.shown:
            self.shown.append(text)


@pytest.fixture
def provider():
    return "openai"


@pytest.fixture
def ask(model, provider, monkeypatch):
    monkeypatch.setattr(attempts, "FIRST_PAUSE_SECONDS", 0)
    return Asker(model, provider)
