import random
from collections import Counter
from itertools import groupby, pairwise

import numpy as np
import pytest
from fixtures.doorstep import Doorstep, hum, only, reasons, sounds

from edgevoice.events import Cue, LockoutStatus, Prompt
from edgevoice.policy.challenge import LONGEST_PROMPT_S, draw_digits
from edgevoice.settings import Access, Arming, Challenge, Microphone
from edgevoice.values import RATE_HZ


def read_levels(model, digits, audio, security):
    """In these tests a digit is half a second at that level."""
    return [int(level) for level, _ in groupby(audio[::100])] == list(digits)


def speak(door, digits):
    return door.talk(len(digits) / 2, samples=np.repeat(np.float32(digits), RATE_HZ // 2))


def doorstep(**settings):
    return Doorstep(read_levels, challenge=Challenge(enabled=True), **settings)


def prompted(door):
    events = door.say()
    assert reasons(events) == sounds(events) == []
    (prompt,) = only(Prompt, events)
    door.wait(2)
    door.guard.played(door.now, prompt)
    return prompt.digits


@pytest.mark.parametrize("cuts", [(0, 4), (0, 1, 4), (0, 1, 2, 3, 4)])
def test_the_right_answer_opens_however_it_is_split(cuts):
    door = doorstep()
    digits = prompted(door)
    events = [speak(door, digits[start:end]) for start, end in pairwise(cuts)]
    assert not any(events[:-1])
    assert (reasons(events[-1]), events[-1][0].user, sounds(events[-1])) == (["match"], "alice", ["accept"])
    assert door.failures == 0


def test_a_wrong_answer_cannot_be_mended():
    door = doorstep()
    digits = prompted(door)
    events = speak(door, digits[::-1]) + speak(door, digits) + door.wait(10)
    assert (reasons(events), sounds(events)) == (["challenge_failed"], ["reject"])
    assert reasons(speak(door, digits)) == ["no_match"]


def test_the_checker_is_asked_only_a_few_times():
    door = doorstep()
    prompted(door)
    assert [reasons(speak(door, [11])) for _ in range(5)] == [[]] * 4 + [["challenge_failed"]]


@pytest.mark.parametrize(("pause_s", "reason"), [(7.9, "match"), (8.1, "challenge_failed")])
def test_the_answer_must_end_in_time(pause_s, reason):
    door = doorstep()
    digits = prompted(door)
    assert reasons(door.wait(pause_s) + speak(door, digits) + door.wait(5)) == [reason]


def test_the_lock_does_not_answer_its_own_prompt():
    door = doorstep()
    (prompt,) = only(Prompt, door.say())
    door.guard.played(door.now, Cue("reject"))
    assert speak(door, prompt.digits) == []
    door.wait(1.9)
    door.guard.played(door.now, prompt)
    door.wait(0.1)  # The prompt's echo outlasts it.
    assert door.end(samples=np.repeat(np.float32(prompt.digits), RATE_HZ // 2)) == []
    assert reasons(speak(door, prompt.digits)) == ["match"]


@pytest.mark.parametrize(("prompt_s", "reason"), [(2, "match"), (2.5, "challenge_failed")])
def test_only_what_follows_the_prompt_counts_when_they_run_together(prompt_s, reason):
    door = doorstep()
    (prompt,) = only(Prompt, door.say())
    door.wait(prompt_s)
    door.guard.played(door.now, prompt)
    door.wait(4 - prompt_s)
    audio = np.repeat(np.float32([11] * 4 + list(prompt.digits)), RATE_HZ // 2)
    assert reasons(door.end(4, samples=audio) + door.wait(15)) == [reason]


@pytest.mark.parametrize(
    ("delay_s", "reason"), [(0, "match"), (0.5, "match"), (1, "match"), (1.5, "challenge_failed")]
)
def test_a_camera_may_hear_the_prompt_up_to_a_second_late(delay_s, reason):
    door = doorstep(microphone=Microphone(url="rtsp://127.0.0.1/door"))
    (prompt,) = only(Prompt, door.say())
    door.wait(2 - delay_s)
    door.guard.played(door.now, prompt)
    door.wait(2 + delay_s)
    audio = np.repeat(np.float32([11] * 4 + list(prompt.digits)), RATE_HZ // 2)
    assert reasons(door.end(4, samples=audio) + door.wait(15)) == [reason]


def test_a_sound_that_a_camera_hears_late_draws_no_reject():
    door = doorstep(microphone=Microphone(url="rtsp://127.0.0.1/door"))
    door.guard.played(door.now, Cue("accept"))
    assert door.talk(1) == []
    assert sounds(door.talk(1)) == ["reject"]


def test_a_prompt_that_never_plays_times_out():
    door = doorstep()
    door.say()
    assert reasons(door.wait(LONGEST_PROMPT_S)) == ["challenge_failed"]


def test_the_passphrase_again_draws_no_new_digits():
    door = doorstep()
    prompted(door)
    events = door.say()
    assert only(Prompt, events) == reasons(events) == []


def test_failed_challenges_lock_out_even_if_the_power_is_cut():
    door = doorstep()
    for _ in range(2):
        prompted(door)
        door.wait(15)
    for _ in range(3):
        prompted(door)
        status = door.restart()
    assert status == [LockoutStatus(True, 30)]
    assert reasons(door.say()) == ["locked_out"]


def test_only_a_full_pass_is_prompted():
    door, recording = doorstep(access={"carol": Access(hours=())}), hum()
    door.guard.set_users({}, {"alice": {}, "carol": {}})
    door.say("near", samples=recording)
    events = (
        door.say(samples=recording) + door.say("impostor") + door.say(user="bob") + door.say(user="carol")
    )
    assert reasons(events) == ["replay", "no_match", "no_digits", "outside_hours"]
    assert (only(Prompt, events), sounds(events)) == ([], ["reject"] * 4)


def test_a_user_removed_meanwhile_is_refused():
    door = doorstep()
    digits = prompted(door)
    door.guard.set_users({}, {})
    assert reasons(speak(door, digits) + door.wait(15)) == ["challenge_failed"]


def test_a_challenge_may_outlast_the_arming():
    door = doorstep(arming=Arming(required=True, window_s=3))
    door.guard.arm(door.now)
    assert reasons(speak(door, prompted(door))) == ["match"]


def test_the_end_of_input_fails_the_challenge():
    door = doorstep()
    prompted(door)
    assert reasons(door.guard.interrupt(door.now)) == ["challenge_failed"]


def test_digits_are_even_and_never_follow_themselves():
    below = random.Random(0).randrange
    pairs = Counter(pair for _ in range(6000) for pair in pairwise(draw_digits(4, below)))
    assert set(pairs) == {(a, b) for a in range(10) for b in range(10) if a != b}
    assert 140 < min(pairs.values()) < max(pairs.values()) < 260
