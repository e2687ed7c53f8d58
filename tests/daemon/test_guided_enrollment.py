"""Enrolment at the microphone: the dialogue on scripted audio, then through PortAudio and a running lock."""

import io
import sys
from contextlib import closing, nullcontext

import numpy as np
import pytest
from fixtures.daemon import hiss
from fixtures.rig import Rig
from fixtures.voices import GUEST, OTHER_PHRASE, STRANGER, save, speak

from edgevoice.adapters import lending
from edgevoice.adapters.microphone import Block
from edgevoice.adapters.store import Store
from edgevoice.cli import listening
from edgevoice.errors import AudioError
from edgevoice.settings import Settings


class Script:
    """A microphone, and the clock that goes with it. None stands for an overflow."""

    name, rate_hz, channels = "script", 16_000, 1

    def __init__(self, parts):
        self.now_s = 0.0
        self._blocks = self._cut([*parts, hiss(60)])

    def _cut(self, parts):
        for part in parts:
            if part is None:
                yield Block(np.empty((0, 1), np.float32), after_gap=True)
                continue
            for at in range(0, len(part), 640):
                self.now_s += 0.04
                yield Block(part[at : at + 640, None].astype(np.float32), self.now_s)

    def read(self, urgent):
        return next(self._blocks)


@pytest.fixture
def enroll(cli, monkeypatch, tmp_path):
    def run(parts, *args, typed=""):
        script = Script(parts)
        monkeypatch.setattr(listening, "any_microphone", lambda *_: nullcontext(script))
        monkeypatch.setattr(listening, "uptime_s", lambda: script.now_s)
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        return cli("enroll", "owner", "--store", tmp_path / "store", *(args or ["--takes", 3]))

    return run


def takes(*numbers):
    return [speak(take=number) for number in numbers]


def grunt():
    return np.concatenate([speak()[:13_600], hiss(1.5)])


def clipped(take):
    return np.clip(speak(take=take) * 8, -1, 1)


@pytest.mark.parametrize(
    ("flawed", "reason"),
    [
        (lambda: [clipped(5)], "clipped"),
        (lambda: [grunt()], "too short"),
        (lambda: [hiss(1, 0.02), speak(take=5) + hiss(9, 0.02)[: len(speak(take=5))]], "too noisy"),
        (lambda: [speak(take=5)[:24_000], None, speak(take=5)[24_000:]], "audio was lost"),
        (lambda: [hiss(13)], "Nothing heard"),
    ],
)
def test_a_flawed_take_is_explained_and_asked_for_again(enroll, flawed, reason):
    outcome = enroll([*flawed(), *takes(0, 1, 2)])
    assert outcome.status == 0, outcome.err
    assert reason in outcome.err
    assert [outcome.err.count(f"Take {number} of 3") for number in (1, 2, 3)] == [2, 1, 1]


def test_a_take_unlike_the_others_is_recorded_again(enroll):
    outcome = enroll([*takes(0), speak(OTHER_PHRASE), *takes(1, 2)])
    assert outcome.status == 0, outcome.err
    assert "Take 2 is unlike the others" in outcome.err
    assert "3 takes" in outcome.out


def test_a_flaw_that_is_not_hopeless_is_kept_the_second_time(enroll):
    outcome = enroll([clipped(5), clipped(0), *takes(1, 2, 3)])
    assert outcome.status == 0, outcome.err
    assert "Kept all the same" in outcome.err


@pytest.mark.parametrize(("count", "reason"), [(0, "no speech"), (6, "no usable take")])
def test_it_gives_up_and_saves_nothing(enroll, tmp_path, count, reason):
    outcome = enroll([grunt()] * count)
    assert outcome.status == 1
    assert reason in outcome.err
    assert Store.open(tmp_path / "store").users() == []


@pytest.mark.parametrize(("typed", "kept"), [("\n", 6), ("n\n", 5), ("", 5)])
def test_five_varied_takes_end_with_a_try_that_may_be_kept(enroll, tmp_path, typed, kept):
    outcome = enroll(takes(0, 1, 2, 3, 4, 5), "--replace", typed=typed)
    assert outcome.status == 0, outcome.err
    assert all(
        words in outcome.err for words in ("further off", "quicker", "quietly", "Try it now", "Accepted")
    )
    assert Store.open(tmp_path / "store").user("owner").takes == kept


def test_a_strangers_try_is_rejected_and_never_offered(enroll, tmp_path):
    outcome = enroll([*takes(0, 1, 2), speak(voice=STRANGER)], typed="y\n")
    assert "Rejected" in outcome.err and "Keep it" not in outcome.err
    assert (outcome.status, Store.open(tmp_path / "store").user("owner").takes) == (0, 3)


