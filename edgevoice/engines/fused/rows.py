"""The encoder's rows, with their place in the stream."""

from collections import deque

import numpy as np

from edgevoice.dsp.frames import FRAME
from edgevoice.engines.fused.encoder import DELAY
from edgevoice.values import Floats


class Frames:
    """Rows are numbered from the start of an encoding, which began at stream position `offset`."""

    def __init__(self, offset: int, *blocks: Floats) -> None:
        self.offset = offset
        self._blocks = deque(blocks)
        self._first = 0

    @property
    def rows(self) -> Floats:
        return self._blocks[0] if len(self._blocks) == 1 else np.concatenate(self._blocks)

    def append(self, rows: Floats) -> None:
        self._blocks.append(rows)

    def forget_before(self, row: int) -> None:
        while self._blocks and self._first + len(self._blocks[0]) <= row:
            self._first += len(self._blocks.popleft())

    def between(self, first: int, last: int) -> Floats:
        pieces, at = [], self._first
        for block in self._blocks:
            if first < at + len(block) and at <= last:
                pieces.append(block[max(first - at, 0) : last + 1 - at])
            at += len(block)
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def position(self, row: int) -> int:
        """Of the audio that a row describes."""
        return self.offset + max(row - DELAY, 0) * FRAME
