"""A take as it would sound in other conditions. Seeded, so that the same takes always make the same model."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import ArrayLike

from edgevoice.values import RATE_HZ, Samples

LEVEL, HISS = 0.05, 1.5e-4
TELEPHONE_HZ = (250, 350, 3300, 3500)
SPEEDS = (0.76, 1.3, 0.86, 1.16)

Copies = dict[str, list[Samples]]


def copies_of(clips: Sequence[Samples]) -> Copies:
    """A fixed number of each kind, from the clips in turn.

    The `cohort` are other speeds: other voices, saying the same words through the same microphone and room.
    """
    rng, turn = np.random.default_rng(0), cycle(clips)
    return {
        "door": [at_a_door(next(turn), rng) for _ in range(6)],
        "clipped": [_clipped(next(turn), rng.uniform(9, 15)) for _ in range(3)],
        "cohort": [soxr.resample(next(turn), RATE_HZ * speed, RATE_HZ) for speed in SPEEDS],
    }


def levelled(samples: Samples) -> Samples:
    """At one level, over one faint hiss, so that empty bands are alike whatever emptied them."""
    hiss = np.random.default_rng(0).standard_normal(len(samples), np.float32)
    return samples * np.float32(LEVEL / _level(samples)) + np.float32(HISS) * hiss


def by_telephone(samples: Samples) -> Samples:
    return levelled(_filtered(samples, TELEPHONE_HZ, (0, 1, 1, 0)))


def at_a_door(samples: Samples, rng: Generator) -> Samples:
    """Some echo, and loud noise of a random colour that comes and goes."""
    echoed = _in_a_room(samples, rng, rng.uniform(5, 15))
    hz = np.geomspace(60, RATE_HZ / 2, 9)
    colour = hz ** rng.uniform(-1, 0) * _gain(rng.uniform(-8, 8, len(hz)))
    gusts_db = rng.normal(0, rng.uniform(0, 6), 5 * len(samples) // RATE_HZ + 2)
    swell = _gain(np.interp(np.linspace(0, 1, len(samples)), np.linspace(0, 1, len(gusts_db)), gusts_db))
    noise = _filtered(rng.standard_normal(len(samples), np.float32), hz, colour) * swell
    noisy: Samples = echoed + noise * (_gain(-rng.uniform(5, 13)) * _level(echoed) / _level(noise))
    return noisy


def _in_a_room(samples: Samples, rng: Generator, direct_db: float) -> Samples:
    decay_s = rng.uniform(0.3, 0.7)
    seconds = np.arange(round(decay_s * RATE_HZ)) / RATE_HZ
    room = (rng.normal(size=len(seconds)) * 1e-3 ** (seconds / decay_s) * (seconds > 0.0025)).astype(
        np.float32
    )
    room *= _gain(-direct_db) / np.linalg.norm(room)
    room[0] = 1
    size = _transform_size(len(samples) + len(room))
    return np.asarray(
        np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(room, size))[: len(samples)], np.float32
    )


def _clipped(samples: Samples, over_db: float) -> Samples:
    limit = np.abs(samples).max() * _gain(-over_db)
    return np.asarray(np.clip(samples, -limit, limit), np.float32)


def _filtered(samples: Samples, hz: ArrayLike, gains: ArrayLike) -> Samples:
    size = _transform_size(len(samples) + 512)
    response = np.interp(np.fft.rfftfreq(size, 1 / RATE_HZ), hz, gains).astype(np.float32)  # type: ignore[arg-type]
    return np.asarray(np.fft.irfft(np.fft.rfft(samples, size) * response)[: len(samples)], np.float32)


def _transform_size(least: int) -> int:
    return -(-least // 8192) * 8192


def _gain(decibels: ArrayLike) -> Samples:
    return np.asarray(10 ** (np.asarray(decibels) / 20), np.float32)


def _level(samples: Samples) -> float:
    return float(np.sqrt(np.square(samples).mean())) + 1e-12
