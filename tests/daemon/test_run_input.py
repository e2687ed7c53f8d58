"""`edgevoice run --input`, as a process."""

import resource
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soxr
from fixtures.daemon import hiss, pcm, run_args, soak, verdicts
from fixtures.stores import take_files
from fixtures.voices import GUEST, OTHER_PHRASE, PHRASE, STRANGER, save, speak

from edgevoice.adapters.store import Store


def guesses(count):
    return [speak(voice=STRANGER, take=take) for take in range(count)]


def snapshot(store):
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in store.iterdir()}


def test_decisions_reach_the_broker_stdout_and_history(piped_lock, owner_store, broker, cli):
    heard = broker.collect()
    lock = piped_lock(owner_store, broker=broker)
    lock.feed(speak(take=3), speak(voice=STRANGER), speak(take=3))
    assert lock.finish() == 0
    heard.wait_for_status("offline")
    assert verdicts(lock.rows) == ["owner", "no_match", "replay"]
    assert heard.events() == lock.rows
    assert len(cli("history", "--store", owner_store, "--json").rows) == 3
    assert all(row["start_s"] < row["end_s"] <= row["decided_s"] for row in lock.rows)
    assert not any(word in lock.log for word in PHRASE.split()[2:])


def test_a_file_at_48_khz_with_a_silent_channel_is_judged(launch, owner_store, tmp_path):
    audio = soxr.resample(speak(take=3), 16_000, 48_000)
    file = save(tmp_path / "door.flac", np.stack([0 * audio, audio], axis=1), 48_000)
    lock = launch(*run_args(owner_store), "--input", file)
    assert lock.finish() == 0
    assert verdicts(lock.rows) == ["owner"]
    assert 0.3 < lock.rows[0]["start_s"] < 1.0


def test_speech_at_the_very_end_of_input_is_judged(piped_lock, owner_store):
    lock = piped_lock(owner_store)
    lock.feed(speak(take=3)[:-19_200])
    assert (lock.finish(), verdicts(lock.rows)) == (0, ["owner"])


@pytest.mark.parametrize("content", [b"", b"not audio" * 99, None])
def test_an_unreadable_file_is_named(launch, owner_store, tmp_path, content):
    file = tmp_path / "bad.wav"
    if content is not None:
        file.write_bytes(content)
    lock = launch(*run_args(owner_store), "--input", file)
    assert (lock.finish(), lock.rows) == (2, [])
    assert "bad.wav" in lock.log


def test_lockout_and_replay_memory_survive_a_kill(piped_lock, owner_store):
    with piped_lock(owner_store) as first:
        first.feed(speak(take=3), *guesses(5), hiss(3))
        assert first.wait_for_verdicts(6) == ["owner", *["no_match"] * 5]
    second = piped_lock(owner_store)
    second.feed(speak(take=4), hiss(31), speak(take=3), hiss(62), speak(take=5))
    second.finish()
    assert verdicts(second.rows) == ["locked_out", "replay", "owner"]


def test_it_waits_for_users_and_follows_enrolment_and_removal(piped_lock, cli, tmp_path):
    store = tmp_path / "new"
    lock = piped_lock(store).wait_for_log("nobody is enrolled")
    lock.feed(speak(take=3))
    lock.wait_for_verdicts(1)
    assert cli("enroll", "owner", *take_files(tmp_path), "--store", store).status == 0
    lock.feed(speak(take=4))
    lock.wait_for_verdicts(2)
    assert cli("enroll", "guest", *take_files(tmp_path, GUEST, OTHER_PHRASE), "--store", store).status == 0
    Store.open(store).remove("owner")
    lock.feed(speak(take=5), speak(OTHER_PHRASE, GUEST, 3))
    lock.finish()
    assert [row["user"] for row in lock.rows] == [None, "owner", None, "guest"]


def test_an_idle_lock_writes_nothing(piped_lock, owner_store):
    before = snapshot(owner_store)
    lock = piped_lock(owner_store)
    lock.feed(hiss(120))
    assert (lock.finish(), lock.rows) == (0, [])
    assert snapshot(owner_store) == before
    assert len(lock.log.splitlines()) == 3


