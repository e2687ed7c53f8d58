"""TESPAP coding: a band-limited signal as the stretches between its zero crossings."""

import numpy as np

from edgevoice.kernel import ffi, lib, pointer
from edgevoice.values import RATE_HZ, Floats, Samples

DURATION, SHAPE, PEAK = range(3)


class EpochCoder:
    """Band-limits with a second-order Butterworth section at each edge. State carries across blocks."""

    def __init__(self, low_hz: float, high_hz: float) -> None:
        if not 0 < low_hz < high_hz < RATE_HZ / 2:
            raise ValueError(f"{low_hz} to {high_hz} Hz is not a band below {RATE_HZ // 2} Hz")
        self._state = ffi.new("ev_epoch_coder *")
        lib.ev_epoch_coder_init(self._state, low_hz / RATE_HZ, high_hz / RATE_HZ)

    def push(self, samples: Samples) -> Floats:
        """A row for each epoch completed: duration in samples, local minima of |x| inside it, peak |x|.

        Durations add up to the stream position of the latest crossing.
        """
        samples = np.ascontiguousarray(samples, np.float32)
        epochs = np.empty((len(samples), 3), np.float32)
        count = lib.ev_epoch_coder_push(self._state, pointer(samples), len(samples), pointer(epochs))
        return epochs[:count].copy()
