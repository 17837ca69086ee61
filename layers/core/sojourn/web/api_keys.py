"""API keys, with which a team makes sandboxes outside the caps on anonymous callers."""

import hmac
import re

from sojourn import jsontext
from sojourn.errors import Unauthorized
from sojourn.secret_refs import Vault
from sojourn.settings import Settings

HOW_TO_SEND = "Send one of the deployment's API keys as `Authorization: Bearer`; its clients read SOJOURN_API_KEY."


def keys_in(secret: str | None) -> list[str]:
    """They are separated by commas. A secret that was typed with one key on each line works too."""
    return re.findall(r"[^\s,]+", secret or "")


class ApiKeys:
    """The secret is read again on each use, through the vault's short cache, so keys change without a deploy.

    Outside this class a key is known only by its digest.
    """

    def __init__(self, settings: Settings, vault: Vault) -> None:
        self._reference = settings.api_keys
        self.are_needed = settings.anonymous == "off"
        self._vault = vault

    def find(self, presented: str) -> str | None:
        """The digest of this key, if it is one of ours."""
        digest = jsontext.digest(presented)
        return digest if presented and self._is_current(digest) else None

    def admit(self, presented: str) -> str | None:
        """The same for a create, which is refused if it needs a key and has none. None is an anonymous caller.

        A wrong key is never taken for none, or a team would learn of its typo from a cap.
        """
        if digest := self.find(presented):
            return digest
        if presented and self._reference:
            raise Unauthorized("The API key is wrong, or has been withdrawn.", HOW_TO_SEND)
        if self.are_needed:
            raise Unauthorized("This deployment makes sandboxes only for callers with an API key.", HOW_TO_SEND)
        return None

    def admit_clone(self, digest: str | None) -> str | None:
        """A clone has its original's key while that is current. Or clones of clones would outlive any withdrawal."""
        if digest and self._is_current(digest):
            return digest
        if self.are_needed:
            raise Unauthorized(
                "This deployment clones only sandboxes that were made with a current API key.",
                "Make a new sandbox with one.",
            )
        return None

    def _is_current(self, digest: str) -> bool:
        keys = keys_in(self._vault.get(self._reference)) if self._reference else []
        return any(hmac.compare_digest(digest, jsontext.digest(key)) for key in keys)
