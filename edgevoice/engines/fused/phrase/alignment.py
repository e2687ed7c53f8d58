"""Lines a user's takes up with each other, frame by frame."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from edgevoice.dsp import dtw
from edgevoice.engines.fused.encoder import SPEECH, Encoder, unit
from edgevoice.values import Floats, Utterance


class AlignedTakes:
    """Each is aligned with the take of median length, and again with the result. Pauses are left out."""

    def __init__(self, encoder: Encoder, takes: Sequence[Utterance]) -> None:
        self.takes = takes
        self.rows = [encoder.encode(take.samples) for take in takes]
        self._kept = [spoken(rows) for rows in self.rows]
        said = [rows[at, encoder.phrase] for rows, at in zip(self.rows, self._kept, strict=True)]
        phrase = sorted(said, key=len)[(len(takes) - 1) // 2]
        for _ in range(2):
            self._paths = [dtw.path(phrase, frames).pairs for frames in said]
            self.phrases = unit(self.warped(rows[:, encoder.phrase] for rows in self.rows))
            phrase = unit(self.phrases.sum(axis=0))

    def warped(self, values: Iterable[Floats]) -> Floats:
        """From values by take and row, to values by take and frame of the phrase."""
        by_take = zip(values, self._kept, self._paths, strict=True)
        return np.array([_warp(each[at], pairs) for each, at, pairs in by_take])


def spoken(rows: Floats) -> NDArray[np.intp]:
    """Which rows are speech; failing any, the one most like it."""
    return np.flatnonzero(rows[:, SPEECH] >= min(0.5, rows[:, SPEECH].max()))


def mean_cosine(vectors: Floats) -> Floats:
    """Over every pair of the unit vectors along the first axis. A lone vector agrees with itself."""
    count, total = len(vectors), vectors.sum(axis=0)
    square = np.vecdot(total, total)
    return np.asarray((square - count) / (count * (count - 1)) if count > 1 else square, np.float32)


def _warp(values: Floats, pairs: NDArray[np.int32]) -> Floats:
    """The mean of the values aligned with each frame of the reference."""
    counts = np.bincount(pairs[:, 0])
    sums = np.add.reduceat(values[pairs[:, 1]], np.cumsum(counts) - counts)
    return np.asarray(sums / counts[:, None], np.float32)
