"""Why a match of the tespap engine went as it did."""

import numpy as np
from numpy.typing import NDArray

from edgevoice.engines.tespap.alignment import path
from edgevoice.explanation import Explanation, Gauge, Warp
from edgevoice.values import RATE_HZ, Floats

COLUMN_S = 0.01


def explain(reference: Floats, sequence: Floats, positions: NDArray[np.int64], score: float) -> Explanation:
    times_s = positions / RATE_HZ
    cost = np.array([np.linalg.norm(sequence - row, axis=1) for row in reference])
    rows, columns = path(reference, sequence).pairs.T
    # Quiet frames are dropped before alignment, so the picture has gaps where they were.
    clock_s = np.arange(times_s[0], times_s[-1], COLUMN_S)
    nearest = np.rint(np.interp(clock_s, times_s, np.arange(len(times_s)))).astype(int)
    spread = np.where(np.abs(times_s[nearest] - clock_s) < 2 * COLUMN_S, cost[:, nearest], np.nan)
    percent = 100 * (rows + 0.5) / len(reference)
    costs = {"distance": cost[rows, columns]}
    return Explanation(
        [Gauge("score", score, 0, 0.5)],
        "its epochs lie too far from those of the enrolled takes",
        Warp(spread, (times_s[0], times_s[-1]), times_s[columns], percent, costs, "distance"),
    )
