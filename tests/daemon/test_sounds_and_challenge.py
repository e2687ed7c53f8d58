"""The lock's speaker is wired straight to its microphone here: the loudest echo there can be."""

import subprocess

import numpy as np
import pytest
from fixtures.broker import eventually
from fixtures.daemon import hiss, run_args, verdicts
from fixtures.voices import STRANGER, save, speak

from edgevoice.adapters.loudspeaker import cue_clips, spoken
from edgevoice.errors import AudioError
from edgevoice.settings import Sounds

CHALLENGE = {"enabled": True, "answer_s": 8}


def answer(digits):
    return np.concatenate([speak(str(digit), take=4)[9600:-17_600] for digit in digits] + [hiss(1.5)])


@pytest.fixture
def digit_store(owner_store, cli, tmp_path):
    files = [save(tmp_path / f"{d}-{t}.wav", speak(str(d), take=t)) for d in range(10) for t in range(3)]
    outcome = cli("enroll", "owner", "--digits", *files, "--store", owner_store)
    assert outcome.status == 0, outcome.err
    return owner_store


@pytest.fixture
def loudness(doorway):
    """The loudest sample at the doorway since the last call."""
    with (doorway.home / "heard.raw").open("w+b") as sink, (doorway.home / "heard.raw").open("rb") as source:
        command = ["parec", "--format=float32le", "--channels=1", "--latency-msec=50"]
        with subprocess.Popen(command, env=doorway.env, stdout=sink) as recorder:
            yield lambda: np.abs(np.fromfile(source, "<f4")).max(initial=0)
            recorder.kill()


def test_a_reject_sounds_once_and_is_not_heard_as_another_try(
    live_lock, doorway, owner_store, write_config, loudness
):
    doorway.start_background()
    lock = live_lock(owner_store, *write_config(sounds={"enabled": True}))
    doorway.play(speak(voice=STRANGER) / 8)
    eventually(lambda: loudness() > 0.3)
    doorway.play(hiss(2))
    doorway.play(speak(take=3) / 8)
    eventually(lambda: loudness() > 0.3)
    doorway.play(hiss(1.5))
    assert (lock.stop(), verdicts(lock.rows)) == (0, ["no_match", "owner"])


def test_a_missing_speaker_stops_nothing(live_lock, doorway, owner_store, write_config):
    lock = live_lock(owner_store, *write_config(sounds={"enabled": True, "speaker": "gone"}))
    doorway.play(speak(take=3))
    assert lock.wait_for_log("no free speaker").wait_for_verdicts(1) == ["owner"]


def test_a_configured_sound_replaces_its_tone_and_a_bad_one_is_named(tmp_path):
    chime = save(tmp_path / "chime.wav", hiss(1, 0.1), 22_050)
    clips = cue_clips(Sounds(accept=str(chime)))
    assert (clips["accept"][1], clips["reject"][1]) == (22_050, 16_000)
    with pytest.raises(AudioError, match="gone"):
        cue_clips(Sounds(reject=str(tmp_path / "gone.wav")))


def test_the_prompt_names_its_cure_without_espeak(monkeypatch):
    assert len(spoken([1, 2, 3, 4])[0]) > len(spoken([1])[0])
    monkeypatch.setenv("PATH", "")
    with pytest.raises(AudioError, match="apt install espeak-ng"):
        spoken([1])


def test_the_challenge_is_spoken_and_published_and_the_prompt_is_no_answer(
    live_lock, doorway, digit_store, broker, write_config, loudness
):
    heard = broker.collect()
    doorway.start_background()
    lock = live_lock(digit_store, *write_config(challenge=CHALLENGE), broker=broker)
    doorway.play(speak(take=3) / 8)
    (prompt,) = heard.wait_for("prompt")
    eventually(lambda: loudness() > 0.2)
    while doorway.play(hiss(1)) or loudness() > 0.2:
        pass
    assert lock.rows == []
    doorway.play(answer(prompt["digits"]))
    assert lock.wait_for_verdicts(1) == ["owner"]


@pytest.mark.parametrize("mistake", [0, 1])
def test_the_challenge_works_on_piped_input(launch, digit_store, broker, write_config, mistake):
    heard = broker.collect()
    lock = launch(*run_args(digit_store, broker), "--input", "-", *write_config(challenge=CHALLENGE))
    lock.feed(speak(take=3))
    (prompt,) = heard.wait_for("prompt")
    lock.feed(hiss(0.5), answer([(digit + mistake) % 10 for digit in prompt["digits"]]), hiss(10))
    assert (lock.finish(), verdicts(lock.rows)) == (0, ["challenge_failed" if mistake else "owner"])
