"""What the encoder discards as too particular: how one person's spectrum moves through one phrase."""

from functools import cache

import numpy as np

from edgevoice.values import Floats

FORMANT_BANDS, HARMONIC_BANDS = 6.0, 2.0
BANDS = {"wide": slice(0, 80), "narrow": slice(8, 54)}


def in_context(spectrum: Floats) -> Floats:
    """Each frame between the one before and the one after."""
    padded = np.concatenate((spectrum[:1], spectrum, spectrum[-1:]))
    return np.hstack((padded[:-2], spectrum, padded[2:]))


def formants_of(spectrum: Floats) -> Floats:
    bands = spectrum.shape[-1]
    return spectrum @ (_smoothing(bands, HARMONIC_BANDS) - _smoothing(bands, FORMANT_BANDS))


def standardised(values: Floats) -> Floats:
    """Each column over time, so that a microphone's or a room's fixed colour drops out."""
    centred = values - values.mean(axis=-2, keepdims=True)
    return np.asarray(centred / np.sqrt(np.square(centred).mean(axis=-2, keepdims=True) + 1e-4), np.float32)


def correlation(first: Floats, second: Floats) -> float:
    """The mean over columns of their correlation in time."""
    return float(np.vdot(standardised(first), standardised(second))) / first.size


@cache
def _smoothing(bands: int, width: float) -> Floats:
    nearness = np.exp(-np.square(np.subtract.outer(np.arange(bands), np.arange(bands)) / width) / 2)
    return np.asarray(nearness / nearness.sum(axis=0), np.float32)
