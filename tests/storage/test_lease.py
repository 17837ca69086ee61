import threading
from types import SimpleNamespace

from sojourn.errors import StorageError
from sojourn.storage import lease


def test_a_lease_is_renewed_through_failures_for_as_long_as_the_work_takes_and_never_after(monkeypatch):
    asked, thrice = [], threading.Event()

    def hide(receipt, seconds):
        asked.append((receipt, seconds, threading.current_thread()))
        if len(asked) < 3:
            raise StorageError
        thrice.set()

    monkeypatch.setattr(lease, "RENEWAL_SECONDS", 0.001)
    with lease.leased(SimpleNamespace(hide=hide), "r"):
        assert thrice.wait(30)
    [(receipt, seconds, thread)] = set(asked)
    assert (receipt, seconds, thread.is_alive()) == ("r", lease.LEASE_SECONDS, False)
