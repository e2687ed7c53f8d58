import json
import logging
from datetime import UTC, datetime, timedelta

import pytest
from fixtures.broker import KEY, decision_fields
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.adapters import throttle
from edgevoice.adapters.mqtt import freshness
from edgevoice.adapters.mqtt.commands import Arm, arm_in
from edgevoice.adapters.mqtt.freshness import MAX_AGE_S, Ignored, Sieve
from edgevoice.adapters.mqtt.messages import Message
from edgevoice.events import Decision

NOW = datetime(2027, 1, 1, 12, tzinfo=UTC)


def message(retained=False, **changes):
    return Message("t", json.dumps(decision_fields(**{"time": NOW.isoformat()} | changes)).encode(), retained)


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.integers(-4000, 4000), st.booleans())))
def test_whatever_passes_is_timely_unretained_and_passes_once(arrivals):
    sieve, passed = Sieve(KEY, "door"), []
    for name, age_ms, retained in arrivals:
        if isinstance(sieve.sift(message(retained, id=name), NOW + timedelta(milliseconds=age_ms)), Decision):
            assert abs(age_ms) <= MAX_AGE_S * 1000 and not retained
            passed.append(name)
    assert len(passed) == len(set(passed))


@pytest.mark.parametrize("time", ["2027-01-01T12:00:00Z", "2027-01-01T17:30:01.999+05:30"])
def test_any_time_zone_and_extra_fields_are_understood(time):
    payload = json.dumps(decision_fields(time=time) | {"added_later": 1}).encode()
    assert Sieve(KEY, "door").sift(Message("t", payload), NOW).user == "alice"


@pytest.mark.parametrize(
    "changes",
    [
        *({"time": "2027-01-01T12:00:00"}, {"time": "now"}, {"time": None}, {"id": ""}, {"id": "a" * 200}),
        *({"user": None}, {"reason": "replay"}, {"event_type": "ACCEPT"}, {"user": "a" * 9000}),
        *({"score": float("nan")}, {"user": "\ud800"}),
    ],
)
def test_an_accept_that_is_not_exactly_right_is_malformed(changes):
    assert Sieve(KEY, "door").sift(message(**changes), NOW) == Ignored("malformed")


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00"])
def test_the_ends_of_time_are_merely_untimely(time):
    assert Sieve(KEY, "door").sift(message(time=time), NOW).flaw in ("stale", "future")


def test_one_dated_ahead_does_not_pass_when_its_time_comes():
    sieve, early = Sieve(KEY, "door"), message()
    assert sieve.sift(early, NOW - timedelta(hours=1)).flaw == "future"
    assert sieve.sift(early, NOW).flaw == "duplicate"


def test_the_memory_of_ids_is_bounded(monkeypatch):
    monkeypatch.setattr(freshness, "REMEMBERED_IDS", 2)
    sieve = Sieve(KEY, "door")
    assert [isinstance(sieve.sift(message(id=name), NOW), Decision) for name in "abacba"] == [
        1,
        1,
        0,
        1,
        0,
        1,
    ]


@given(st.binary() | st.just(b'{"x":' + b"[" * 8000))
def test_noise_is_neither_a_decision_nor_a_command_for_a_user(payload):
    assert Sieve(KEY, "door").sift(Message("t", payload), NOW) == Ignored("malformed")
    assert arm_in(Message("t", payload), NOW) == (Arm() if payload.strip() == b"{}" else Ignored("malformed"))


def test_a_repeated_line_is_logged_once_a_minute_and_varied_ones_are_capped(caplog):
    now = 0.0
    log = throttle.Throttle(logging.getLogger("test"), lambda: now)
    for now in (0.0, 1.0, 59.0, 61.0):
        log.warning("again")
        log.warning(f"at {now:g}")
    assert caplog.messages == ["again", "at 0", "at 1", "at 59", "again", "at 61"]
    caplog.clear()
    now = 1000.0
    for number in range(1000):
        log.warning(str(number))
    assert len(caplog.messages) == throttle.MAX_LINES
