"""Knows a copy whose tempo was changed at the same pitch.

Stretching cuts or redraws the waveform, so phases far apart lose step. Over 32 or 64 ms they still advance as
they did, because each harmonic keeps its frequency to a hertz or two. A new take follows another melody.
"""

import numpy as np
from numpy.typing import NDArray

from edgevoice.values import Floats

TEMPOS = tuple(1 + step / 40 for step in range(-4, 5))
_FINER_TEMPOS = np.arange(-3, 4)[:, None, None] * 0.005
_FINER_CENTRES = np.arange(-4, 5)[None, :, None] * 0.5
_COSINES = np.cos(np.arange(256) * np.pi / 128)
TELLING_BINS = (15, 40)
"""A peak's weight rises between these, 230 and 625 Hz: the lowest harmonics of any two takes are close."""
DOUBT_PAIRS = 5
"""Counted as pairs that say nothing, so that a few lucky ones weigh little."""


def stretched_fit(
    contrast: Floats, phase: NDArray[np.uint8], peaks: NDArray[np.uint8], centre: float, tempo: float
) -> tuple[float, float]:
    """The contrast under a print's peaks at the best timing nearby, and how alike their phases advance.

    `peaks` are a print's three rows. The agreement is 0 by chance, and at most 2.
    """
    steps, bins, turns = peaks[:, (peaks[1] > 0) & (peaks[1] < phase.shape[1])].astype(np.int32)
    if not len(steps):
        return 0.0, 0.0
    times = (centre + _FINER_CENTRES + 2 * (steps - 128) / (tempo + _FINER_TEMPOS)).reshape(-1, len(steps))
    frames = np.rint(times).astype(np.int32)
    inside = (frames >= 0) & (frames < len(phase))
    fits = (contrast[frames * inside, bins].clip(-1, 1) * inside).sum(axis=1)
    times = times[fits.argmax()]

    agreement, gaps = 0.0, steps - steps[:, None]
    beside = np.abs(bins - bins[:, None]) <= 1
    for gap in (1, 2):
        first, second = np.nonzero(beside & (gaps == gap))
        # The sound is read over the print's own interval, about the moment to which that has moved.
        early = np.rint((times[first] + times[second]) / 2).astype(np.int32) - gap
        inside = (early >= 0) & (early + 2 * gap < len(phase))
        first, second, early = first[inside], second[inside], early[inside]
        before, after = phase[early, bins[first]], phase[early + 2 * gap, bins[second]]
        errors = turns[first] - turns[second] + after - before
        weights = np.interp(bins[first], TELLING_BINS, (0, 1)) * (before > 0) * (after > 0)
        agreement += _COSINES[errors % 256] @ weights / (weights.sum() + DOUBT_PAIRS)
    return float(fits.max()), float(agreement)
