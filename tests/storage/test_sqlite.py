"""What the SQLite engine promises beyond the contract."""

import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import pytest

from sojourn.errors import ConfigError
from sojourn.storage.table import Key, item
from sojourn_local import state_folder
from sojourn_local.sqlite.queue import SqliteQueue
from sojourn_local.sqlite.table import SqliteTable
from tests.support.state import contents

SOON = 4_000_000_000_000


def test_threads_lose_no_count_and_share_no_slot(database):
    table = SqliteTable(database)

    def work(n):
        table.add(Key("count", "count"), 1, SOON)
        return table.claim(item(Key("slot", str(n // 8)), SOON)) is None

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(work, range(400))) == 50
    assert table.get(Key("count", "count"))["total"] == 400


def test_every_kind_of_deletion_is_in_the_stream_until_it_is_handled_and_no_replacement_is(database):
    table, keys = SqliteTable(database), [Key("p", name) for name in "abcd"]
    for _ in range(2):
        table.write_all(put=[item(key, SOON, session="s") for key in keys])
    table.write_all(delete=keys[:1]), table.delete_if(keys[1], "session", "s"), table.delete_if_due(keys[2], SOON)
    assert [table.expire(now) for now in (SOON - 1, SOON, SOON)] == [False, True, False]
    assert [removal.key for removal in table.removals()] == keys
    table.forget_removals(up_to=table.removals()[1].number)
    assert [removal.key for removal in table.removals()] == keys[2:]


@pytest.mark.parametrize("seed", range(3))
def test_nothing_that_was_deleted_or_replaced_is_left_in_any_file(database, tmp_path, seed):
    """Pages split and merge meanwhile, which copies rows about."""
    table, random, kept = SqliteTable(database), Random(seed), {}
    for number in range(4000):
        key = Key(f"p{random.randrange(40)}", str(random.randrange(40)))
        if random.random() < 0.02:
            gone = [other for other in kept if other.pk == key.pk]
            table.write_all(delete=gone)
            kept = {other: mark for other, mark in kept.items() if other not in gone}
        else:
            kept[key] = b"<%06d>" % number
            table.put(item(key, SOON, body=kept[key] * random.choice([2, 10, 40, 40, 90, 700])))
    database.scrub()
    assert set(re.findall(rb"<\d{6}>", b"".join(contents(tmp_path).values()))) == set(kept.values())


def test_a_message_is_given_up_after_its_last_receive_also_across_restarts(database):
    def restarted():
        return SqliteQueue(database, visibility_seconds=900, max_receives=2)

    for body in ("first", "second"):
        restarted().send(body, group="g", once=body)
    assert [record["body"] for _ in range(4) for record in restarted().receive()] == ["first", "first", "second"]


DAMAGE = {
    "a byte short": lambda raw: raw[:-1],
    "a page short": lambda raw: raw[:-4096],
    "empty": lambda raw: b"",
    "no header": lambda raw: bytes(100) + raw[100:],
    "a page of noise": lambda raw: raw[: 4096 * 3] + Random(1).randbytes(4096) + raw[4096 * 4 :],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_stops_the_start_and_is_left_alone(tmp_path, damage):
    with state_folder.opened(tmp_path) as database:
        SqliteTable(database).write_all(put=[item(Key("p", str(n)), SOON, body=bytes(500)) for n in range(100)])
    path = tmp_path / "sojourn.db"
    path.write_bytes(damaged := DAMAGE[damage](path.read_bytes()))
    with pytest.raises(ConfigError, match=r"sojourn\.db is damaged .* left as it is"), state_folder.opened(tmp_path):
        pass
    assert path.read_bytes() == damaged


def killed(folder, writes):
    """The state folder as a kill would leave it, with these writes in the log only."""
    with state_folder.opened(folder / "live") as database:
        database.scrub()
        for n in range(writes):
            SqliteTable(database).put(item(Key("p", str(n)), SOON, body=bytes(500)))
        return shutil.copytree(folder / "live", folder / f"after {writes}")


def count_in(folder):
    with state_folder.opened(folder) as database:
        return len(list(SqliteTable(database).query("p", "", "z")))


@pytest.mark.parametrize("damage", ["a byte short", "a page short", "a page of noise", "noise"])
def test_a_log_that_has_lost_writes_stops_every_start_until_they_are_given_up(tmp_path, damage):
    folder = killed(tmp_path, 9)
    log, spoil = folder / "sojourn.db-wal", DAMAGE.get(damage, lambda raw: Random(1).randbytes(len(raw)))
    log.write_bytes(spoil(log.read_bytes()))
    before = contents(folder)
    for _ in range(2):
        with pytest.raises(ConfigError, match=r"sojourn\.db-wal is damaged.* delete sojourn\.db-shm"):
            count_in(folder)
    assert contents(folder) == before
    (folder / "sojourn.db-shm").unlink()
    assert count_in(folder) < 9


def test_half_a_write_at_the_logs_end_is_no_damage(tmp_path):
    folder = killed(tmp_path, 9)
    with (folder / "sojourn.db-wal").open("ab") as log:
        log.write(Random(1).randbytes(700))
    assert count_in(folder) == 9


@pytest.mark.parametrize("later_writes", [0, 2])
def test_neither_is_the_index_of_an_earlier_log_which_a_power_cut_may_leave(tmp_path, later_writes):
    earlier, later = killed(tmp_path, 9), killed(tmp_path, later_writes)
    shutil.copy(earlier / "sojourn.db-shm", later)
    assert count_in(later) == 9


def test_a_newer_versions_file_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "sojourn.db")) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(ConfigError, match="newer version"), state_folder.opened(tmp_path):
        pass
