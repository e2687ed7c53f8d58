"""What a few spoken words show of the microphone and the place. benchmarks/acoustics.py checks the limits."""

import numpy as np

from edgevoice.dsp.spectra import band_powers
from edgevoice.values import Floats, Samples

NARROW_HZ = 4500
LEAST_FADE_DB = 18
FADE_MS = 80

_EDGES_HZ = list(range(1000, 8001, 500))
_OCTAVES_HZ = [200, 500, 1000, 2000, 3400]
_RISE_DB, _RANGE_DB = 7, 40


def flattened_share(recorded: Floats) -> float:
    """The share of one channel's raw samples that pile up at its peaks, at whatever level.

    A preamplifier can clip below full scale, and a codec then roughens the flat tops.
    """
    size = np.abs(recorded - np.median(recorded))
    peak = np.quantile(size, 0.999)
    at_peak, below = (size > 0.85 * peak).mean(), ((size > 0.6 * peak) & (size < 0.75 * peak)).mean()
    # In speech that is not clipped, larger samples are always rarer.
    return float(at_peak) if at_peak > 1.2 * below else 0.0


def bandwidth_hz(samples: Samples) -> int:
    """The top of the highest band in which speech stands out. `samples` include the quiet around it."""
    quiet_db, loud_db = np.percentile(10 * np.log10(band_powers(samples, _EDGES_HZ)), (30, 98), axis=0)
    heard = np.flatnonzero((loud_db > quiet_db + _RISE_DB) & (loud_db > loud_db[2:5].mean() - _RANGE_DB))
    return _EDGES_HZ[heard[-1] + 1 if len(heard) else 0]


def fade_db(speech: Samples) -> float:
    """How far the sound falls in FADE_MS at its sharpest. Speech stops dead, and a room's echo cannot."""
    levels_db, hops = 10 * np.log10(band_powers(speech, _OCTAVES_HZ)), FADE_MS // 10
    falls_db = np.sort(levels_db[:-hops] - levels_db[hops:], axis=0)[-6:]
    return float(falls_db.mean()) if len(falls_db) else 0.0
