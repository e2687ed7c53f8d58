"""What happens to speech on its way to the lock."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import parselmouth
import soundfile
from numpy.random import Generator

from edgevoice.engines.fused.copies import TELEPHONE_HZ
from edgevoice.values import RATE_HZ
from training.arrays import Array

LEAD, TAIL = 11_200, 16_000
"""Samples of background around the speech."""

Condition = Callable[[Array, Generator], Array]
Range = tuple[float, float]
Choice = TypeVar("Choice")


@cache
def read(path: Path) -> Array:
    audio: Array = soundfile.read(path, dtype="float32")[0]
    audio.flags.writeable = False
    return audio


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def level(audio: Array) -> float:
    return float(np.sqrt(audio @ audio / len(audio))) + 1e-12


def stretch_of(sound: Array, length: int, rng: Generator) -> Array:
    """From a random place, going round if need be."""
    first = rng.integers(len(sound))
    if first + length <= len(sound):
        return sound[first : first + length]
    return sound.take(np.arange(first, first + length), mode="wrap")


def pick(rng: Generator, choices: Sequence[Choice] | Array) -> Choice:
    return choices[int(rng.integers(len(choices)))]


def phrase_of(words: Iterable[Array], rng: Generator) -> Array:
    """The words with short pauses between them, at -26 dBFS."""
    parts = []
    for word in words:
        fade = np.minimum(np.minimum(np.arange(len(word)), np.arange(len(word))[::-1]) / 480, 1)
        parts += [word * fade, np.zeros(rng.integers(1600))]
    speech = np.concatenate(parts[:-1])
    return np.pad(speech * gain(-26) / level(speech), (LEAD, TAIL))


def through(stages: Iterable[Condition], audio: Array, rng: Generator) -> Array:
    for stage in stages:
        audio = stage(audio, rng)
    return audio


def convolved(audio: Array, response: Array) -> Array:
    size = 1 << (len(audio) + len(response)).bit_length()
    heard = np.fft.irfft(np.fft.rfft(audio, size) * np.fft.rfft(response, size))[: len(audio)]
    return heard * level(audio) / level(heard)


def filtered(audio: Array, hz: Sequence[float], gains: Sequence[float] | Array) -> Array:
    size = 1 << len(audio).bit_length()
    response = np.interp(np.fft.rfftfreq(size, 1 / RATE_HZ), hz, gains)
    return np.fft.irfft(np.fft.rfft(audio, size) * response)[: len(audio)]


def mixed(audio: Array, other: Array, below_db: float) -> Array:
    return audio + other * level(audio[LEAD:-TAIL]) / level(other) * gain(-below_db)


class Conditions:
    """Those that end in `_channel` draw one microphone or room, and return the condition that it makes.

    Rooms, noises, microphones and talk come from the train split, so those of the benchmarks stay unheard.
    """

    def __init__(self, split: Path) -> None:
        self._rooms, self._noises, self._microphones = (
            sorted((split / part).iterdir()) for part in ("rooms", "noise", "microphones")
        )
        self._talkers = sorted(split.glob("voices/[ls][so]-*"))[::8]

    def quiet(self, audio: Array, rng: Generator) -> Array:
        return audio

    def door(self, audio: Array, rng: Generator) -> Array:
        """Another tone colour, some echo and loud noise."""
        colour = 10 ** (rng.uniform(-6, 6, 5) / 20)
        audio = filtered(audio, [100, 300, 900, 2700, 8000], colour)
        return self.noise_channel(rng)(convolved(audio, self.room_response(rng, rng.uniform(5, 15))), rng)

    def clipped(self, audio: Array, rng: Generator) -> Array:
        return np.asarray(np.clip(audio / np.abs(audio).max() * gain(rng.uniform(6, 16)), -1, 1))

    def talk(self, audio: Array, rng: Generator, below_db: Range = (7, 16)) -> Array:
        other = np.concatenate([read(pick(rng, self._talkers)) for _ in range(3)])
        return mixed(audio, stretch_of(other, len(audio), rng), rng.uniform(*below_db))

    def faint_talk(self, audio: Array, rng: Generator) -> Array:
        return self.talk(audio, rng, (20, 32))

    def mood(self, audio: Array, rng: Generator) -> Array:
        """Another pitch, range, pace and effort in the same vocal tract, by Praat's overlap-add."""
        sound = parselmouth.Sound(audio[LEAD:-TAIL], RATE_HZ)
        median_hz = parselmouth.praat.call(sound.to_pitch(), "Get quantile", 0, 0, 0.5, "Hertz")
        if not np.isfinite(median_hz):
            return audio
        semitones, range_, pace = rng.uniform(-2, 6), rng.uniform(0.7, 1.6), rng.uniform(0.85, 1.2)
        parselmouth.praat.run(f"random_initializeWithSeedUnsafelyButPredictably({rng.integers(1 << 30)})")
        change = 1.0, median_hz * 2 ** (semitones / 12), range_, pace
        try:
            speech = parselmouth.praat.call(sound, "Change gender", 75, 600, *change).values[0]
        except parselmouth.PraatError:  # So wide a range would take the pitch below zero.
            return audio
        return filtered(np.pad(speech, (LEAD, TAIL)), [400, 2500], [1, gain(semitones)])

    def expected_telephone(self, audio: Array, rng: Generator) -> Array:
        """The very band to which a model's narrow part is cut, which suits impostors best."""
        return filtered(audio, TELEPHONE_HZ, (0, 1, 1, 0))

    def telephone_channel(self, rng: Generator) -> Condition:
        band, companded = self.telephone_band(rng), rng.random() < 0.4

        def by_wire(audio: Array, rng: Generator) -> Array:
            audio = filtered(audio, band, [0, 1, 1, 0])
            if companded:
                steps = np.rint(127 * np.log1p(255 * np.abs(audio)) / np.log(256))
                audio = filtered(np.sign(audio) * (256 ** (steps / 127) - 1) / 255, [3800, 4000], [1, 0])
            return audio

        return by_wire

    def room_channel(self, rng: Generator, direct_db: Range = (-8, 4)) -> Condition:
        response = self.room_response(rng, rng.uniform(*direct_db))
        return lambda audio, rng: convolved(audio, response)

    def microphone_channel(self, rng: Generator) -> Condition:
        response = self.microphone_response(rng)
        low_hz, high_hz = pick(rng, (20, 200, 450)), pick(rng, (5000, 6000, 9000))
        band = [low_hz / 2, low_hz, high_hz, high_hz + 300], [0, 1, 1, 0]
        return lambda audio, rng: filtered(convolved(audio, response), *band)

    def noise_channel(self, rng: Generator, snr_db: Range = (5, 16)) -> Condition:
        noise, below_db = read(pick(rng, self._noises)), rng.uniform(*snr_db)
        return lambda audio, rng: mixed(audio, stretch_of(noise, len(audio), rng), below_db)

    def room_response(self, rng: Generator, direct_db: float) -> Array:
        """A measured room at another size, or a synthetic one, `direct_db` below the direct sound."""
        if rng.random() < 0.5:
            room = read(pick(rng, self._rooms))
            late = room[np.abs(room).argmax() + 40 :]
            late = np.interp(np.arange(0, len(late), rng.uniform(0.8, 1.8)), np.arange(len(late)), late)
        else:
            seconds = np.arange(RATE_HZ) / RATE_HZ
            echoes = rng.normal(size=RATE_HZ) * (rng.random(RATE_HZ) < 0.02 + 20 * seconds)
            late = filtered(
                echoes * 1e-3 ** (seconds / rng.uniform(0.25, 1)), [1000, 8000], [1, rng.random()]
            )
        return np.concatenate([[1], np.zeros(39), late / np.linalg.norm(late) * gain(-direct_db)])

    def microphone_response(self, rng: Generator) -> Array:
        return read(pick(rng, self._microphones))

    def telephone_band(self, rng: Generator) -> tuple[float, ...]:
        """The corners of its passband, in hertz."""
        low_hz, high_hz = pick(rng, (60, 200, 300, 300, 400)), rng.uniform(3200, 3900)
        return low_hz - 50, low_hz + 50, high_hz - 100, high_hz + 100
