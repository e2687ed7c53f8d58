"""Finds the phrase in each of a user's takes, and lines the takes up frame by frame."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from edgevoice.dsp import dtw
from edgevoice.dsp.frames import FRAME
from edgevoice.engines.fused.encoder import DELAY, SPEECH, Encoder, mean_cosine, unit
from edgevoice.values import Floats, Samples, quantile

MARGIN_ROWS = 5
"""Audio kept on either side of a phrase, for its embedding."""
CORE_DB, CORE_REACH = -18, 10
"""Speech is the user's own if it is this near the take's peak level, or this many rows from some that is."""
PLAIN_DB, FAINT_DB, CLEAR_OF_FLOOR_DB = -20, -15, 15
LEAST_AGREEMENT, FEWEST_FRAMES = 0.35, 10


class AlignedTakes:
    """Each is aligned with the take of median length, and again with the result.

    Pauses are left out, and so are faint frames on which the takes disagree: those are someone else's talk.
    """

    def __init__(self, encoder: Encoder, takes: Sequence[Samples]) -> None:
        self.samples = takes
        self.rows = [encoder.encode(samples) for samples in takes]
        levels = [levels_db(samples, len(rows)) for samples, rows in zip(takes, self.rows, strict=True)]
        self.spoken = list(map(spoken_rows, self.rows, levels))
        self._agreed: slice | NDArray[np.bool_] = slice(None)
        said = [rows[at, encoder.phrase] for rows, at in zip(self.rows, self.spoken, strict=True)]
        phrase = sorted(said, key=len)[(len(takes) - 1) // 2]
        for _ in range(2):
            self._paths = [dtw.path(phrase, frames).pairs for frames in said]
            self.phrases = unit(self.warped(rows[:, encoder.phrase] for rows in self.rows))
            phrase = unit(self.phrases.sum(axis=0))
        loudness = self.warped(level[:, None] for level in levels).mean(axis=0)[:, 0]
        agreed = (mean_cosine(self.phrases) >= LEAST_AGREEMENT) | (loudness >= FAINT_DB)
        if agreed.sum() >= FEWEST_FRAMES:
            self._agreed, self.phrases = agreed, self.phrases[:, agreed]

    def warped(self, values: Iterable[Floats]) -> Floats:
        """From values by take and row, to values by take and frame of the phrase."""
        by_take = zip(values, self.spoken, self._paths, strict=True)
        return np.array([_warp(each[at], pairs)[self._agreed] for each, at, pairs in by_take])

    def clips(self) -> list[Samples]:
        """Each take from the start of the phrase to its end."""
        rows = self.warped(np.arange(len(rows), dtype=np.float32)[:, None] for rows in self.rows)
        spans = FRAME * (rows[:, [0, -1], 0].astype(int) - DELAY + [-MARGIN_ROWS, MARGIN_ROWS])
        return [
            take[max(start, 0) : max(end, FRAME)]
            for take, (start, end) in zip(self.samples, spans, strict=True)
        ]


def levels_db(samples: Samples, rows: int, lead_rows: int = DELAY) -> Floats:
    """Of what each row describes, against the loudest. `samples` begin `lead_rows` after the first."""
    frames = np.pad(samples, (lead_rows * FRAME, rows * FRAME))[: rows * FRAME].reshape(rows, FRAME)
    powers = np.convolve(np.vecdot(frames, frames), np.ones(3))[1:-1] + 1e-12
    return np.asarray(10 * np.log10(powers / quantile(powers, 0.97)), np.float32)


def spoken_rows(rows: Floats, levels: Floats) -> NDArray[np.intp]:
    """The rows in which the user speaks. Loudness stands in where a thin microphone misleads the encoder."""
    speech = rows[:, SPEECH] >= min(0.5, rows[:, SPEECH].max())
    speech |= levels > max(PLAIN_DB, quantile(levels, 0.15) + CLEAR_OF_FLOOR_DB)
    near_core = (
        np.convolve(speech & (levels > CORE_DB), np.ones(2 * CORE_REACH + 1))[CORE_REACH:-CORE_REACH] > 0
    )
    return np.flatnonzero(speech & near_core if near_core.any() else speech)


def _warp(values: Floats, pairs: NDArray[np.int32]) -> Floats:
    """The mean of the values aligned with each frame of the reference."""
    counts = np.bincount(pairs[:, 0])
    sums = np.add.reduceat(values[pairs[:, 1]], np.cumsum(counts) - counts)
    return np.asarray(sums / counts[:, None], np.float32)
