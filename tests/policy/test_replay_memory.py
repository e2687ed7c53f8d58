import subprocess
from collections import Counter

import numpy as np
import pytest
import soundfile
import soxr
from fixtures.doorstep import attempt, hum
from fixtures.voices import speak
from hypothesis import given
from hypothesis.extra.numpy import arrays

from edgevoice.events import AttemptPrint
from edgevoice.policy.prints import COPY_LIKENESS, PRINT_BYTES, Sound, make_print
from edgevoice.policy.replay import ReplayMemory, print_rows
from edgevoice.values import RATE_HZ


def hear(memory, samples, kind="owner", user="alice"):
    saved = memory.hear(attempt(kind, user, samples))
    memory.end_utterance()
    return saved


def is_copy(memory, samples):
    return hear(memory, samples).added.kind == "copy"


def in_a_room(audio):
    """An echo as loud as the direct sound, and noise 10 dB down."""
    rng = np.random.default_rng(0)
    echo = rng.normal(size=2400) * np.exp(-np.arange(2400) / 500)
    audio = audio + np.convolve(audio, echo / np.linalg.norm(echo))[: len(audio)]
    return (audio + rng.normal(0, audio.std() / 3, len(audio))).astype(np.float32)


def through_a_small_loudspeaker(audio):
    hertz = np.fft.rfftfreq(len(audio), 1 / RATE_HZ)
    response = (1j * hertz / (500 + 1j * hertz)) ** 4 / (1 + 1j * hertz / 3400) ** 4
    return np.tanh(5 * np.fft.irfft(np.fft.rfft(audio) * response)).astype(np.float32)


def at_tempo(audio, tempo):
    raw = ["-t", "f32", "-r", str(RATE_HZ), "-c", "1", "-"]
    command = ["sox", "-V0", *raw, *raw, "tempo", "-s", str(tempo)]
    return np.frombuffer(subprocess.check_output(command, input=audio.tobytes()), np.float32)


CHANGES = {
    "inverted and faint": lambda audio: audio * np.float32(-0.003),
    "cut differently": lambda audio: audio[16_037:-23_000],
    "room": in_a_room,
    "loudspeaker": through_a_small_loudspeaker,
    **{
        f"{speed} times as fast": lambda audio, speed=speed: soxr.resample(audio, speed * RATE_HZ, RATE_HZ)
        for speed in (0.9, 0.96, 0.993, 1.001, 1.035, 1.1)
    },
    **{
        f"at {tempo} times the tempo": lambda audio, t=tempo: at_tempo(audio, t)
        for tempo in (0.9, 0.97, 1.06, 1.1)
    },
}


@pytest.fixture(scope="module")
def full():
    """2,000 prints of one voice-like tone."""
    tones = [hum(seed) for seed in range(100)]
    tones = [soxr.resample(tone, 1 + step / 40, 1, "QQ") for step in range(-10, 10) for tone in tones]
    return [AttemptPrint(n, "alice", "passed", make_print(tone)) for n, tone in enumerate(tones)]


@pytest.mark.parametrize("change", CHANGES)
def test_a_full_memory_knows_a_changed_copy_from_a_fresh_take(full, change):
    memory = ReplayMemory(2000, full)
    assert not is_copy(memory, speak(take=0)[11_200:-19_200])
    assert not is_copy(memory, CHANGES[change](speak(take=1)))
    assert is_copy(memory, CHANGES[change](speak(take=0)))


def test_a_full_memory_holds_its_oldest_print_until_it_must_go(full):
    memory = ReplayMemory(2000, full)
    saved = hear(memory, soxr.resample(hum(0), 0.75, 1))
    assert (saved.added.kind, saved.evicted) == ("copy", (0,))


def test_mains_hum_does_not_make_takes_alike():
    memory = ReplayMemory(2000, [])
    for take in range(4):
        audio = speak(take=take)
        angle = 2 * np.pi * 50 * np.arange(len(audio)) / RATE_HZ
        mains = sum(0.02 * np.sin(harmonic * angle) for harmonic in range(1, 28))
        assert not is_copy(memory, (audio + mains).astype(np.float32))


