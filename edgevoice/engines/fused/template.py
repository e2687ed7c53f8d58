"""A phrase as one person says it, averaged over their takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgevoice.dsp import dtw
from edgevoice.engines.fused.encoder import FRAME_WEIGHT, SPEECH, Encoder, unit
from edgevoice.engines.protocol import Model
from edgevoice.values import Floats

LEAST_AGREEMENT = 0.4


class Template(NamedTuple):
    """Pauses are left out, so that they may be any length."""

    phrase: Floats
    usual_fit: Floats
    """How closely the owner's own takes match each frame of the phrase."""
    voice: Floats
    weight: Floats
    voiceprint: Floats
    consistency: float
    """The mean voice similarity of two takes, which does not depend on how many there are."""


def as_model(template: Template) -> Model:
    return {name: np.asarray(value, np.float32) for name, value in template._asdict().items()}


def from_model(model: Model) -> Template:
    arrays = (model[name] for name in ("phrase", "usual_fit", "voice", "weight", "voiceprint"))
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
        warped = unit(np.array(list(map(_warped, phrases, paths))))
        phrase = unit(warped.sum(axis=0))
    usual_fit = np.sqrt(np.maximum(_mean_cosine(warped), LEAST_AGREEMENT))
    weights = np.array(list(map(_warped, (rows[:, FRAME_WEIGHT, None] for rows in takes), paths)))
    voices = unit(np.array(list(map(_warped, (unit(rows[:, encoder.voice]) for rows in takes), paths))))
    weight = weights.mean(axis=0)[:, 0]
    consistency = np.average(_mean_cosine(voices), weights=weight**2) + _mean_cosine(voiceprints)
    voice = unit((voices * weights).sum(axis=0))
    return Template(phrase, usual_fit, voice, weight, unit(voiceprints.sum(axis=0)), float(consistency) / 2)


def _mean_cosine(vectors: Floats) -> Floats:
    """Over every pair of the unit vectors along the first axis. A lone vector agrees with itself."""
    count, total = len(vectors), vectors.sum(axis=0)
    square = np.vecdot(total, total)
    return np.asarray((square - count) / (count * (count - 1)) if count > 1 else square, np.float32)


def _warped(values: Floats, pairs: NDArray[np.int32]) -> Floats:
    """The mean of the values aligned with each frame of the reference."""
    counts = np.bincount(pairs[:, 0])
    sums = np.add.reduceat(values[pairs[:, 1]], np.cumsum(counts) - counts)
    return np.asarray(sums / counts[:, None], np.float32)
