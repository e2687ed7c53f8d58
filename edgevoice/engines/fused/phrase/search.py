"""Picks the moments in a stream at which a passphrase may just have ended."""

from math import inf

import numpy as np

from edgevoice.engines.fused.parts import Ending
from edgevoice.engines.fused.phrase.streaming_dtw import StreamingDtw, Templates
from edgevoice.values import Floats

WORTH_JUDGING = 0.55
"""A match that costs more fails the phrase check."""
LONGEST_ROWS = 450


class Search:
    def __init__(self, templates: Templates) -> None:
        self.dtw = StreamingDtw(templates)
        self._costs = np.full((2, len(templates.lengths)), np.inf, np.float32)
        self._starts = np.zeros(self._costs.shape, np.int32)
        self.rows = 0

    def push(self, rows: Floats) -> list[Ending]:
        """Every row at which some template peaks, however poorly."""
        costs, starts = self.dtw.push(rows)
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
