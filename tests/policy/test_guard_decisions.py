import json
from datetime import datetime

import pytest
from fixtures.doorstep import Doorstep, attempt, decisions, hum, only, reasons, sounds
from msgspec.structs import replace

from edgevoice.events import GuardState, SavePrint
from edgevoice.policy.cues import REJECT_SOUNDS
from edgevoice.policy.guard import TALK_REJECTS
from edgevoice.settings import Replay, Sounds


def test_an_accept_comes_first_and_at_once_with_no_reject_after_it():
    door = Doorstep()
    door.wait(1)
    events = door.attempt()
    decision = json.loads(events[0].decision.to_json())
    assert datetime.fromisoformat(decision.pop("time")) == door.wall
    assert len(decision.pop("id")) == 32
    assert decision == {
        "event_type": "accept",
        "user": "alice",
        "score": 0.9,
        "threshold": 0.5,
        "reason": "match",
        "start_s": 1.0,
        "end_s": 3.0,
        "decided_s": 3.0,
    }
    assert sounds(events) == ["accept"]
    assert door.end() == []


def test_no_reject_follows_an_accept_across_the_length_cap():
    door = Doorstep()
    door.attempt()
    assert door.end(capped=True) + door.talk() == []
    assert reasons(door.talk()) == ["no_match"]


def test_a_failed_try_after_an_accept_is_rejected():
    door = Doorstep()
    assert reasons(door.attempt() + door.attempt("impostor") + door.end()) == ["match", "no_match"]


def test_a_second_try_in_one_breath_opens():
    door = Doorstep()
    events = door.attempt("near") + door.attempt() + door.end()
    assert (reasons(events), sounds(events)) == (["match"], ["accept"])


def test_a_wrong_phrase_and_a_wrong_voice_are_published_alike():
    phrase, voice = Doorstep().talk(score=0.1), Doorstep().say("impostor")
    phrase, voice = (replace(decisions(events)[0], id="") for events in (phrase, voice))
    assert phrase == voice
    assert (voice.event_type, voice.user) == ("reject", None)


@pytest.mark.parametrize("kind", ["impostor", "near", "replay"])
def test_the_door_sounds_the_same_for_tries_as_for_talk_into_lockout_and_beyond(kind):
    recording = hum()
    guessed, talked = Doorstep(), Doorstep()
    for door in (guessed, talked):
        door.say(samples=recording)
    heard = []
    for _ in range(REJECT_SOUNDS + 5):
        early = guessed.attempt(samples=recording) if kind == "replay" else guessed.attempt(kind)
        assert reasons(early) == sounds(early) == []
        heard.append(sounds(guessed.end()))
        assert heard[-1] == sounds(talked.talk())
    assert guessed.wait_s > 0
    assert (heard[0], heard[-1]) == (["reject"], [])


def test_a_radio_is_soon_ignored_and_the_owner_is_not():
    door = Doorstep()
    events = [event for n in range(3000) for event in door.talk(10, capped=n % 3 > 0)]
    assert TALK_REJECTS <= len(reasons(events)) <= 2 * TALK_REJECTS
    assert 0 < len(sounds(events)) <= REJECT_SOUNDS
    assert only(GuardState | SavePrint, events) == []
    assert reasons(door.say("impostor") + door.say()) == ["no_match", "match"]
    door.wait(180)
    events = door.talk()
    assert (reasons(events), sounds(events)) == (["no_match"], ["reject"])


def test_the_reject_sound_does_not_set_itself_off():
    door = Doorstep()
    cue = door.talk()[-1]
    door.wait(0.5)
    door.guard.played(door.now, cue)
    assert door.talk(0.2) == []
    assert sounds(door.talk()) == ["reject"]


def test_sounds_are_off_unless_asked_for():
    door = Doorstep(sounds=Sounds())
    assert sounds(door.say() + door.talk()) == []


def test_sound_that_cannot_be_scored_is_no_speech():
    (decision,) = decisions(Doorstep().talk(score=None))
    assert (decision.reason, decision.score, decision.threshold) == ("no_speech", None, None)


def test_an_idle_day_saves_nothing():
    door = Doorstep()
    door.say()
    assert [event for _ in range(1440) for event in door.wait(60)] == []


def test_an_interrupted_try_is_still_rejected_once():
    door = Doorstep()
    door.attempt("impostor")
    assert reasons(door.guard.interrupt(door.now) + door.guard.interrupt(door.now)) == ["no_match"]


@pytest.mark.parametrize("first", ["owner", "near"])
def test_a_recording_is_refused_across_a_restart_and_counts_as_a_failure(first):
    door, recording = Doorstep(), hum()
    door.say(first, samples=recording)
    failures = door.failures
    door.restart()
    assert reasons(door.say(samples=recording[3000:] / 3)) == ["replay"]
    assert door.failures == failures + 1


def test_a_recording_is_refused_in_the_same_breath():
    door, recording = Doorstep(), hum()
    events = door.attempt("near", samples=recording) + door.attempt(samples=recording) + door.end(4)
    assert reasons(events) == ["replay"]


def test_speech_judged_twice_is_no_copy_of_itself():
    door, take = Doorstep(), hum()
    door.attempt("near", samples=take)
    assert reasons(door.guard.hear(door.now, attempt(samples=take))) == ["match"]


def test_a_stream_that_starts_over_does_not_excuse_a_copy():
    door, take = Doorstep(), hum()
    door.say("near", samples=take)
    assert only(SavePrint, door.guard.hear(door.now, attempt(samples=take)))[0].added.kind == "copy"


def test_an_impostor_leaves_no_print():
    door = Doorstep()
    door.say("impostor")
    assert door.prints == {}


def test_the_memory_can_be_turned_off():
    door, recording = Doorstep(replay=Replay(enabled=False)), hum()
    assert reasons(door.say(samples=recording) + door.say(samples=recording)) == ["match", "match"]
    assert door.prints == {}
