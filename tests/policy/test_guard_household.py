"""Several users at one door: lockouts, second tries, lessons, near misses and sounds."""

from collections import Counter

import pytest
from fixtures.doorstep import Doorstep, hum, only, reasons, sounds
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.engines.protocol import Standing
from edgevoice.events import GuardState, Lesson, NearMiss, Outcome
from edgevoice.settings import Access, Arming, Challenge, NearMisses, Replay


def credits(door):
    return {user: standing.credit for user, standing in door.guard.standings(door.now).items()}


@pytest.mark.parametrize(
    ("kind", "sharers", "bobs"),
    [("impostor", (), "match"), ("near", ("bob",), "match"), ("impostor", ("bob",), "locked_out")],
)
def test_failures_lock_out_only_those_they_were_aimed_at(kind, sharers, bobs):
    door = Doorstep()
    for _ in range(5):
        door.say(kind, sharers=sharers)
    door.restart()
    assert reasons(door.say(user="bob") + door.say()) == [bobs, "locked_out"]


def test_one_users_accept_does_not_clear_anothers_failures():
    door = Doorstep()
    for _ in range(4):
        door.say("impostor")
    assert reasons(door.say(user="bob") + door.say("impostor") + door.say()) == [
        "match",
        "no_match",
        "locked_out",
    ]


def test_the_one_lockout_of_format_1_is_served_by_everyone():
    door = Doorstep()
    door.state = GuardState(5, 30.0)
    door.restart()
    assert reasons(door.say() + door.say(user="bob")) == ["locked_out"] * 2
    door.wait(30)
    assert reasons(door.say() + door.say("impostor", "bob") + door.say() + door.say(user="bob")) == [
        *("match", "no_match", "match", "locked_out")
    ]


@given(st.lists(st.tuples(st.sampled_from([0, 31, 901]), st.sampled_from("ab"), st.booleans()), min_size=40))
def test_a_guesser_gets_no_more_tries_at_one_of_two_users_than_at_a_lone_one(plan):
    door, judged, clock_s = Doorstep(replay=Replay(enabled=False)), Counter(), 0.0
    for pause_s, user, near in plan:
        door.wait(pause_s)
        clock_s += pause_s + 0.9
        said = door.say("near" if near else "impostor", user, hum(0, 0.1), sharers=tuple({"a", "b"} - {user}))
        judged[user] += reasons(said) == ["no_match"]
        assert judged[user] <= 10 + clock_s / 900


def test_a_fresh_miss_lends_its_credit_to_the_next_try_for_a_few_seconds():
    door = Doorstep()
    door.say("near", credit=0.7)
    assert credits(door) == {"alice": 0.7}
    door.wait(10)
    assert credits(door) == {}


@pytest.mark.parametrize("spoiler", ["replay", "no memory", "unarmed", "far", "another try"])
def test_only_a_counted_miss_that_is_known_to_be_fresh_gives_credit(spoiler):
    door = Doorstep(
        replay=Replay(enabled=spoiler != "no memory"), arming=Arming(required=spoiler == "unarmed")
    )
    recording = hum()
    for _ in range(1 + (spoiler == "replay")):
        door.say("impostor" if spoiler == "far" else "near", samples=recording, credit=0.7)
    if spoiler == "another try":
        door.say(user="bob")
    assert not any(credits(door).values())


def test_standings_follow_the_rules():
    door = Doorstep()
    door.guard.set_rules({"a": Access(security="strict"), "b": Access(suspended=True), "c": Access(uses=2)})
    assert door.guard.standings(door.now) == {"a": Standing("strict"), "b": Standing(lapsed=True)}


def test_an_accept_is_a_lesson_with_that_users_near_miss_just_before():
    door, miss = Doorstep(), hum()
    door.say("near", samples=miss)
    (lesson,) = only(Lesson, door.say())
    assert lesson.miss.samples is miss
    door.say("near", "bob")
    assert only(Lesson, door.say())[0].miss is None


def test_nothing_is_learned_from_a_replay_a_refusal_or_a_guessers_luck():
    door, recording = Doorstep(), hum()
    door.say(samples=recording)
    events = door.say(samples=recording) + door.say("near") + door.say()
    door.guard.set_rules({"alice": Access(suspended=True)})
    events += door.say()
    assert (reasons(events), only(Lesson, events)) == (["replay", "no_match", "match", "suspended"], [])


def test_nothing_is_learned_from_a_failed_challenge():
    door = Doorstep(challenge=Challenge(enabled=True))
    events = door.say() + door.wait(60)
    assert (reasons(events), only(Lesson, events)) == (["challenge_failed"], [])


@pytest.mark.parametrize("enabled", [False, True])
def test_only_fresh_near_misses_are_kept_and_only_if_asked(enabled):
    door, recording = Doorstep(near_misses=NearMisses(enabled=enabled)), hum()
    first = door.say("near", samples=recording, hint="too_far")
    rest = door.say("near", samples=recording) + door.say("impostor") + door.say()
    (outcome,) = only(Outcome, first)
    assert outcome.hint == "too_far"
    assert [miss.id for miss in only(NearMiss, first + rest)] == [outcome.decision.id] * enabled


def test_a_lockout_has_its_own_sound_which_wrong_phrases_earn_too():
    guessed, talked = Doorstep(), Doorstep()
    heard = [sound for _ in range(6) for sound in sounds(guessed.say("impostor"))]
    assert heard == ["reject"] * 5 + ["locked_out"] == [s for _ in range(6) for s in sounds(talked.talk())]
    assert sounds(talked.say() + talked.talk()) == ["accept", "reject"]


@pytest.mark.parametrize("required", [False, True])
def test_being_armed_has_its_own_sound(required):
    door = Doorstep(arming=Arming(required=required))
    assert sounds(door.guard.arm(door.now)) == ["armed"] * required
