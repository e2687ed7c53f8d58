"""Spectral entropy, centroid and flatness (eq. 9-17), and Zwicker loudness (eq. 20-21)."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from edgevoice.values import RATE_HZ, Floats

Doubles = NDArray[np.float64]

BINS = 320
BLOCKS = 10
BARK_BANDS = 24
LOUDNESS_GAIN, LOUDNESS_EXPONENT, QUIET_EXCITATION = 0.1, 0.25, 0.32
SONE_CALIBRATION_DB = -9.7
"""Makes a 1 kHz tone at 40 dB SPL one sone, which defines the unit."""

_BIN_HZ = np.arange(1, BINS + 1) * RATE_HZ / (2 * BINS)


def power_spectra(frames: Floats) -> Doubles:
    """Mean-square power in each bin above 0 Hz, a row a frame."""
    window = np.hamming(frames.shape[1])
    spectra = np.fft.rfft(frames * window, 2 * BINS)[:, 1:]
    power: Doubles = (spectra.real**2 + spectra.imag**2) / (BINS * window @ window)
    return power + 1e-30


def blocks_of(power: Doubles) -> Doubles:
    return power.reshape(len(power), BLOCKS, -1)


def entropy_bits(power: Doubles) -> Doubles:
    share = blocks_of(power).sum(-1) / power.sum(-1, keepdims=True)
    return np.asarray(-(share * np.log2(share)).sum(-1))


def centroid(power: Doubles) -> Doubles:
    """Centre of gravity along the last axis, as a fraction of its width."""
    width = power.shape[-1]
    return np.asarray(power @ (np.arange(1, width + 1) / width) / power.sum(-1))


def flatness_db(power: Doubles) -> Doubles:
    """Geometric over arithmetic mean along the last axis."""
    return np.asarray(10 * (np.log10(power).mean(-1) - np.log10(power.mean(-1))))


def specific_loudness(power: Doubles) -> Doubles:
    """Sones in each Bark band, for `power` in units of the 0 dB SPL reference. They sum to the loudness."""
    ratio = power @ _excitation_by_bin() / QUIET_EXCITATION
    growth = (0.5 + 0.5 * ratio) ** LOUDNESS_EXPONENT - 1
    return np.asarray(LOUDNESS_GAIN * QUIET_EXCITATION**LOUDNESS_EXPONENT * np.maximum(growth, 0))


@cache
def _excitation_by_bin() -> Doubles:
    """The ear's passband, then each bin's spread along the basilar membrane."""
    khz = _BIN_HZ / 1000
    ear_db = -0.6 * 3.64 * khz**-0.8 + 6.5 * np.exp(-0.6 * (khz - 3.3) ** 2) - 1e-3 * khz**3.6
    bark = 13 * np.arctan(0.76 * khz) + 3.5 * np.arctan((khz / 7.5) ** 2)
    above = np.arange(BARK_BANDS) + 0.5 - bark[:, None]
    skirt_db = -np.where(above > 0, 8, 27) * np.maximum(np.abs(above) - 0.5, 0)
    return np.asarray(10 ** ((ear_db[:, None] + skirt_db + SONE_CALIBRATION_DB) / 10))
