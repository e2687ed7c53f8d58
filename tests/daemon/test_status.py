"""`status` and `clear-lockout`."""

import os

import pytest
from fixtures.disks import in_child
from fixtures.voices import STRANGER, speak

from edgevoice.adapters import control
from edgevoice.adapters.store import Store
from edgevoice.errors import EdgevoiceError
from edgevoice.events import GuardState


def test_status_shows_a_lockout_and_one_command_ends_it(piped_lock, owner_store, write_config, broker, cli):
    lock = piped_lock(owner_store, *write_config(lockout={"tries": 1}), "--device", "gate", broker=broker)
    here = ("--store", owner_store, "--device", "gate")
    lock.feed(speak(voice=STRANGER), speak(take=3))
    assert lock.wait_for_verdicts(2) == ["no_match", "locked_out"]
    (status,) = cli("status", "--json", *here).rows
    wanted = {"running": True, "microphone": "ok", "broker": "connected", "arming": "off", "locked_out": True}
    assert status.items() >= wanted.items() and 0 < status["wait_s"] < 30 and status["scorer"]
    assert "s left" in cli("status", *here).out
    assert cli("status", "--store", owner_store).status == 1

    assert cli("clear-lockout", *here).status == 0
    assert Store(owner_store).memory_of("gate").guard_state().failures == 0
    lock.feed(speak(take=4))
    assert lock.wait_for_verdicts(3)[2] == "owner"
    lock.popen.kill()
    lock.popen.wait()
    done = cli("status", "--json", *here)
    assert (done.status, done.rows[0]["running"]) == (1, False)
    assert done.rows[0]["last_decision"]["id"] in [row["id"] for row in lock.rows[1:]]


def test_a_stopped_locks_lockout_is_cleared_in_the_store(owner_store, cli):
    Store(owner_store).memory.record([GuardState(6, 60.0, 1.8e9)])
    assert "not running" in cli("clear-lockout", "--store", owner_store).out
    assert Store(owner_store).memory.guard_state() == GuardState(0, 0.0, 1.8e9)
    assert "not running" in cli("pair", "--store", owner_store).err


@pytest.mark.skipif(os.geteuid() != 0, reason="needs to change user")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_another_user_gets_no_answer(open_folder):
    asked = []
    server = control.ControlServer(open_folder, "door", lambda what: asked.append(what) or control.Reply())

    def as_another_user():
        os.setuid(54_321)
        with pytest.raises(EdgevoiceError, match="does not answer"):
            control.ask(open_folder, "door", "pair")

    in_child(as_another_user)
    control.ask(open_folder, "door", "status")
    server.close()
    assert asked == ["status"]