def test_a_full_disk_stops_neither_decisions_nor_lockout(piped_lock, owner_store):
    lock = piped_lock(owner_store)
    resource.prlimit(lock.popen.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    lock.feed(speak(take=3), speak(take=3), *guesses(4), speak(take=4))
    assert lock.wait_for_verdicts(7) == ["owner", "replay", *["no_match"] * 4, "locked_out"]
    assert lock.log.count("would not survive a restart") == 1
    assert Store.open(owner_store).memory.guard_state().failures == 0

    resource.prlimit(lock.popen.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert lock.finish() == 0
    assert Store.open(owner_store).memory.guard_state().users["owner"][0] == 5


def test_a_full_disk_under_stdout_stops_nothing(piped_lock, owner_store, broker):
    heard = broker.collect()
    with Path("/dev/full").open("w") as full:
        lock = piped_lock(owner_store, broker=broker, stdout=full)
    lock.feed(speak(take=3), speak(take=4))
    assert verdicts(heard.wait_for(count=2)) == ["owner", "owner"]
    lock.finish()
    assert "cannot print decisions" in lock.log


def test_nobody_enters_while_the_store_is_damaged(piped_lock, owner_store):
    database = owner_store / "edgevoice.db"
    sound = database.read_bytes()
    lock = piped_lock(owner_store)
    database.write_bytes(b"\xff" * len(sound))
    lock.feed(speak(take=3))
    lock.wait_for_log("nobody can enter").wait_for_verdicts(1)
    database.write_bytes(sound)
    lock.feed(speak(take=4))
    assert lock.finish() == 0
    assert [row["user"] for row in lock.rows] == [None, "owner"]


def test_damaged_lockout_state_stops_the_start(launch, piped_lock, owner_store):
    first = piped_lock(owner_store)
    first.feed(*guesses(1))
    first.finish()
    with closing(sqlite3.connect(owner_store / "edgevoice.db")) as database, database:
        assert database.execute("UPDATE guard SET data = zeroblob(9)").rowcount
    second = launch(*run_args(owner_store), "--input", "-")
    assert second.finish() == 2
    assert "damaged" in second.log


def test_sigterm_ends_it_cleanly_on_a_silent_pipe(piped_lock, owner_store, broker):
    lock = piped_lock(owner_store, broker=broker)
    assert lock.stop() == 0
    assert list(broker.retained("edgevoice/door/status").values()) == [b"offline"]


def test_it_decides_with_the_broker_away_and_never_sends_that_later(piped_lock, owner_store, broker):
    broker.stop()
    lock = piped_lock(owner_store, broker=broker)
    lock.feed(speak(take=3))
    assert lock.wait_for_verdicts(1) == ["owner"]
    broker.start()
    heard = broker.collect()
    lock.wait_for_log("connected to")
    lock.feed(*guesses(1))
    assert verdicts(heard.wait_for()) == ["no_match"]


def test_it_opens_only_when_armed(piped_lock, owner_store, broker, write_config):
    heard = broker.collect()
    lock = piped_lock(owner_store, *write_config(arming={"required": True}), broker=broker)
    lock.feed(speak(take=3))
    assert lock.wait_for_verdicts(1) == ["not_armed"]
    heard.publish("edgevoice/door/arm", {})
    # The lock complains of this one only after it has taken the one before.
    heard.publish("edgevoice/door/arm", "nonsense")
    lock.wait_for_log("ignored")
    lock.feed(speak(take=4))
    assert lock.wait_for_verdicts(2) == ["not_armed", "owner"]


@pytest.mark.parametrize("offset", [0.0, 0.2])
def test_a_dead_microphone_is_published_and_so_is_its_return(piped_lock, owner_store, broker, offset):
    heard = broker.collect()
    lock = piped_lock(owner_store, broker=broker)
    lock.feed(np.full(11 * 16_000, offset))
    heard.wait_for("microphone", 2)
    lock.feed(hiss(1))
    assert [event["health"] for event in heard.wait_for("microphone", 3)] == ["ok", "dead", "ok"]
    lock.wait_for_log("no signal")


def test_memory_stays_flat_for_an_hour(owner_store):
    resident_mb, decisions = soak(owner_store, stages=4, minutes=15)
    assert decisions >= 24
    assert resident_mb[-1] - resident_mb[0] < 3


def test_another_engine_draws_a_warning(piped_lock, owner_store):
    assert "warning: the tespap engine" in piped_lock(owner_store, "--engine", "tespap").log


def test_file_input_needs_no_portaudio(launch, owner_store):
    code = "import sys; sys.modules['sounddevice'] = None; from edgevoice.cli import main; main()"
    command = (sys.executable, "-c", code)
    piped = launch(*run_args(owner_store), "--input", "-", command=command)
    piped.popen.stdin.write(pcm(speak(take=3)) + b"\x01")
    assert (piped.finish(), verdicts(piped.rows)) == (0, ["owner"])
    live = launch(*run_args(owner_store), command=command)
    assert live.finish() == 2
    assert "apt install libportaudio2" in live.log


def test_users_whom_the_config_misses_or_shuts_out_draw_a_warning(piped_lock, owner_store, write_config):
    config = write_config(access={"ownre": {"hours": []}}, challenge={"enabled": True})
    log = piped_lock(owner_store, *config).log
    assert "rules for 'ownre' limit nobody" in log
    assert "enrol the digits: owner" in log
