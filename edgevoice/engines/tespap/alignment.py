"""Comparing and merging sequences. The weights of the Euclidean distance are already in their columns."""

from collections.abc import Sequence

import numpy as np

from edgevoice.dsp import dtw
from edgevoice.values import Floats

BAND_SHARE = 0.2


def distance(a: Floats, b: Floats, limit: float = np.inf) -> float:
    return dtw.distance(a, b, band=_band(a, b), limit=limit)


def merge(takes: Sequence[Floats]) -> Floats:
    """Successive alignment: from the most central take, warp each other take onto the mean so far."""
    remoteness = [sum(distance(take, other) for other in takes if other is not take) for take in takes]
    mean, *rest = (takes[index] for index in np.argsort(remoteness, kind="stable"))
    for merged, take in enumerate(rest, start=1):
        rows, take_rows = dtw.path(mean, take, band=_band(mean, take)).pairs.T
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))
        warped = np.add.reduceat(take[take_rows], firsts) / np.bincount(rows)[:, None]
        mean = ((merged * mean + warped) / (merged + 1)).astype(np.float32)
    return mean


def _band(a: Floats, b: Floats) -> int:
    return 1 + int(BAND_SHARE * max(len(a), len(b)))
