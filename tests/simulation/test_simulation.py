import pytest

from tests.simulation.mutants import MUTANTS
from tests.simulation.network import FAULTS
from tests.simulation.schedule import play
from tests.simulation.scheduler import Violation

REFUSALS = ["not_found", "session_finished", "has_calls", "call_limit", "reset_limit", "data_limit", "rate_limit"]
CHAT = ["message answered", "message stopped", "shared slot", "reminder fired"]


def test_every_promise_holds_whatever_fails_and_whoever_is_first():
    seen = play(range(300))
    faults = [*FAULTS, "partial batch", "stream record dropped", "stream record repeated"]
    assert [what for what in [*faults, *REFUSALS, *CHAT] if not seen[what]] == []


def test_a_seed_always_plays_the_same_schedule():
    assert play(range(20)) == play(reversed(range(20)))


def test_every_mutant_still_fits_the_code():
    for mutant in MUTANTS.values():
        before = mutant.function.__code__
        with mutant.applied():
            assert mutant.function.__code__ != before


@pytest.mark.slow
@pytest.mark.parametrize("guard", MUTANTS)
def test_the_simulation_notices_a_missing_guard(guard):
    with MUTANTS[guard].applied(), pytest.raises(Violation):
        play(range(20_000))
