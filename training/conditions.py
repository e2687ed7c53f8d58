"""What happens to speech on its way to the lock. Each condition maps audio and a generator to audio."""

from functools import cache
from pathlib import Path

import numpy as np
import parselmouth
import soundfile

from edgevoice.engines.fused.copies import TELEPHONE_HZ
from edgevoice.values import RATE_HZ

LEAD, TAIL = 11_200, 16_000
"""Samples of background around the speech."""


@cache
def read(path: Path):
    audio = soundfile.read(path, dtype="float32")[0]
    audio.flags.writeable = False
    return audio


def gain(decibels):
    return 10 ** (decibels / 20)


def level(audio):
    return np.sqrt(np.mean(np.square(audio))) + 1e-12


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def phrase_of(words, rng):
    """The words with short pauses between them, at -26 dBFS."""
    parts = []
    for word in words:
        fade = np.minimum(np.minimum(np.arange(len(word)), np.arange(len(word))[::-1]) / 480, 1)
        parts += [word * fade, np.zeros(rng.integers(1600))]
    speech = np.concatenate(parts[:-1])
    return np.pad(speech * gain(-26) / level(speech), (LEAD, TAIL))


def convolved(audio, response):
    size = 1 << (len(audio) + len(response)).bit_length()
    heard = np.fft.irfft(np.fft.rfft(audio, size) * np.fft.rfft(response, size))[: len(audio)]
    return heard * level(audio) / level(heard)


def filtered(audio, hz, gains):
    size = 1 << len(audio).bit_length()
    response = np.interp(np.fft.rfftfreq(size, 1 / RATE_HZ), hz, gains)
    return np.fft.irfft(np.fft.rfft(audio, size) * response)[: len(audio)]


def mixed(audio, other, below_db):
    return audio + other * level(audio[LEAD:-TAIL]) / level(other) * gain(-below_db)


class Conditions:
    """Those that end in `_channel` draw one microphone or room, and return the condition that it makes.

    Rooms, noises, microphones and talk come from the train split, so those of the benchmarks stay unheard.
    """

    def __init__(self, split: Path):
        self._rooms, self._noises, self._microphones = (
            sorted((split / part).iterdir()) for part in ("rooms", "noise", "microphones")
        )
        self._talkers = sorted(split.glob("voices/[ls][so]-*"))[::8]

    def quiet(self, audio, rng):
        return audio

    def door(self, audio, rng):
        """Another tone colour, some echo and loud noise."""
        colour = gain(rng.uniform(-6, 6, 5))
        audio = filtered(audio, [100, 300, 900, 2700, 8000], colour)
        return self.noise_channel(rng)(convolved(audio, self.room_response(rng, rng.uniform(5, 15))), rng)

    def clipped(self, audio, rng):
        return np.clip(audio / np.abs(audio).max() * gain(rng.uniform(6, 16)), -1, 1)

    def talk(self, audio, rng, below_db=(7, 16)):
        other = np.concatenate([read(pick(rng, self._talkers)) for _ in range(3)])
        return mixed(audio, self._stretch_of(other, len(audio), rng), rng.uniform(*below_db))

    def faint_talk(self, audio, rng):
        return self.talk(audio, rng, (20, 32))

    def mood(self, audio, rng):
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

    def expected_telephone(self, audio, rng):
        """The very band to which a model's narrow part is cut, which suits impostors best."""
        return filtered(audio, TELEPHONE_HZ, (0, 1, 1, 0))

    def telephone_channel(self, rng):
        low_hz, high_hz, companded = (
            pick(rng, (60, 200, 300, 300, 400)),
            rng.uniform(3200, 3900),
            rng.random() < 0.4,
        )

        def through(audio, rng):
            band = [low_hz - 50, low_hz + 50, high_hz - 100, high_hz + 100], [0, 1, 1, 0]
            audio = filtered(audio, *band)
            if companded:
                steps = np.rint(127 * np.log1p(255 * np.abs(audio)) / np.log(256))
                audio = filtered(np.sign(audio) * (256 ** (steps / 127) - 1) / 255, [3800, 4000], [1, 0])
            return audio

        return through

    def room_channel(self, rng, direct_db=(-8, 4)):
        response = self.room_response(rng, rng.uniform(*direct_db))
        return lambda audio, rng: convolved(audio, response)

    def microphone_channel(self, rng):
        response = read(pick(rng, self._microphones))
        low_hz, high_hz = pick(rng, (20, 200, 450)), pick(rng, (5000, 6000, 9000))
        band = [low_hz / 2, low_hz, high_hz, high_hz + 300], [0, 1, 1, 0]
        return lambda audio, rng: filtered(convolved(audio, response), *band)

    def noise_channel(self, rng, snr_db=(5, 16)):
        noise, below_db = read(pick(rng, self._noises)), rng.uniform(*snr_db)
        return lambda audio, rng: mixed(audio, self._stretch_of(noise, len(audio), rng), below_db)

    def room_response(self, rng, direct_db):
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

    @staticmethod
    def _stretch_of(sound, length, rng):
        return np.resize(np.roll(sound, rng.integers(len(sound))), length)
