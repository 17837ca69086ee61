"""Telling, before any work is done, whether a request is for a sandbox that was made with an API key."""

from sojourn.errors import SessionNotFound
from sojourn.sandbox import credentials
from sojourn.sandbox.credentials import KEYED, Access, Right
from sojourn.sandbox.setup import Setup
from sojourn.sessions.log import Sessions


def opens_keyed_sandbox(sessions: Sessions, access: Access) -> bool:
    """Anyone can make up such an id, so the token must be one of the sandbox's own.

    A header never changes, so any view of it will do. One that has to be loaded is remembered, and a tool call then
    takes no more requests than it would have.
    """
    if not access.sandbox_id.endswith(KEYED):
        return False
    try:
        seen = sessions.store.last_seen(access.sandbox_id)
        session = seen.session if seen else sessions.load(access.sandbox_id)
        hashes = Setup.from_stored(session.header.detail).token_hashes
        if not credentials.grants(hashes, access.token, Right.READ):
            credentials.authorize(hashes, access.token, Right.CALL)
    except SessionNotFound:
        return False
    return True
