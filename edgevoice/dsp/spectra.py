"""Short-time spectra of a whole recording, for checks that are made once and need not stream."""

import numpy as np

from edgevoice.values import RATE_HZ, Floats, Samples

WINDOW = 512
HOP = RATE_HZ // 100
FREQUENCIES_HZ = np.fft.rfftfreq(WINDOW, 1 / RATE_HZ)


def band_powers(samples: Samples, edges_hz: list[int]) -> Floats:
    """Of shape (hops, bands): the mean power of the bins between each edge and the next."""
    padded = np.pad(samples, (0, max(0, WINDOW - len(samples))))
    windows = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::HOP]
    powers = np.square(np.abs(np.fft.rfft(windows * np.blackman(WINDOW))))
    edges = np.searchsorted(FREQUENCIES_HZ, edges_hz)
    sums = np.add.reduceat(powers[:, : edges[-1]], edges[:-1], axis=1)
    bands: Floats = (sums / np.diff(edges) + 1e-20).astype(np.float32)
    return bands
