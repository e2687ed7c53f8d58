"""Stores as releases wrote them, from espeak-ng speech. Never regenerate one: they stand for real ones."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest
from fixtures.daemon import hiss, verdicts
from fixtures.rig import Rig
from fixtures.stores import contents, outcome
from fixtures.voices import save, speak

from edgevoice.adapters.store import Store, schema
from edgevoice.errors import StoreError
from edgevoice.events import AttemptPrint, GuardState
from edgevoice.settings import Access

DATA = Path(__file__).parent / "data"
ZOE, PHRASE = "Zo\u00eb", "open the garden gate"


def copy_of(number, tmp_path):
    return Store.open(shutil.copytree(DATA / f"store-format-{number}", tmp_path / str(number)))


def query(store, statement):
    with closing(sqlite3.connect(store.file)) as connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def first(tmp_path):
    return copy_of(1, tmp_path)


@pytest.mark.parametrize("migrated", [False, True])
def test_a_store_of_format_1_opens_whole(first, cli, tmp_path, migrated):
    takes = first.stored_takes(ZOE)
    if migrated:
        first.save_all([])
    first.check()
    assert query(first, "PRAGMA user_version") == [(1 + migrated,)]
    assert [(user.name, user.takes, user.digits) for user in first.users()] == [(ZOE, 3, True)]
    assert [len(takes) for takes in first.enrollment(ZOE).digits] == [2] * 10
    assert first.stored_takes(ZOE) == takes
    assert first.memory.guard_state() == GuardState(5, 30.0, 1.8e9)
    assert first.memory.prints() == [AttemptPrint(7, ZOE, "passed", b"print")]
    assert first.memory.history() == [outcome(ZOE), outcome(None)]
    heard = save(tmp_path / "a.wav", speak(PHRASE, take=3))
    assert cli("verify", heard, "--json", "--store", first.directory).rows[0]["user"] == ZOE


def test_a_migrated_store_has_the_tables_of_a_new_one(first, tmp_path):
    first.save_all([])
    tables = "SELECT name, sql FROM sqlite_schema ORDER BY name"
    assert query(first, tables) == query(Store.open(tmp_path / "new", create=True), tables)


def test_commands_that_only_read_leave_format_1_untouched(first, cli, tmp_path):
    before, heard = contents(first.directory), save(tmp_path / "a.wav", speak(PHRASE, take=3))
    for args in (["users"], ["history"], ["verify", heard], ["identify", heard], ["export", tmp_path / "b"]):
        assert cli(*args, "--store", first.directory).status == 0
    first.check_writable()
    assert contents(first.directory) == before


def test_a_lock_that_has_only_started_leaves_a_store_that_the_old_release_opens(first, piped_lock):
    assert piped_lock(first.directory).finish() == 0
    assert query(first, "PRAGMA user_version") == [(1,)]


def test_a_read_only_store_of_format_1_still_opens_the_door_unsigned(first, small_disk, piped_lock):
    directory = shutil.copytree(first.directory, small_disk / "store")
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    lock = piped_lock(directory)
    lock.feed(hiss(31), speak(PHRASE, take=3), speak(PHRASE, take=3))
    assert (lock.finish(), verdicts(lock.rows)) == (0, [ZOE, "replay"])
    assert "decisions go unsigned" in lock.log and "signature" not in lock.rows[0]


def test_the_first_door_to_save_takes_over_the_lockout_and_history(first):
    gate = first.memory_of("gate")
    gate.record([outcome(None, "new")])
    assert (gate.guard_state().failures, len(gate.history())) == (5, 3)
    assert (first.memory.guard_state(), first.memory.history()) == (GuardState(), [])


def test_a_migration_that_fails_changes_nothing(first, monkeypatch):
    before = contents(first.directory)
    monkeypatch.setitem(schema._FROM_1, "history", "SELECT * FROM nowhere")
    with pytest.raises(StoreError):
        first.save_all([])
    assert contents(first.directory) == before


def test_a_store_of_format_2_opens_whole(tmp_path, cli):
    store = copy_of(2, tmp_path)
    store.check()
    assert [(user.name, user.takes, user.learned) for user in store.users()] == [(ZOE, 3, 1)]
    assert store.memory_of("gate").guard_state().users == {ZOE: (2, 0.0)}
    ((kept_s,),) = query(store, "SELECT from_s FROM misses")
    with patch("time.time", lambda: kept_s):
        assert store.near_misses.last().user == ZOE
    assert [store.memory_of(device).guard_state().failures for device in ("door", "gate")] == [0, 1]
    kept = [(entry.kind, entry.user) for d in ("door", "gate") for entry in store.memory_of(d).history()]
    assert kept == [("accept", None), ("accept", ZOE), ("noise", None), ("try", ZOE), ("try", None)]
    assert store.user(ZOE).rule == Access(uses=3, doors=("door", "gate"))
    assert store.controller_of("gate").key() == bytes(range(32))
    assert store.memory_of("gate").history_and_commands()[-1].command == "access"
    key = "d33c76134fddabe6f8520ae6d055ad4784e90825e7dd58976f3491d63b86b300"
    assert cli("key", "--store", store.directory).out.strip() == key
    rig = Rig(store.directory)
    for take in (0, 6, 8):  # Replaced, heard at the door, and new.
        rig.hear(speak(PHRASE, take=take))
    assert rig.verdicts == ["replay", "replay", ZOE]
