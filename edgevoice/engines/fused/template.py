"""A phrase as one person says it, averaged over their takes, and how a stretch of speech compares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgevoice.dsp import dtw
from edgevoice.engines.fused.encoder import FRAME_WEIGHT, SNR, SPEECH, Encoder, unit
from edgevoice.engines.protocol import Model
from edgevoice.values import Floats

STRETCH = 14
"""Frames in the shortest part of a phrase that must match by itself: about a syllable."""


class Template(NamedTuple):
    """Pauses are left out, so that they may be any length."""

    phrase: Floats
    voice: Floats
    weight: Floats
    voiceprint: Floats
    consistency: float
    """The mean voice similarity of two takes, which does not depend on how many there are."""


class Evidence(NamedTuple):
    """Four cosines, then what is needed to read them. `clarity` rises with the signal-to-noise ratio."""

    phrase: float
    worst_stretch: float
    aligned_voice: float
    voiceprint: float
    clarity: float
    speech: float
    consistency: float
    frames: int


def as_model(template: Template) -> Model:
    return {name: np.asarray(value, np.float32) for name, value in template._asdict().items()}


def from_model(model: Model) -> Template:
    arrays = (model[name] for name in ("phrase", "voice", "weight", "voiceprint"))
    return Template._make((*arrays, float(model["consistency"])))


def spoken(rows: Floats) -> Floats:
    """The rows of speech; failing that, the one most like it."""
    speech: Floats = rows[rows[:, SPEECH] >= min(0.5, rows[:, SPEECH].max())]
    return speech


def average(encoder: Encoder, takes: Sequence[Floats]) -> Template:
    """Align every take with the one of median length, and again with the result."""
    voiceprints = np.array([encoder.voiceprint(rows) for rows in takes])
    takes = [spoken(rows) for rows in takes]
    phrases = [rows[:, encoder.phrase] for rows in takes]
    phrase = sorted(phrases, key=len)[(len(takes) - 1) // 2]
    for _ in range(2):
        paths = [dtw.path(phrase, frames).pairs for frames in phrases]
        phrase = unit(np.sum(list(map(_warped, phrases, paths)), axis=0))
    weights = np.array(list(map(_warped, (rows[:, FRAME_WEIGHT, None] for rows in takes), paths)))
    voices = unit(np.array(list(map(_warped, (unit(rows[:, encoder.voice]) for rows in takes), paths))))
    weight = weights.mean(axis=0)[:, 0]
    consistency = np.average(_mean_cosine(voices), weights=weight**2) + _mean_cosine(voiceprints)
    voice = unit((voices * weights).sum(axis=0))
    return Template(phrase, voice, weight, unit(voiceprints.sum(axis=0)), float(consistency) / 2)


def _mean_cosine(vectors: Floats) -> Floats:
    """Over every pair of the unit vectors along the first axis. A lone vector agrees with itself."""
    count, total = len(vectors), vectors.sum(axis=0)
    square: Floats = np.vecdot(total, total)
    return (square - count) / (count * (count - 1)) if count > 1 else square


def _warped(values: Floats, pairs: NDArray[np.int32]) -> Floats:
    """The mean of the values aligned with each frame of the reference."""
    counts = np.bincount(pairs[:, 0])
    sums = np.add.reduceat(values[pairs[:, 1]], np.cumsum(counts) - counts)
    means: Floats = sums / counts[:, None].astype(np.float32)
    return means


def similarities(encoder: Encoder, template: Template, aligned: Floats) -> tuple[Floats, Floats]:
    """Of the phrase and of the voice, for each template frame and the row aligned with it."""
    return (
        np.vecdot(template.phrase, aligned[:, encoder.phrase]),
        np.vecdot(template.voice, unit(aligned[:, encoder.voice])),
    )


def compare(
    encoder: Encoder, template: Template, aligned: Floats, voiceprint: Floats, cost: float
) -> Evidence:
    phrase, voice = similarities(encoder, template, aligned)
    weight = template.weight * aligned[:, FRAME_WEIGHT]
    stretch = min(STRETCH, len(phrase))
    return Evidence(
        phrase=1 - float(cost),
        worst_stretch=float(np.convolve(phrase, np.ones(stretch, np.float32), "valid").min()) / stretch,
        aligned_voice=float(weight @ voice / (weight.sum() + 1e-6)),
        voiceprint=float(template.voiceprint @ voiceprint),
        clarity=float(aligned[:, SNR].sum()) / len(phrase),
        speech=float(aligned[:, SPEECH].sum()) / len(phrase),
        consistency=template.consistency,
        frames=len(phrase),
    )
