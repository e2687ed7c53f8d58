"""One store under several doors, and under commands that run while a lock listens."""

import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest
from fixtures.broker import eventually
from fixtures.daemon import hiss
from fixtures.rig import Rig
from fixtures.stores import take_files
from fixtures.voices import GUEST, OTHER_PHRASE, STRANGER, speak

from edgevoice.adapters.mqtt.commands import Arm
from edgevoice.adapters.store import Store
from edgevoice.engines import load_engine
from edgevoice.errors import StoreError
from edgevoice.settings import Access, Arming, Settings


@contextmanager
def locked(directory):
    with closing(sqlite3.connect(directory / "edgevoice.db")) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


@pytest.fixture
def slow_models(monkeypatch):
    """No model is built until this is set."""
    allowed, kind = threading.Event(), type(load_engine(Settings()))
    enroll = kind.enroll

    def patiently(*args):
        assert allowed.wait(60)
        return enroll(*args)

    def start():
        monkeypatch.setattr(kind, "enroll", patiently)
        return allowed

    yield start
    allowed.set()


def test_a_try_at_one_door_is_a_replay_at_the_other_and_both_are_kept(owner_store):
    front, back = Rig(owner_store, device="front"), Rig(owner_store, device="back")
    for door, take in ((front, 3), (back, 4), (back, 3), (front, 4)):
        door.hear(speak(take=take))
    assert front.verdicts == back.verdicts == ["owner", "replay"]
    assert len(Store(owner_store).memory.prints()) == 4


def test_two_daemons_listen_on_one_store(live_lock, piped_lock, doorway, owner_store, write_config, broker):
    doorway.start_background()
    front = live_lock(owner_store, broker=broker).wait_for_log("connected to")
    back = live_lock(owner_store, *write_config(device="back"))
    side = piped_lock(owner_store, *write_config(device="side"))
    side.feed(speak(take=3))
    assert side.wait_for_verdicts(1) == ["owner"]
    doorway.play(speak(take=3))
    assert front.wait_for_verdicts(1) == back.wait_for_verdicts(1) == ["replay"]


def test_lockout_and_history_belong_to_the_door(owner_store, cli):
    front = Rig(owner_store, device="front")
    for take in range(5):
        front.hear(speak(voice=STRANGER, take=take))
    front, back = Rig(owner_store, device="front"), Rig(owner_store, device="back")
    front.hear(speak(take=3))
    back.hear(speak(take=4))
    assert (front.verdicts, back.verdicts) == (["locked_out"], ["owner"])
    rows = [cli("history", "--json", "--store", owner_store, "--device", d).rows for d in ("front", "back")]
    assert list(map(len, rows)) == [6, 1]
    assert "--device can name back, front" in cli("history", "--store", owner_store).err


@pytest.mark.parametrize("how", ["enroll", "import"])
def test_replaced_takes_are_replays_for_good(owner_store, cli, tmp_path, how):
    running, new = Rig(owner_store), take_files(tmp_path, takes=[3, 4, 5])
    if how == "enroll":
        assert cli("enroll", "owner", *new, "--replace", "--store", owner_store).status == 0
    else:
        cli("enroll", "owner", *new, "--store", tmp_path / "other")
        cli("export", tmp_path / "backup", "--store", tmp_path / "other")
        assert cli("import", tmp_path / "backup", "--replace", "--store", owner_store).status == 0
    for take, rig in enumerate((running, Rig(owner_store))):
        rig.hear(speak(take=take))
        rig.hear(speak(take=6 + take))
        assert rig.verdicts == ["replay", "owner"]


def test_a_locked_store_delays_no_decision_and_loses_none(owner_store):
    rig = Rig(owner_store)
    with locked(owner_store):
        rig.hear(speak(take=3))
        assert rig.opened == ["owner"]
    rig.hear(hiss(0.3))
    assert len(rig.store.memory.history()) == len(rig.store.memory.prints()) == 1


