"""Picks the moments in a stream at which a passphrase may just have ended."""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgevoice.engines.fused.spotter import Spotter, Templates
from edgevoice.values import Floats

WORTH_JUDGING = 0.5
"""A match that costs more fails the phrase check."""
LONGEST_ROWS = 450


class Ending(NamedTuple):
    """The best match of each template as of one row."""

    row: int
    costs: Floats
    starts: NDArray[np.int32]
    peaks: Floats
    """The costs that fell at this row and no further at the next. The others are infinite."""
    best_peak: float


class Search:
    def __init__(self, templates: Templates) -> None:
        self.spotter = Spotter(templates)
        self._costs = np.full((2, len(templates.lengths)), np.inf, np.float32)
        self._starts = np.zeros(self._costs.shape, np.int32)
        self.rows = 0

    def push(self, rows: Floats) -> list[Ending]:
        """Every row at which some template peaks, however poorly."""
        costs, starts = self.spotter.push(rows)
        costs, starts = np.concatenate((self._costs, costs)), np.concatenate((self._starts, starts))
        self._costs, self._starts = costs[-2:], starts[-2:]
        first = self.rows - 1
        self.rows += len(rows)
        peaked = (costs[1:-1] < costs[:-2]) & (costs[1:-1] <= costs[2:])
        costs, starts = costs[1:-1], starts[1:-1]
        peaked &= np.arange(first, self.rows - 1)[:, None] - starts < LONGEST_ROWS
        peaks = np.where(peaked, costs, np.float32(np.inf))
        best = peaks.min(axis=1, initial=np.inf).tolist()
        return [
            Ending(first + at, costs[at], starts[at], peaks[at], low)
            for at, low in enumerate(best)
            if low < inf
        ]


def worth_judging(templates: Templates, rows: Floats) -> list[list[Ending]]:
    """Each template's good endings; failing any, its best, so that a miss still gets a score."""
    endings = Search(templates).push(rows)
    peaks = np.array([ending.peaks for ending in endings]).reshape(-1, len(templates.lengths))
    best = (peaks == peaks.min(axis=0, initial=np.inf)) & (peaks < np.inf)
    chosen: list[list[Ending]] = [[] for _ in templates.lengths]
    for at, which in np.argwhere((peaks < WORTH_JUDGING) | best).tolist():
        chosen[which].append(endings[at])
    return chosen
