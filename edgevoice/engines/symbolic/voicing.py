"""Pitch by autocorrelation (eq. 18-19) and formants by linear prediction."""

import numpy as np

from edgevoice.engines.symbolic.spectrum import Doubles
from edgevoice.values import RATE_HZ, Floats

LOWEST_PITCH_HZ, HIGHEST_PITCH_HZ = 70, 500
VOICED_CORRELATION = 0.55
OCTAVE_COST = 0.04
LPC_ORDER = 4 + RATE_HZ // 1000
LOWEST_FORMANT_HZ, WIDEST_FORMANT_HZ = 180, 500
PRE_EMPHASIS = 0.97


def pitch_hz(frames: Floats) -> Doubles:
    """The fundamental of each frame, or NaN where it has none."""
    shortest, longest = RATE_HZ // HIGHEST_PITCH_HZ, RATE_HZ // LOWEST_PITCH_HZ
    window = np.hanning(frames.shape[1])
    # Dividing by the window's own autocorrelation undoes its bias towards short periods.
    correlation = _autocorrelation(frames * window, longest + 2) / _autocorrelation(window, longest + 2)
    before, at, after = (correlation[:, shortest + step : longest + 1 + step] for step in (-1, 0, 1))
    is_peak = (at > before) & (at >= after)
    shift = 0.5 * (before - after) / np.where(is_peak, before - 2 * at + after, -np.inf)
    period = np.arange(shortest, longest + 1) + shift
    height = np.where(is_peak, at - 0.25 * (before - after) * shift, -1)
    # Every multiple of the period peaks as high, so the shortest gets a small advantage.
    best = np.arange(len(frames)), (height - OCTAVE_COST * np.log2(period)).argmax(1)
    return np.where(height[best] > VOICED_CORRELATION, RATE_HZ / period[best], np.nan)


def formants_hz(frames: Floats) -> Doubles:
    """F1-F3 of each frame: the three lowest sharp poles of its all-pole model, or NaN for a missing one."""
    emphasised = frames[:, 1:] - PRE_EMPHASIS * frames[:, :-1]
    correlation = _autocorrelation(emphasised * np.hamming(emphasised.shape[1]), LPC_ORDER + 1)
    lags = np.arange(LPC_ORDER)
    # The ridge keeps a pure tone or an empty band solvable.
    toeplitz = correlation[:, np.abs(lags[:, None] - lags)] + 1e-7 * np.eye(LPC_ORDER)
    companion = np.tile(np.eye(LPC_ORDER, k=-1), (len(frames), 1, 1))
    companion[:, 0] = np.linalg.solve(toeplitz, correlation[:, 1:, None])[..., 0]
    poles = np.linalg.eigvals(companion)
    hz = np.angle(poles) * RATE_HZ / (2 * np.pi)
    sharp = np.abs(poles) > np.exp(-np.pi * WIDEST_FORMANT_HZ / RATE_HZ)
    return np.sort(np.where(sharp & (hz > LOWEST_FORMANT_HZ), hz, np.nan), axis=1)[:, :3]


def _autocorrelation(frames: Doubles, lags: int) -> Doubles:
    size = 1 << (frames.shape[-1] + lags).bit_length()
    correlation = np.fft.irfft(np.abs(np.fft.rfft(frames, size)) ** 2)[..., :lags]
    return np.asarray(correlation / np.maximum(correlation[..., :1], 1e-30))
