"""Estimates from the audio alone of what it has been through, so that one threshold suits any door.

Each is 0 for clean speech, and about 1 where the condition is plain to hear.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from edgevoice.engines.fused.encoder import SNR, SPEECH, Encoder
from edgevoice.engines.fused.filterbank import CENTRES_HZ, mel_powers
from edgevoice.values import RATE_HZ, Floats, Hint, Measures, Samples, quantile

PROJECTIONS = Path(__file__).with_name("projections.npz")
EMPTY_DB, FAINT_DB, STEADY_DB = -35, -8, 3
STRAIGHT = 0.003
ECHO_WINDOW, ECHO_LAGS = 4096, slice(RATE_HZ * 15 // 1000, RATE_HZ * 75 // 1000)
"""The lags are longer than any voice's pitch period."""
HINTS: dict[str, tuple[Hint, float]] = {
    "clipping": ("too_loud", 0.5),
    "talk": ("other_talk", 0.5),
    "echo": ("too_far", 0.6),
    "noise": ("noisy", 0.7),
}

_VOWEL, _MIDDLE, _HIGH, _TOP = (
    (low < CENTRES_HZ) & (high > CENTRES_HZ)
    for low, high in ((500, 1500), (2000, 3200), (4400, 6000), (6300, 7400))
)
_ECHO_BAND = np.interp(np.fft.rfftfreq(ECHO_WINDOW, 1 / RATE_HZ), (400, 700, 3000, 3300), (0, 1, 1, 0))


@cache
def shipped_projections() -> Mapping[str, Floats]:
    """training/projections.py fits them."""
    with np.load(PROJECTIONS) as stored:
        return {name: array.astype(np.float32) for name, array in stored.items()}


def pooled(encoder: Encoder, rows: Floats) -> Floats:
    """What the linear probe reads."""
    each, spectrum = np.full(len(rows), 1 / len(rows), np.float32), rows[:, encoder.spectrum]
    mean = each @ rows  # Several times as fast as numpy's mean and std.
    spread = np.sqrt(np.maximum(np.einsum("ij,ij->j", rows, rows) / len(rows) - mean * mean, 0))
    change = each[1:] @ np.abs(spectrum[1:] - spectrum[:-1])
    statistics = mean[encoder.hidden], spread[encoder.hidden], spread[encoder.spectrum], change
    return np.concatenate((*statistics, mean[SPEECH : SNR + 1], np.ones(1, np.float32)))


def surroundings_of(encoder: Encoder, rows: Floats) -> Measures:
    direct_db, over_talk_db, _ = (pooled(encoder, rows) @ shipped_projections()["conditions"]).tolist()
    snr = float(rows[:, SNR] @ rows[:, SPEECH] / (rows[:, SPEECH].sum() + 1e-6))
    return {
        "echo": _ramp(direct_db, 16, 0),
        "talk": _ramp(over_talk_db, 24, 14),
        "noise": 2 * _ramp(snr, 0.78, 0.54),
    }


def microphone_of(samples: Samples) -> Measures:
    """It is `narrow` if nothing above the telephone band follows the voice, and `dull` if little does."""
    powers = mel_powers(samples / np.float32(np.abs(samples).max() + 1e-12))
    high, middle = (
        np.convolve(powers[:, bands].mean(axis=1), np.ones(8), "valid") for bands in (_HIGH, _MIDDLE)
    )
    high_db = 10 * np.log10(quantile(high, 0.97) / quantile(middle, 0.97))
    swing_db = 10 * np.log10(quantile(high, 0.97) / quantile(high, 0.1))
    narrow = high_db < EMPTY_DB or (high_db < FAINT_DB and swing_db < STEADY_DB)
    top_db = 10 * np.log10(powers[:, _TOP].mean() / powers[:, _VOWEL].mean())
    dull = 0.0 if narrow else _ramp(top_db, -10, -25)
    return {"narrow": float(narrow), "dull": dull, "clipping": _ramp(_flat_share(samples), 0.04, 0.16)}


def conditions_of_takes(encoder: Encoder, clips: Sequence[Samples]) -> Measures:
    """A room or microphone with a `signature` lifts the score of any voice that is heard through it.

    Three takes are enough to show one, however many were made elsewhere.
    """
    each = [surroundings_of(encoder, encoder.encode(clip)) | microphone_of(clip) for clip in clips]
    noise, narrow, clipping = (
        float(np.mean([of[name] for of in each])) for name in ("noise", "narrow", "clipping")
    )
    cepstra = np.array(list(map(_echo_cepstrum, clips)))
    recurring = np.sort((cepstra @ cepstra.T)[np.triu_indices(len(clips), 1)])[-3:].sum() / 3
    dull = np.sort([of["dull"] for of in each])[-3:].mean()
    return {
        "takes_noise": noise,
        "takes_narrow": narrow,
        "takes_clipping": _ramp(clipping, 0, 0.3),
        "takes_signature": max(_ramp(recurring, 0.006, 0.015), float(dull)),
    }


def hint_for(measures: Measures) -> Hint | None:
    """The first thing that the speaker could change."""
    return next((hint for name, (hint, least) in HINTS.items() if measures.get(name, 0) >= least), None)


def _ramp(value: float, at_zero: float, at_one: float) -> float:
    return min(max(float(value - at_zero) / (at_one - at_zero), 0.0), 1.0)


def _flat_share(samples: Samples) -> float:
    """The share of the loud samples that lie on straight lines: flat tops, which the high-pass has tilted."""
    sizes = np.abs(samples)
    peak = quantile(sizes, 0.999)
    straight, loud = np.abs(np.diff(samples, 2)) < STRAIGHT * peak, sizes[2:-1] > 0.4 * peak
    return float((straight[1:] & straight[:-1] & loud).sum() / max(loud.sum(), 1))


def _echo_cepstrum(clip: Samples) -> Floats:
    """Its dot product with another clip's is the energy of the reflections that they share."""
    padded = np.pad(clip, ECHO_WINDOW // 2)
    frames = np.lib.stride_tricks.sliding_window_view(padded, ECHO_WINDOW)[:: ECHO_WINDOW // 4]
    powers = np.square(np.abs(np.fft.rfft(frames * np.hanning(ECHO_WINDOW)))) + 1e-12
    loudness = powers @ _ECHO_BAND
    levels = np.average(np.log(powers), axis=0, weights=np.minimum(100 * loudness / loudness.max(), 1))
    ripple = (levels - np.average(levels, weights=_ECHO_BAND)) * _ECHO_BAND
    return np.asarray(np.fft.irfft(ripple)[ECHO_LAGS] / np.sqrt(np.square(_ECHO_BAND).mean()), np.float32)
