"""A stream's recent audio and the encoder's rows for it."""

from collections import deque

import numpy as np

from edgevoice.dsp.frames import FRAME
from edgevoice.engines.fused.encoder import DELAY, Encoder, Encoding
from edgevoice.values import Floats, Samples


class EncodedStream:
    """Rows are numbered from the start of the encoding, which began at stream position `offset`."""

    def __init__(self, encoder: Encoder, offset: int) -> None:
        self._encoding, self._offset = Encoding(encoder), offset
        self._rows, self._samples = _Recent(), _Recent()

    def push(self, samples: Samples) -> Floats:
        rows = self._encoding.push(samples)
        self._rows.append(rows)
        self._samples.append(samples)
        return rows

    def forget_before(self, row: int) -> None:
        self._rows.forget_before(row)
        self._samples.forget_before(row * FRAME)

    def rows(self, first: int, last: int) -> Floats:
        return self._rows.between(first, last + 1)

    def samples(self, first: int, last: int) -> Samples:
        """The audio that these rows describe. It is there up to DELAY rows past the latest."""
        start = (first - DELAY) * FRAME
        heard = self._samples.between(max(start, 0), max(last + 1 - DELAY, 1) * FRAME)
        return np.pad(heard, (-start, 0)) if start < 0 else heard

    def position(self, row: int) -> int:
        """Of the audio that a row describes."""
        return self._offset + max(row - DELAY, 0) * FRAME


class _Recent:
    def __init__(self) -> None:
        self._blocks: deque[Floats] = deque()
        self._first = 0

    def append(self, block: Floats) -> None:
        self._blocks.append(block)

    def forget_before(self, index: int) -> None:
        while self._blocks and self._first + len(self._blocks[0]) <= index:
            self._first += len(self._blocks.popleft())

    def between(self, first: int, stop: int) -> Floats:
        pieces, at = [], self._first
        for block in self._blocks:
            if first < at + len(block) and at < stop:
                pieces.append(block[max(first - at, 0) : stop - at])
            at += len(block)
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
