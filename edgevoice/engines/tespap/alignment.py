"""Comparing and merging sequences. The weights of the Euclidean distance are already in their columns."""

from collections.abc import Sequence

import numpy as np

from edgevoice.dsp import dtw
from edgevoice.values import Floats

BAND_SHARE = 0.2


def distance(a: Floats, b: Floats) -> float:
    return dtw.distance(a, b, band=_band(a, b))


def path(a: Floats, b: Floats) -> dtw.Alignment:
    return dtw.path(a, b, band=_band(a, b))


def merge(takes: Sequence[Floats]) -> Floats:
    """Successive alignment: from the take of middling length, warp each other take onto the mean so far."""
    middling = np.median([len(take) for take in takes])
    mean, *rest = sorted(takes, key=lambda take: abs(len(take) - middling))
    for merged, take in enumerate(rest, start=1):
        rows, take_rows = path(mean, take).pairs.T
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))
        warped = np.add.reduceat(take[take_rows], firsts) / np.bincount(rows)[:, None]
        mean = ((merged * mean + warped) / (merged + 1)).astype(np.float32)
    return mean


def held_out_distances(takes: list[Floats]) -> Floats:
    """Each take against a model of the rest. A take is closer to its own model than any new one will be."""
    rests = (takes[:index] + takes[index + 1 :] for index in range(len(takes)))
    return np.array(
        [distance(merge(rest or takes), take) for rest, take in zip(rests, takes, strict=True)], np.float32
    )


def _band(a: Floats, b: Floats) -> int:
    return 1 + int(BAND_SHARE * max(len(a), len(b)))
