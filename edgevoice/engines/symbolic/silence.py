"""Silence removal (eq. 1-2) and the inter-lexical pause (eq. 3-8)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgevoice.values import RATE_HZ, Floats, Samples

FRAME = RATE_HZ // 50
SILENCE_SIGMAS = 0.07
PAUSE_WINDOW = RATE_HZ // 40
PAUSE_MARGIN = 0.2
PAUSE_RISE = 2.0


def frames_of(samples: Samples, length: int = FRAME) -> Floats:
    """`length` samples centred on each whole 20 ms frame."""
    padded = np.pad(samples, ((length - FRAME) // 2, length))
    return sliding_window_view(padded, length)[::FRAME][: len(samples) // FRAME]


def sounding(samples: Samples) -> NDArray[np.bool_]:
    """Which frames lie far enough from the signal's mean, in its standard deviations, to be speech."""
    if len(samples) < FRAME:
        return np.zeros(0, bool)
    window = np.hamming(FRAME)
    distance = np.abs(frames_of(samples) - samples.mean()) @ (window / window.sum())
    return np.asarray(distance > SILENCE_SIGMAS * samples.std())


def pause_s(speech: Samples) -> tuple[float, float]:
    """Start and end of the deepest dip inside a silence-removed signal."""
    total = np.cumsum(np.abs(speech), dtype=np.float64)
    amplitude = total[PAUSE_WINDOW:] - total[:-PAUSE_WINDOW]
    # The first onset and the last decay are as quiet as any pause, but are not between words.
    margin = int(PAUSE_MARGIN * len(amplitude))
    deepest = margin + int(amplitude[margin : len(amplitude) - margin].argmin())
    loud = np.flatnonzero(amplitude > PAUSE_RISE * amplitude[deepest])
    start = loud[loud < deepest].max(initial=0)
    end = loud[loud > deepest].min(initial=len(amplitude)) + PAUSE_WINDOW
    return start / RATE_HZ, end / RATE_HZ
