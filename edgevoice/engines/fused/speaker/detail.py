"""What the encoder discards as too particular: how one person's spectrum moves through one phrase."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from edgevoice.values import Floats

FORMANT_BANDS, HARMONIC_BANDS = 6.0, 2.0
BANDS = {"wide": slice(0, 80), "narrow": slice(8, 54)}


def in_context(spectrum: Floats) -> Floats:
    """Each frame between the one before and the one after."""
    padded = np.concatenate((spectrum[:1], spectrum, spectrum[-1:]))
    return np.hstack((padded[:-2], spectrum, padded[2:]))


def formants_of(spectrum: Floats) -> Floats:
    return spectrum @ _formant_filter(spectrum.shape[-1])


def standardised(values: Floats) -> Floats:
    """Each column over time, so that a microphone's or a room's fixed colour drops out."""
    centred = values - values.mean(axis=-2, keepdims=True)
    return np.asarray(centred / np.sqrt(np.square(centred).mean(axis=-2, keepdims=True) + 1e-4), np.float32)


def correlation(first: Floats, second: Floats) -> float:
    """The mean over columns of their correlation in time."""
    return float(np.vdot(standardised(first), standardised(second))) / first.size


def smoothing(bands: int, width: float) -> NDArray[np.float64]:
    """A matrix that blurs a spectrum across its bands."""
    nearness = np.exp(-np.square(np.subtract.outer(np.arange(bands), np.arange(bands)) / width) / 2)
    return np.asarray(nearness / nearness.sum(axis=0))


@cache
def _formant_filter(bands: int) -> Floats:
    return (smoothing(bands, HARMONIC_BANDS) - smoothing(bands, FORMANT_BANDS)).astype(np.float32)
