"""Kaldi's mel filterbank, which CAM++ was trained on."""

import numpy as np

from edgevoice.dsp.frames import HOP, Filterbank
from edgevoice.values import RATE_HZ, Floats, Samples

WINDOW, SIZE, BANDS = 400, 512, 80
PRE_EMPHASIS = np.float32(0.97)
LEAST_POWER = np.finfo(np.float32).eps

_POVEY_WINDOW = (np.hanning(WINDOW) ** 0.85).astype(np.float32)
_EDGES = np.linspace(np.log1p(20 / 700), np.log1p(RATE_HZ / 2 / 700), BANDS + 2)
_BINS = np.log1p(np.arange(SIZE // 2) * RATE_HZ / SIZE / 700)
_TRIANGLES = np.array([np.interp(_BINS, _EDGES[at : at + 3], [0, 1, 0]) for at in range(BANDS)], np.float32)
_BANK = Filterbank(_POVEY_WINDOW, np.pad(_TRIANGLES, ((0, 0), (0, 1))))
CENTRES_HZ = 700 * np.expm1(_EDGES[1:-1])


def mel_powers(samples: Samples) -> Floats:
    """By frame and band."""
    samples = np.concatenate((samples, np.zeros(max(WINDOW - len(samples), 0))), dtype=np.float32)
    means = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::HOP].mean(axis=1)
    # Kaldi emphasises each frame by itself. That differs only at its first sample, where the window is zero.
    samples[1:] -= PRE_EMPHASIS * samples[:-1]
    return _BANK.powers(samples, means * (1 - PRE_EMPHASIS)).clip(LEAST_POWER)
