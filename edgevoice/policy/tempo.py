"""Knows a copy whose tempo was changed at the same pitch.

Stretching cuts or redraws the waveform, so phases far apart lose step. Over 32 or 64 ms they still advance as
they did, because each harmonic keeps its frequency to a hertz or two. A new take follows another melody.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edgevoice.values import Floats

TEMPOS = tuple(1 + step / 40 for step in range(-4, 5))
TELLING_BINS = (15, 40)
"""A peak's weight rises between these, 230 and 625 Hz: the lowest harmonics of any two takes are close."""
CLEAR_OF_NOISE = (1.5, 4.5)
DOUBT = 5
"""The weight of cells that are counted as saying nothing, so that a few lucky ones weigh little."""

_FINER_TEMPOS = np.arange(-3, 4)[:, None, None] * 0.005
_FINER_CENTRES = np.arange(-4, 5)[None, :, None] * 0.5
_COSINES = np.cos(np.arange(256) * np.pi / 128)

Integers: TypeAlias = NDArray[np.int32]


class Cells(NamedTuple):
    """A sound by frame and bin. `noise` is by bin, and `phase` is 0 where a cell is lost in it."""

    level: Floats
    noise: Floats
    contrast: Floats
    phase: NDArray[np.uint8]


def stretched_score(
    cells: Cells, peaks: NDArray[np.uint8], centre: float, tempo: float, best_fit: float
) -> float:
    """How well the sound repeats a print's three rows, at the best timing near this one.

    `best_fit` is the contrast that could lie under its peaks, given the noise in both recordings.
    """
    length, width = cells.phase.shape
    steps, bins, turns = peaks[:, (peaks[1] > 0) & (peaks[1] < width - 1)].astype(np.int32)
    if not len(steps):
        return 0.0
    times = (centre + _FINER_CENTRES + 2 * (steps - 128) / (tempo + _FINER_TEMPOS)).reshape(-1, len(steps))
    frames = np.rint(times).astype(np.int32)
    inside = (frames >= 0) & (frames < length)
    fits = (cells.contrast[frames * inside, bins].clip(-1, 1) * inside).sum(axis=1)
    best = fits.argmax()
    advances = sum(_same_advance(cells, times[best], steps, bins, turns, gap) for gap in (1, 2))
    return (
        advances
        + _still_peaks(cells, frames[best].clip(0, length - 1), bins)
        + float(fits[best]) / best_fit / 2
    )


def _same_advance(
    cells: Cells, times: Floats, steps: Integers, bins: Integers, turns: Integers, gap: int
) -> float:
    """Whether phases move as they did between peaks `gap` steps apart: 0 by chance, and at most 1."""
    first, second = np.nonzero((np.abs(bins - bins[:, None]) <= 1) & (steps - steps[:, None] == gap))
    # The sound is read over the print's own interval, about the moment to which that has moved.
    early = np.rint((times[first] + times[second]) / 2).astype(np.int32) - gap
    inside = (early >= 0) & (early + 2 * gap < len(cells.phase))
    first, second, early = first[inside], second[inside], early[inside]
    before, after = cells.phase[early, bins[first]], cells.phase[early + 2 * gap, bins[second]]
    errors = turns[first] - turns[second] + after - before
    weights = np.interp(bins[first], TELLING_BINS, (0, 1)) * (before > 0) * (after > 0)
    return float(_COSINES[errors % 256] @ weights / (weights.sum() + DOUBT))


def _still_peaks(cells: Cells, frames: Integers, bins: Integers) -> float:
    """The share of the print's peaks that are peaks in the very same bin, of those that noise has spared."""
    below, level, above = (cells.level[frames, bins + side] for side in (-1, 0, 1))
    weights = np.interp(bins, TELLING_BINS, (0, 1)) * np.interp(
        level / cells.noise[bins], CLEAR_OF_NOISE, (0, 1)
    )
    return float(((level > below) & (level > above)) @ weights / (weights.sum() + DOUBT))
