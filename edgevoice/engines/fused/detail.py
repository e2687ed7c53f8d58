"""What the encoder discards as too particular: how one person's spectrum moves through one phrase."""

from functools import cache

import numpy as np

from edgevoice.engines.fused.encoder import unit
from edgevoice.values import Floats

FORMANT_BANDS, HARMONIC_BANDS = 6.0, 2.5
RESOLVED = slice(2, 34)
"""The bands, up to about 1.4 kHz, that are narrow enough to part one harmonic from the next."""


@cache
def _less_its_neighbours(bands: int, width: float) -> Floats:
    nearness = np.exp(-np.square(np.subtract.outer(np.arange(bands), np.arange(bands)) / width) / 2)
    return np.asarray(np.eye(bands) - nearness / nearness.sum(axis=0), np.float32)


def peaks_of(spectrum: Floats) -> Floats:
    """Formants and harmonics, without the level and the slope."""
    return spectrum @ _less_its_neighbours(spectrum.shape[-1], FORMANT_BANDS)


def harmonics_of(spectrum: Floats) -> Floats:
    """A unit vector for each frame, which turns with the pitch."""
    return unit(spectrum @ _less_its_neighbours(spectrum.shape[-1], HARMONIC_BANDS)[:, RESOLVED])


def correlations(first: Floats, second: Floats, weight: Floats) -> Floats:
    """Of each band over time, so that a microphone's or a room's fixed colour drops out. Weights sum to 1."""
    first, second = first - weight @ first, second - weight @ second
    spreads = (weight @ np.square(first) + 1e-4) * (weight @ np.square(second) + 1e-4)
    return np.asarray(weight @ (first * second) / np.sqrt(spreads), np.float32)
