from sojourn.sessions.backoff import Contest


def steps(waited, **origin):
    contest = Contest(**origin)
    return [{None: "try", 0: "query"}.get(contest.lose(waited), "pause") for _ in range(6)]


def test_a_writer_who_is_only_behind_catches_up_without_a_pause():
    assert steps(1, from_memory=True) == ["try", "query", "try", "try", "pause", "try"]


def test_a_writer_in_a_race_tries_once_more_before_giving_way():
    assert steps(0.02, from_memory=False) == ["try", "pause", "try", "try", "pause", "try"]


def test_after_a_slow_first_try_the_winner_is_old_news():
    assert steps(0.1, from_memory=False) == ["pause", "try", "try", "pause", "try", "try"]
