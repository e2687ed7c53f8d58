"""The lock in this process, a block at a time, for faults that must strike at an exact moment."""

import shutil

import numpy as np
import pytest
from fixtures.daemon import hiss
from fixtures.rig import Rig
from fixtures.voices import OTHER_PHRASE, STRANGER, speak
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevoice.adapters import microphone
from edgevoice.adapters.loudspeaker import Played
from edgevoice.adapters.microphone import Block
from edgevoice.adapters.streams import Stream
from edgevoice.events import Cue
from edgevoice.policy.guard import Guard
from edgevoice.settings import Sounds

MIDDLE = 24_000
"""Well inside the phrase."""


@pytest.fixture
def rig(owner_store):
    return Rig(owner_store)


def test_an_accept_is_published_before_the_disk_is_touched_and_saved_within_its_block(rig):
    audio, saved_before = speak(take=3), []
    rig.on_decision = lambda: saved_before.append(rig.store.memory.prints() + rig.store.memory.history())
    while not rig.opened and len(audio):
        rig.hear(audio[:640])
        audio = audio[640:]
    assert (rig.opened, saved_before) == (["owner"], [[]])
    assert len(rig.store.memory.prints()) == len(rig.store.memory.history()) == 1


def test_a_user_removed_in_mid_phrase_does_not_enter(rig):
    rig.hear(speak(take=3)[:MIDDLE])
    rig.store.remove("owner")
    rig.hear(speak(take=3)[MIDDLE:])
    assert [decision.event_type for decision in rig.decisions] == ["reject"]
    assert rig.store.memory.prints() == []


@pytest.mark.parametrize("audible", [False, True])
def test_only_a_silent_lock_reads_other_words_at_leisure(owner_store, audible):
    rig = Rig(owner_store, sounds=Sounds(enabled=audible))
    rig.hear(speak(OTHER_PHRASE)[:MIDDLE])
    assert rig.lock.urgent == audible
    rig.hear(speak(OTHER_PHRASE)[MIDDLE:])
    assert not rig.lock.urgent
    rig.hear(speak(take=3)[:-22_400])
    assert rig.lock.urgent


def test_an_overflow_drops_that_utterance_only(rig):
    rig.hear(speak(take=3)[:MIDDLE])
    rig.lock.step(Block(np.empty((0, 1), np.float32), after_gap=True))
    rig.hear(speak(take=3)[MIDDLE:])
    assert rig.decisions == []
    rig.hear(speak(take=4))
    assert rig.opened == ["owner"]


def test_stale_audio_is_not_judged(rig):
    rig.hear(speak(take=3), age_s=2)
    assert rig.decisions == []
    rig.hear(speak(take=4))
    assert rig.opened == ["owner"]


def test_an_accept_that_grows_stale_while_it_is_decided_is_withheld(rig, monkeypatch, caplog):
    hear = Guard.hear

    def slow_hear(*args):
        monkeypatch.setattr(microphone, "STALE_S", -1)
        return hear(*args)

    monkeypatch.setattr(Guard, "hear", slow_hear)
    rig.hear(speak(take=3))
    assert rig.opened == []
    assert "withheld" in caplog.text


@pytest.mark.parametrize("lent_until", [14_000, MIDDLE, 38_000])
def test_a_take_that_outlasts_a_loan_is_not_judged(rig, lent_until):
    rig.hear(speak(take=3)[:lent_until], deaf=True)
    rig.hear(speak(take=3)[lent_until:])
    assert rig.opened == []
    rig.hear(speak(take=4))
    assert rig.opened == ["owner"]


def test_the_locks_own_sound_is_no_try_even_if_it_says_the_passphrase(owner_store):
    played, finished = [], []

    class Loudspeaker:
        def play(self, sound, due_s):
            played.append(sound)
            return True

        def take_played(self, until_s):
            return [Played(finished.pop(), until_s)] if finished else []

    rig = Rig(owner_store, live=True, speaker=Loudspeaker(), sounds=Sounds(enabled=True))
    rig.hear(speak(voice=STRANGER))
    rig.hear(speak(take=3)[:-19_200])
    finished.append(played[0])
    rig.hear(hiss(2))
    assert (len(rig.decisions), played) == (1, [Cue("reject")])
    rig.hear(speak(take=4))
    assert (rig.opened, played[1:]) == (["owner"], [Cue("accept")])


@settings(max_examples=5)
@given(size=st.integers(100, 50_000))
def test_how_input_is_cut_changes_no_decision(_owner_store, tmp_path_factory, size):
    audio = np.concatenate([speak(take=3), speak(voice=STRANGER)])[:, None]

    def decide(frames):
        rig = Rig(shutil.copytree(_owner_store, tmp_path_factory.mktemp("cut") / "store"))
        stream = Stream("", 16_000, 1, (audio[at : at + frames] for at in range(0, len(audio), frames)))
        while block := stream.read(rig.lock.urgent):
            rig.lock.step(block)
        return [(d.reason, d.score, d.start_s, d.end_s, d.decided_s) for d in rig.decisions]

    whole = decide(len(audio))
    assert len(whole) == 2
    assert decide(size) == whole