def test_enrolment_takes_are_never_evicted():
    memory = ReplayMemory(3, [])
    hear(memory, hum(1))
    memory.protect([make_print(hum(0))])
    assert is_copy(memory, hum(1))
    assert not any(is_copy(memory, hum(seed)) for seed in range(2, 12))
    assert is_copy(memory, hum(0))
    assert not is_copy(memory, hum(1))


@pytest.mark.parametrize("flood", ["copies", "near misses", "another user"])
def test_a_flood_cannot_flush_the_owner_out(flood):
    memory, kept = ReplayMemory(40, []), {}
    owner = [(hum(seed), "owner", "alice") for seed in range(40)]
    intruder = {
        "copies": lambda n: (hum(39), "owner", "alice"),
        "near misses": lambda n: (hum(100 + n), "near", "alice"),
        "another user": lambda n: (hum(100 + n), "owner", "bob"),
    }[flood]
    for heard in owner + [intruder(n) for n in range(100)]:
        saved = hear(memory, *heard)
        kept[saved.added.serial] = (saved.added.user, saved.added.kind)
        for serial in saved.evicted:
            del kept[serial]
    assert len(kept) == 40
    assert Counter(kept.values())["alice", "passed"] >= (19 if flood == "another user" else 31)
    assert is_copy(memory, hum(21))


def test_a_removed_user_is_forgotten():
    memory = ReplayMemory(2, [])
    hear(memory, hum(0), user="bob")
    hear(memory, hum(1))
    memory.forget_all_but({"alice"})
    saved = hear(memory, hum(0))
    assert (saved.added.kind, saved.evicted) == ("passed", ())
    assert is_copy(memory, hum(1))


def test_unusable_and_surplus_prints_are_evicted():
    datas = [b"", b"\0" * PRINT_BYTES, *(make_print(hum(seed)) for seed in range(4))]
    memory = ReplayMemory(3, [AttemptPrint(n, "alice", "passed", data) for n, data in enumerate(datas)])
    saved = hear(memory, hum(0))
    assert (saved.added.kind, saved.evicted) == ("copy", (0, 1, 2, 3))


@pytest.mark.parametrize("length", [0, 1, 1023, 1300, 30 * RATE_HZ])
def test_silence_of_any_length_is_like_nothing(length):
    sound = Sound(np.zeros(length, np.float32))
    assert len(sound.print) == PRINT_BYTES
    rows = print_rows([sound.print, make_print(hum(0))])
    assert (sound.likeness(rows), sound.stretched_likeness(rows)) == (0, pytest.approx(0, abs=0.01))


def test_a_long_utterance_is_remembered():
    memory, long = ReplayMemory(3, []), np.concatenate([hum(seed) for seed in range(6)])
    assert [is_copy(memory, long), is_copy(memory, in_a_room(long))] == [False, True]


@given(arrays(np.uint8, (3, PRINT_BYTES - 1)))
def test_damaged_prints_do_not_hide_a_sound_one(damaged):
    sound = Sound(hum(0))
    assert sound.likeness(np.vstack([damaged, print_rows([sound.print])])) > COPY_LIKENESS
    assert np.isfinite(sound.stretched_likeness(damaged))


def test_real_takes_are_fresh_and_their_door_copies_are_not(trials):
    def speech(path):
        return soundfile.read(path, dtype="float32")[0][11_200:-16_000]

    memory = ReplayMemory(2000, [])
    memory.protect([make_print(speech(path)) for path in trials.glob("enroll/*/*/*.wav")])
    flagged, caught = (
        np.mean([is_copy(memory, speech(path)) for path in sorted(trials.glob(f"{name}/*/*/*.wav"))])
        for name in ("quiet", "door")
    )
    assert flagged <= 0.01
    assert caught >= 0.99


def test_doors_that_share_their_prints_stay_within_one_memory():
    doors, saved = [ReplayMemory(6, []), ReplayMemory(6, [])], {}
    for seed in range(20):
        save = hear(doors[seed % 3 % 2], hum(seed))
        saved[save.added.serial] = save.added
        for serial in save.evicted:
            del saved[serial]
        for door in doors:
            door.remember([save.added])
    assert [entry.data for entry in saved.values()] == [make_print(hum(seed)) for seed in range(14, 20)]
    assert all(is_copy(door, hum(14)) for door in doors)
