"""What the encoder discards as too particular: how one person's spectrum moves through one phrase."""

from functools import cache

import numpy as np

from edgevoice.engines.fused.encoder import unit
from edgevoice.values import Floats

FORMANT_BANDS, HARMONIC_BANDS = 6.0, 2.5
RESOLVED = slice(2, 34)
"""The bands, up to about 1.4 kHz, that are narrow enough to part one harmonic from the next."""
TELEPHONE_HANDICAP = 0.08
TELEPHONE_BANDS, EMPTY = 56, 0.125
"""Audio sampled at 8 kHz fills the bands up to about 3.4 kHz, and leaves those past 4.4 kHz at the floor."""


@cache
def _less_its_neighbours(bands: int, width: float) -> Floats:
    nearness = np.exp(-np.square(np.subtract.outer(np.arange(bands), np.arange(bands)) / width) / 2)
    return np.asarray(np.eye(bands) - nearness / nearness.sum(axis=0), np.float32)


def peaks_of(spectrum: Floats) -> Floats:
    """Formants and harmonics, without the level and the slope."""
    return spectrum @ _less_its_neighbours(spectrum.shape[-1], FORMANT_BANDS)


def of_bands_heard(by_band: Floats, spectrum: Floats) -> Floats:
    """Bands that a recording never had are no evidence against its speaker, but fewer bands prove less."""
    narrow = spectrum[:, TELEPHONE_BANDS + 10 :].max() < EMPTY
    return by_band[:TELEPHONE_BANDS] - np.float32(TELEPHONE_HANDICAP) if narrow else by_band


def harmonics_of(spectrum: Floats) -> Floats:
    """A unit vector for each frame, which turns with the pitch."""
    return unit(spectrum @ _less_its_neighbours(spectrum.shape[-1], HARMONIC_BANDS)[:, RESOLVED])


def agreement(first: Floats, second: Floats) -> Floats:
    """How alike each frame's departures from the phrase's mean are, above what is usual in this saying."""
    mean = np.full(len(first), 1 / len(first), np.float32)
    cosines = np.vecdot(unit(first - mean @ first), unit(second - mean @ second))
    return np.asarray(cosines - mean @ cosines, np.float32)


def correlations(first: Floats, second: Floats, weight: Floats) -> Floats:
    """Of each band over time, so that a microphone's or a room's fixed colour drops out. Weights sum to 1."""
    first, second = first - weight @ first, second - weight @ second
    spreads = (weight @ np.square(first) + 1e-4) * (weight @ np.square(second) + 1e-4)
    return np.asarray(weight @ (first * second) / np.sqrt(spreads), np.float32)
