from datetime import date, datetime, timedelta

import pytest
from fixtures.doorstep import MONDAY_NOON, Doorstep, hum, only, reasons, sounds

from edgevoice.events import GuardState
from edgevoice.settings import Access, Arming

ARMING = Arming(required=True, window_s=15)
OFFICE = {"bob": Access(hours=("mon-fri 08:00-18:00", "sat 10:00-12:00"))}
GUEST = {"bob": Access(expires=date(2027, 3, 2))}


def test_an_unarmed_lock_is_shut_silent_and_cannot_be_locked_out():
    door = Doorstep(arming=ARMING)
    events = door.say() + door.talk() + [event for _ in range(6) for event in door.say("impostor")]
    assert (reasons(events), sounds(events)) == (["not_armed"] * 8, [])
    door.guard.arm(door.now)
    assert reasons(door.say()) == ["match"]


def test_arming_allows_retries_but_one_entry():
    door = Doorstep(arming=ARMING)
    door.guard.arm(door.now)
    assert reasons(door.say("near") + door.say() + door.say()) == ["no_match", "match", "not_armed"]


@pytest.mark.parametrize(("pause_s", "reason"), [(12.9, "match"), (13.1, "not_armed")])
def test_arming_runs_out(pause_s, reason):
    door = Doorstep(arming=ARMING)
    door.guard.arm(door.now)
    door.wait(pause_s)
    assert reasons(door.say()) == [reason]


def test_arming_does_not_outlast_a_restart():
    door = Doorstep(arming=ARMING)
    door.guard.arm(door.now)
    door.restart()
    assert reasons(door.say()) == ["not_armed"]


def test_arming_for_one_user_admits_no_other():
    door = Doorstep(arming=ARMING)
    door.guard.arm(door.now, "bob")
    assert reasons(door.say(user="alice") + door.say(user="bob")) == ["not_armed", "match"]


def test_arming_bars_nobody_unless_it_is_required():
    door = Doorstep()
    door.guard.arm(door.now, "bob")
    assert reasons(door.say(user="alice")) == ["match"]


def test_a_take_recorded_unarmed_is_useless_later():
    door, recording = Doorstep(arming=ARMING), hum()
    door.say(samples=recording)
    door.guard.arm(door.now)
    assert reasons(door.say(samples=recording)) == ["replay"]


def test_hours_bind_only_their_user_and_a_take_recorded_outside_them_is_useless():
    door, recording = Doorstep(access=OFFICE), hum()
    assert reasons(door.say(user="bob")) == ["match"]
    door.wait(7 * 3600)
    assert reasons(door.say(user="bob", samples=recording) + door.say()) == ["outside_hours", "match"]
    door.wait(16 * 3600)
    assert reasons(door.say(user="bob", samples=recording)) == ["replay"]
    door.wait(4 * 86_400)
    assert reasons(door.say(user="bob")) == ["match"]


def test_a_guest_outside_hours_neither_adds_failures_nor_clears_them():
    door = Doorstep(access={"bob": Access(hours=())})
    door.say("impostor")
    assert reasons(door.say(user="bob")) == ["outside_hours"]
    assert door.failures == 1


def test_a_guest_may_enter_until_local_midnight_on_the_last_day():
    door = Doorstep(access=GUEST)
    door.wait(36 * 3600 - 3)
    assert reasons(door.say(user="bob") + door.say(user="bob")) == ["match", "expired"]


def test_an_expiry_is_saved_once_and_a_clock_set_back_does_not_undo_it():
    door = Doorstep(access=GUEST)
    assert len(only(GuardState, [event for _ in range(200) for event in door.wait(3600)])) == 1
    door.wall = MONDAY_NOON
    door.restart()
    assert reasons(door.say(user="bob") + door.say()) == ["clock_wrong", "match"]


def test_a_board_that_boots_behind_bars_scheduled_users_until_its_clock_is_set():
    door = Doorstep(access=OFFICE)
    door.say()
    door.wall -= timedelta(weeks=12)
    door.restart()
    assert reasons(door.say(user="bob")) == ["clock_wrong"]
    door.wall += timedelta(weeks=12)
    assert reasons(door.say(user="bob")) == ["match"]


def test_a_new_lock_does_not_believe_1970():
    door = Doorstep(access=GUEST)
    door.wall, door.state = datetime(1970, 1, 2, tzinfo=MONDAY_NOON.tzinfo), GuardState()
    door.restart()
    assert reasons(door.say(user="bob")) == ["clock_wrong"]


def test_a_time_server_cures_a_clock_that_once_ran_ahead():
    door = Doorstep(access=OFFICE)
    door.wall += timedelta(days=3650)
    door.say()
    door.wall = MONDAY_NOON
    assert reasons(door.say(user="bob")) == ["clock_wrong"]
    door.synchronized = True
    door.wait(1)
    door.synchronized = False
    door.restart()
    assert reasons(door.say(user="bob")) == ["match"]


@pytest.mark.parametrize(("typed", "enrolled"), [("alice", "Alice"), ("STRASSE", "Stra\u00dfe")])
def test_rules_and_arming_fit_a_name_in_any_case(typed, enrolled):
    assert reasons(Doorstep(access={typed: Access(hours=())}).say(user=enrolled)) == ["outside_hours"]
    door = Doorstep(arming=ARMING)
    door.guard.arm(door.now, typed)
    assert reasons(door.say(user=enrolled)) == ["match"]
