"""The mel bands that the encoder hears. They ship with its weights."""

from functools import cache

import numpy as np

from edgevoice.dsp.frames import Filterbank
from edgevoice.engines.fused.speaker.detail import smoothing
from edgevoice.values import RATE_HZ
from training.arrays import Array

BANDS, SIZE = 80, 512
ENVELOPE_BANDS = 3

_EDGES_HZ = 700 * (np.geomspace(1 + 60 / 700, 1 + 7600 / 700, BANDS + 2) - 1)
_CENTRES_HZ, _BINS_HZ = _EDGES_HZ[1:-1], np.fft.rfftfreq(SIZE, 1 / RATE_HZ)
WINDOW = np.hanning(SIZE + 1)[:-1].astype(np.float32)
TRIANGLES = np.array(
    [
        np.interp(_BINS_HZ, _EDGES_HZ[at : at + 3], [0, min(hz / 1000, 1), 0])
        for at, hz in enumerate(_CENTRES_HZ)
    ],
    np.float32,
)
"""Weighted down below 1 kHz, so that rumble does not set the level."""
FILTERBANK = Filterbank(WINDOW, TRIANGLES)


@cache
def repitching(semitones: int) -> Array:
    """A matrix that moves log spectra's harmonics and leaves their envelope: one voice at another pitch."""
    same, envelope = np.eye(BANDS), smoothing(BANDS, ENVELOPE_BANDS)
    moved = np.array([np.interp(_CENTRES_HZ / 2 ** (semitones / 12), _CENTRES_HZ, band) for band in same])
    # Above 1.5 kHz the bands are too wide for harmonics, and the ripple is the vocal tract's.
    share = np.interp(_CENTRES_HZ, (900, 1500), (1, 0))
    return np.asarray(envelope + (same - envelope) @ (moved * share + same * (1 - share)), np.float32)
