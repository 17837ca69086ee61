"""Each agent's model, made on first use."""

import threading
import time

from sojourn.agent.config import Agent, ModelChoice
from sojourn.agent.models import files
from sojourn.agent.models.attempts import Attempts, Charge
from sojourn.agent.models.types import Completion, Model, OnText, Prompt
from sojourn.errors import ModelError
from sojourn.secret_refs import Vault

_USUAL_KEYS = {
    "openai": ["env:OPENAI_API_KEY"],
    "anthropic": ["env:ANTHROPIC_API_KEY"],
    "google": ["env:GEMINI_API_KEY", "env:GOOGLE_API_KEY"],
}


class Models:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._made: dict[ModelChoice, tuple[str | None, Model]] = {}
        self._lock = threading.Lock()

    def complete(
        self, agent: Agent, prompt: Prompt, charge: Charge, *, timeout: float, on_text: OnText | None = None
    ) -> Completion:
        """Raises ModelError. A provider that fails is never replaced by another. An unusable answer is charged too.

        With `on_text` the answer is streamed. It is called on this thread, and starts over if an attempt fails.
        """
        stop_at = time.monotonic() + timeout
        if agent.model.provider == "offline":
            from sojourn.agent.models.offline import Offline

            attempts = Attempts(Offline(agent.name), charge, stop_at, on_text, is_free=True)
            return attempts.answer(files.as_text(prompt, keep=()))
        return Attempts(self._model(agent.model), charge, stop_at, on_text).answer(files.as_text(prompt))

    def prepare(self, agent: Agent) -> None:
        """Do now what the first call would have to, such as loading the provider's library. Raises ModelError."""
        if agent.model.provider != "offline":
            self._model(agent.model)

    def _key(self, choice: ModelChoice) -> str | None:
        # The usual variable is for the usual server: it never goes to a `base_url`.
        usual = [] if choice.base_url else _USUAL_KEYS.get(choice.provider or "", [])
        references = [choice.api_key] if choice.api_key else usual
        key = next(filter(None, map(self._vault.get, references)), None)
        if references and key is None:
            raise ModelError(f"The model's key is not set ({references[0]}).")
        return key

    def _model(self, choice: ModelChoice) -> Model:
        key = self._key(choice)
        with self._lock:
            made = self._made.get(choice)
            if made is None or made[0] != key:  # A key that was rotated needs a new client.
                from sojourn.agent.models.adapter import Adapter  # It takes a second, which only a real model is worth.

                made = self._made[choice] = (key, Adapter(choice, key))
            return made[1]
