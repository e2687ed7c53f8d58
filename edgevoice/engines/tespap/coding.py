"""From speech to the sequence that is aligned: epochs in several bands, pooled into frames."""

import numpy as np

from edgevoice.dsp.epochs import EpochCoder
from edgevoice.values import Floats, Samples

BANDS_HZ = ((100, 400), (300, 1000), (900, 2500), (2500, 6000))
FRAME_SAMPLES = 320
GATE_DB = 25
WEIGHTS = (1.0, 0.3, 0.5)


def code(speech: Samples) -> Floats:
    """A row for each frame loud enough: mean log duration, shape and log peak of its epochs in each band."""
    edges = np.arange(0, len(speech) + 1, FRAME_SAMPLES)
    if len(edges) < 2:
        return np.empty((0, 3 * len(BANDS_HZ)), np.float32)
    frames = np.stack([_pooled(EpochCoder(*band).push(speech), edges) for band in BANDS_HZ], axis=1)
    level = frames[:, :, 2].max(axis=1)
    frames[:, :, 2] -= frames[:, :, 2].mean(axis=1, keepdims=True)
    loud = level > level.max() - GATE_DB / 8.686
    return (frames[loud] * WEIGHTS).reshape(loud.sum(), -1).astype(np.float32)


def _pooled(epochs: Floats, edges: np.ndarray) -> np.ndarray:
    duration, shape, peak = np.vstack([[1, 0, 0], epochs]).T
    values = np.stack([np.log(duration), shape, np.log(peak + 1e-12)])
    ends = np.cumsum(duration)
    totals = [np.interp(edges + 1, ends, total) for total in np.cumsum(values * duration, axis=1)]
    pooled = np.diff(totals).T / FRAME_SAMPLES
    pooled[edges[1:] >= ends[-1], 2] = -28
    return pooled