def test_a_removal_holds_even_while_the_store_is_locked(owner_store):
    rig = Rig(owner_store)
    with locked(owner_store):
        with pytest.raises(StoreError, match="is shut out, but not yet erased"):
            rig.store.remove("OWNER")
        rig.hear(speak(take=3))
    rig.hear(speak(take=4))
    assert (rig.opened, len(rig.decisions)) == ([], 2)


def test_the_family_enters_while_a_model_is_being_built(owner_store, cli, tmp_path, slow_models):
    cli("enroll", "guest", *take_files(tmp_path, GUEST, OTHER_PHRASE), "--store", tmp_path / "other")
    rig, allowed = Rig(owner_store, live=True), slow_models()
    rig.store.save("guest", Store(tmp_path / "other").enrollment("guest"))
    rig.hear(speak(take=3))
    rig.hear(speak(OTHER_PHRASE, GUEST, 3))
    assert rig.verdicts == ["owner", "no_match"]
    allowed.set()
    eventually(lambda: "guest" in rig.watcher.current().models.profiles)
    rig.hear(speak(OTHER_PHRASE, GUEST, 4))
    assert rig.opened == ["owner", "guest"]


def test_old_takes_open_nothing_while_their_replacement_is_being_built(
    owner_store, cli, tmp_path, slow_models
):
    cli("enroll", "guest", *take_files(tmp_path, GUEST, OTHER_PHRASE), "--store", tmp_path / "other")
    rig, allowed = Rig(owner_store, live=True), slow_models()
    rig.store.save("owner", Store(tmp_path / "other").enrollment("guest"), replace=True)
    rig.hear(speak(take=3))
    assert (rig.opened, len(rig.decisions)) == ([], 1)
    allowed.set()
    rig.watcher.wait()


def test_input_waits_for_every_model(owner_store):
    rig = Rig(owner_store)
    rig.store.save("owner", rig.store.enrollment("owner"), replace=True)
    rig.hear(speak(take=3))
    assert rig.opened == ["owner"]


def test_an_import_leaves_a_running_lock_nothing_to_build(owner_store, cli, tmp_path, slow_models):
    cli("export", tmp_path / "backup", "--store", owner_store)
    rig = Rig(Store.open(tmp_path / "new", create=True).directory)
    cli("import", tmp_path / "backup", "--store", tmp_path / "new")
    slow_models()
    rig.hear(speak(take=3))
    assert rig.opened == ["owner"]


def test_the_history_names_who_was_refused_and_the_broker_is_not_told(owner_store, cli):
    rig = Rig(owner_store, access={"OWNER": Access(hours=())})
    for audio in (speak(take=3), speak(take=3), speak(voice=STRANGER), speak(OTHER_PHRASE)):
        rig.hear(audio)
    assert rig.verdicts == ["outside_hours", "replay", "no_match", "no_match"]
    kept = [(outcome.kind, outcome.user) for outcome in rig.store.memory.history()]
    assert kept == [("try", "owner"), ("try", None), ("try", None), ("noise", None)]
    (row,) = cli("history", "--user", "Owner", "--json", "--store", owner_store).rows
    assert (row["user"], row["refused"]) == (None, "owner")
    assert "outside_hours  owner" in cli("history", "--store", owner_store).out


def test_arming_matches_names_as_the_store_does_and_logs_a_stranger(owner_store, caplog):
    rig = Rig(owner_store, arming=Arming(required=True))
    rig.lock.obey(Arm("ownre"))
    rig.hear(speak(take=3))
    rig.lock.obey(Arm("OWNER"))
    rig.hear(speak(take=4))
    assert rig.verdicts == ["not_armed", "owner"]
    assert rig.store.memory.history()[0].user == "owner"
    assert caplog.messages == ["armed for 'ownre', who is not enrolled; did you mean 'owner'?"]
