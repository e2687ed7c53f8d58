"""Kaldi's mel filterbank, which CAM++ was trained on."""

import numpy as np

from edgevoice.values import RATE_HZ, Floats, Samples

WINDOW, HOP, SIZE, BANDS = 400, 160, 512, 80
BLOCK = 64
"""Frames transformed at once, which bounds the memory."""
PRE_EMPHASIS = np.float32(0.97)
LEAST_POWER = np.finfo(np.float32).eps

_POVEY_WINDOW = (np.hanning(WINDOW) ** 0.85).astype(np.float32)
_EDGES = np.linspace(np.log1p(20 / 700), np.log1p(RATE_HZ / 2 / 700), BANDS + 2)
_BINS = np.log1p(np.arange(SIZE // 2 + 1) * RATE_HZ / SIZE / 700)
_TRIANGLES = np.array([np.interp(_BINS, _EDGES[at : at + 3], [0, 1, 0]) for at in range(BANDS)], np.float32).T
CENTRES_HZ = 700 * np.expm1(_EDGES[1:-1])


def mel_powers(samples: Samples) -> Floats:
    """By frame and band."""
    samples = np.pad(samples, (0, max(WINDOW - len(samples), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::HOP]
    return np.concatenate([_powers(frames[at : at + BLOCK]) for at in range(0, len(frames), BLOCK)])


def _powers(frames: Floats) -> Floats:
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= PRE_EMPHASIS * np.hstack((frames[:, :1], frames[:, :-1]))
    # Unless it is asked to scale, numpy transforms in doubles.
    spectrum = np.fft.rfft(frames * _POVEY_WINDOW, SIZE, norm="forward") * SIZE
    powers: Floats = (np.square(spectrum.real) + np.square(spectrum.imag)) @ _TRIANGLES
    return powers.clip(LEAST_POWER)
