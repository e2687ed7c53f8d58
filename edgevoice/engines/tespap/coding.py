"""From speech to the sequence that is aligned: epochs in several bands, averaged over short frames."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edgevoice.dsp.epochs import EpochCoder
from edgevoice.values import Floats, Samples

BANDS_HZ = tuple(pairwise((60, 150, 300, 600, 1200, 2400, 4500, 7500)))
HOP_SAMPLES = 320
HOPS_A_FRAME = 2
MOST_FRAMES = 500
NEPERS_PER_DB = np.log(10) / 20


@dataclass(frozen=True, slots=True)
class Coding:
    """The defaults were chosen on the corpus's train split. Each scale is the root of a DTW weight."""

    bands_hz: tuple[tuple[int, int], ...] = BANDS_HZ
    gate_db: float = 35
    duration_scale: float = 1.0
    shape_scale: float = 0.2
    balance_scale: float = 0.7
    loudness_scale: float = 0.3

    def code(self, speech: Samples) -> tuple[Floats, NDArray[np.int64]]:
        """The frames that are loud enough, and the sample at the middle of each."""
        edges = np.arange(0, len(speech) + 1, HOP_SAMPLES)
        if len(edges) <= HOPS_A_FRAME or not speech.any():
            return np.empty((0, 3 * len(self.bands_hz) + 1), np.float32), edges[:0]
        bands = np.stack([_frames(EpochCoder(*band).push(speech), edges) for band in self.bands_hz], axis=2)
        loudness = bands[2].max(axis=1)
        loud = np.flatnonzero(loudness >= np.percentile(loudness, 95) - self.gate_db * NEPERS_PER_DB)
        kept = loud[:: -(-len(loud) // MOST_FRAMES)]
        duration, shape, peak = bands[:, kept]
        balance = peak - peak.mean(axis=1, keepdims=True)
        # The long-term balance is partly the voice and partly the microphone, so half of it stays.
        balance -= balance.mean(axis=0) / 2
        columns = (
            self.duration_scale * duration,
            self.shape_scale * shape,
            self.balance_scale * balance,
            self.loudness_scale * (loudness[kept] - loudness[kept].mean()),
        )
        return np.column_stack(columns).astype(np.float32), edges[kept] + HOPS_A_FRAME * HOP_SAMPLES // 2


def _frames(epochs: Floats, edges: NDArray[np.int64]) -> NDArray[np.float64]:
    """Rows of mean log duration, root of mean shape and log of mean peak; a column for each frame."""
    duration, shape, peak = epochs.T.astype(np.float64)
    running = np.zeros((5, len(epochs) + 1))
    np.cumsum([duration, np.log(duration) * duration, shape, peak * duration], axis=1, out=running[:4, 1:])
    running[4] = np.arange(len(epochs) + 1)
    # Interpolation shares an epoch between the frames that it straddles.
    at_edges = np.array([np.interp(edges, running[0], total) for total in running[1:]])
    log_durations, shapes, peaks, count = np.maximum(
        at_edges[:, HOPS_A_FRAME:] - at_edges[:, :-HOPS_A_FRAME], 0
    )
    length = HOPS_A_FRAME * HOP_SAMPLES
    return np.stack(
        [log_durations / length, np.sqrt(shapes / (count + 1e-9)), np.log(peaks / length + 1e-15)]
    )
