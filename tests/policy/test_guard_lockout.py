from datetime import timedelta
from itertools import pairwise

import numpy as np
import pytest
from fixtures.doorstep import Doorstep, hum, only, reasons
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.events import GuardState, LockoutStatus
from edgevoice.settings import Lockout, Replay

BLIP = np.zeros(1600, np.float32)


def locked_door():
    door = Doorstep()
    for _ in range(5):
        door.say("impostor")
    return door


def test_four_failures_cost_nothing_and_an_accept_clears_them():
    door = Doorstep()
    for _ in range(3):
        for _ in range(4):
            door.say("impostor")
        assert reasons(door.say()) == ["match"]


def test_the_fifth_failure_locks_that_user_out_for_thirty_seconds():
    door = locked_door()
    assert reasons(door.say() + door.talk()) == ["locked_out", "locked_out"]
    door.wait(21)
    assert reasons(door.say()) == ["locked_out"]
    assert reasons(door.say()) == ["match"]


def test_tries_in_one_breath_count_at_once():
    door = Doorstep()
    events = [event for _ in range(5) for event in door.attempt("impostor")]
    assert only(LockoutStatus, events) == [LockoutStatus(True, 30)]
    assert reasons(door.attempt() + door.end(12)) == ["locked_out"]


def test_waits_double_up_to_the_cap():
    door, waits = locked_door(), []
    for _ in range(8):
        waits.append(door.wait_s)
        assert only(LockoutStatus, door.wait(door.wait_s)) == [LockoutStatus(False, 0)]
        door.say("impostor")
    assert waits == [30, 60, 120, 240, 480, 900, 900, 900]


def test_a_cap_below_the_first_wait_does_not_shorten_it():
    door = Doorstep(lockout=Lockout(tries=1, wait_s=600, max_wait_s=30))
    door.say("impostor")
    assert door.wait_s == 600


def test_talk_never_counts():
    door = Doorstep()
    for _ in range(100):
        door.talk()
    assert reasons(door.say()) == ["match"]


def test_a_restart_serves_the_whole_wait_again_unless_it_was_over():
    door = locked_door()
    door.wait(25)
    assert door.restart() == [LockoutStatus(True, 30)]
    door.wait(27)
    assert reasons(door.say()) == ["locked_out"]
    door.wait(1)
    assert door.restart() == [LockoutStatus(False, 0)]
    door.say("impostor")
    assert door.wait_s == 60


@pytest.mark.parametrize("days", [-400, 400])
def test_a_clock_jump_neither_ends_nor_prolongs_the_wait(days):
    door = locked_door()
    door.wall += timedelta(days=days)
    assert reasons(door.say()) == ["locked_out"]
    door.restart()
    assert reasons(door.say()) == ["locked_out"]
    door.wait(30)
    assert reasons(door.say()) == ["match"]


def test_a_full_disk_disables_neither_lockout_nor_memory():
    door, recording = Doorstep(), hum()
    door.disk_full = True
    heard = [reason for _ in range(7) for reason in reasons(door.say(samples=recording))]
    assert heard == ["match"] + ["replay"] * 5 + ["locked_out"]


def test_a_siege_is_forgiven_within_half_a_day():
    door = Doorstep()
    for _ in range(50):
        door.say("impostor")
        door.wait(900)
    saves = only(GuardState, [event for _ in range(720) for event in door.wait(60)])
    assert [state.users.get("alice", (0, 0))[0] for state in saves] == list(range(9, -1, -1))


def test_a_take_recorded_during_a_wait_is_useless_after_it():
    door, recording = locked_door(), hum()
    assert reasons(door.say(samples=recording)) == ["locked_out"]
    door.wait(60)
    assert reasons(door.say(samples=recording)) == ["replay"]


@given(
    st.lists(st.tuples(st.sampled_from([0, 5, 31, 200, 899, 901, 3601, 20_000]), st.booleans()), min_size=30)
)
def test_no_pacing_or_restarting_beats_one_try_in_the_longest_wait(plan):
    door, judged_s, clock_s = Doorstep(replay=Replay(enabled=False)), [], 0.0
    for pause_s, restart in plan:
        if restart:
            door.restart()
        door.wait(pause_s)
        clock_s += pause_s + 0.9
        if reasons(door.say("impostor", samples=BLIP)) == ["no_match"]:
            judged_s.append(clock_s)
    for first, began_s in enumerate(judged_s):
        for last in range(first, len(judged_s)):
            assert last - first < 10 + (judged_s[last] - began_s) / 900
    gaps_s = [later - earlier for earlier, later in pairwise(judged_s)]
    assert all(max(gaps_s[n : n + 5]) >= 30 for n in range(len(gaps_s) - 4))
