"""A stream's recent audio and the encoder's rows for it."""

import numpy as np

from edgevoice.dsp.frames import FRAME
from edgevoice.engines.fused.encoder import DELAY, Encoder, Encoding
from edgevoice.values import Floats, Samples


class EncodedStream:
    """Rows are numbered from the start of the encoding, which began at stream position `offset`."""

    def __init__(self, encoder: Encoder, offset: int) -> None:
        self._encoding, self._offset = Encoding(encoder), offset
        self._rows, self._samples = _Recent(encoder.network.width), _Recent()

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
    """Contiguous, so that a span of it costs nothing. Nothing is overwritten, so spans stay valid."""

    def __init__(self, *shape: int) -> None:
        self._kept = np.empty((0, *shape), np.float32)
        self._first = self._stop = 0

    def append(self, block: Floats) -> None:
        used = self._stop - self._first
        if used + len(block) > len(self._kept):
            roomier = np.empty((2 * used + len(block), *block.shape[1:]), np.float32)
            roomier[:used] = self._kept[:used]
            self._kept = roomier
        self._kept[used : used + len(block)] = block
        self._stop += len(block)

    def forget_before(self, index: int) -> None:
        if index > self._first:
            self._kept, self._first = self._kept[index - self._first :], index

    def between(self, first: int, stop: int) -> Floats:
        return self._kept[max(first - self._first, 0) : min(stop, self._stop) - self._first]