def test_a_recording_of_a_discarded_take_or_of_the_try_does_not_open(enroll, tmp_path):
    assert enroll([clipped(5), *takes(0, 1, 2, 3)]).status == 0
    rig = Rig(tmp_path / "store")
    for take in (5, 3, 4):
        rig.hear(speak(take=take))
    assert rig.verdicts == ["replay", "replay", "owner"]


def test_digits_are_recorded_round_by_round(enroll, owner_store):
    words = [speak(str(digit), take=take) for take in range(2) for digit in range(10)]
    outcome = enroll(words, "--digits", "--takes", 2)
    assert outcome.status == 0, outcome.err
    assert [len(takes) for takes in Store.open(owner_store).enrollment("owner").digits] == [2] * 10


def test_the_meter_shows_level_and_clipping():
    quiet, loud = listening.meter(-60, False), listening.meter(-3, True)
    assert 0 < quiet.count("#") < loud.count("#")
    assert "too loud" in loud
    assert "no signal" in listening.meter(listening.level_db(np.full((9, 2), 0.25, np.float32)), False)


def test_enrolment_at_the_device_itself(launch, doorway, cli, tmp_path):
    doorway.start_background()
    guided = launch("enroll", "guest", "--takes", 3, "--store", tmp_path / "store", env=doorway.env)
    for take in range(3):
        guided.wait_for_log(f"Take {take + 1} of 3")
        doorway.play(speak(OTHER_PHRASE, GUEST, take))
    guided.wait_for_log("Try it now")
    doorway.play(speak(OTHER_PHRASE, GUEST, 4))
    assert guided.finish() == 0 and "Accepted" in guided.log, guided.log
    fresh = save(tmp_path / "fresh.wav", speak(OTHER_PHRASE, GUEST, 3))
    assert cli("verify", fresh, "--store", tmp_path / "store").status == 0


def test_takes_lent_by_the_running_lock_never_open_the_door(live_lock, launch, doorway, owner_store):
    doorway.start_background()
    lock = live_lock(owner_store)
    guided = launch("enroll", "owner", "--add", "--takes", 1, "--store", owner_store, env=doorway.env)
    guided.wait_for_log("Take 1 of 1")
    assert len(doorway.captures()) == 1
    doorway.play(speak(take=3))
    guided.wait_for_log("Try it now")
    doorway.play(speak(take=5))
    assert guided.finish() == 0 and "Accepted" in guided.log, guided.log
    lock.wait_for_log("microphone is back", 2)
    assert lock.rows == []
    doorway.play(speak(take=4))
    assert lock.wait_for_verdicts(1) == ["owner"]


def test_a_take_spoken_after_the_command_died_does_not_open(live_lock, launch, doorway, owner_store):
    doorway.start_background()
    lock = live_lock(owner_store)
    guided = launch("enroll", "owner", "--add", "--store", owner_store, env=doorway.env)
    guided.wait_for_log("Take 1 of 3").popen.kill()
    lock.wait_for_log("broke off")
    doorway.play(np.concatenate([speak(take=3), hiss(1)]))
    assert (lock.stop(), lock.rows) == (0, [])


@pytest.mark.parametrize(("blocks", "each_s"), [(400, 0.04), (3, 400)], ids=["unread", "overlong"])
def test_every_loan_times_out(tmp_path, monkeypatch, blocks, each_s):
    directory = tmp_path / ("long" * 40)
    directory.mkdir()
    block, now_s = Block(hiss(0.04)[:, None]), [0.0]
    monkeypatch.setattr(lending, "uptime_s", lambda: now_s[0])
    with (
        lending.claim(directory, "door"),
        closing(lending.Lender(directory, "door", "usb", 16_000, 1)) as lender,
    ):
        assert not lender.offer(block)
        borrowed = lending.Borrowed
        monkeypatch.setattr(lending, "Borrowed", lambda link: lender.offer(block) and borrowed(link))
        with lending.any_microphone(directory, Settings(), pytest.fail) as microphone:
            assert np.array_equal(microphone.read(urgent=True).audio, block.audio)
            with (
                pytest.raises(AudioError, match="not lending"),
                lending.any_microphone(directory, Settings(), None),
            ):
                pass
            for _ in range(blocks):
                now_s[0] += each_s
                assert lender.offer(block)
            assert not lender.lending
            now_s[0] += lending.DEAF_S
            assert not lender.offer(block)
