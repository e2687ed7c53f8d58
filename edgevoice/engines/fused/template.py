"""A phrase as one person says it, averaged over their takes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgevoice.dsp import dtw
from edgevoice.engines.fused.detail import harmonics_of, peaks_of
from edgevoice.engines.fused.encoder import FRAME_WEIGHT, SPEECH, Encoder, unit
from edgevoice.engines.fused.recording import Recording
from edgevoice.engines.protocol import Model
from edgevoice.values import Floats

LEAST_AGREEMENT = 0.4


class Template(NamedTuple):
    """The first six have a row for each frame. Pauses are left out, so that they may be any length."""

    phrase: Floats
    usual_fit: Floats
    """How closely the owner's own takes match each frame of the phrase."""
    voice: Floats
    weight: Floats
    peaks: Floats
    harmonics: Floats
    voiceprint: Floats
    family: Floats
    consistency: Floats
    """The mean voice similarity of two takes, which does not depend on how many there are."""


def as_model(template: Template) -> Model:
    return template._asdict()


def from_model(model: Model, suffix: str = "") -> Template:
    return Template._make(model[name + suffix] for name in Template._fields)


def joined(parts: Sequence[Template]) -> Template:
    """The template of one part said after another."""
    *by_frame, voiceprints, families, consistencies = zip(*parts, strict=True)
    whole = unit(np.sum(voiceprints, axis=0)), np.mean(families, axis=0), np.mean(consistencies, axis=0)
    return Template._make((*map(np.concatenate, by_frame), *whole))


def spoken(rows: Floats) -> NDArray[np.intp]:
    """Which rows are speech; failing any, the one most like it."""
    return np.flatnonzero(rows[:, SPEECH] >= min(0.5, rows[:, SPEECH].max()))


def average(encoder: Encoder, recordings: Sequence[Recording]) -> Template:
    """Align every take with the one of median length, and again with the result."""
    takes = [recording.rows for recording in recordings]
    kept = [spoken(rows) for rows in takes]

    def warped(values: Iterable[Floats]) -> Floats:
        return np.array([_warp(each[at], pairs) for each, at, pairs in zip(values, kept, paths, strict=True)])

    said = [rows[at, encoder.phrase] for rows, at in zip(takes, kept, strict=True)]
    phrase = sorted(said, key=len)[(len(takes) - 1) // 2]
    for _ in range(2):
        paths = [dtw.path(phrase, frames).pairs for frames in said]
        phrases = unit(warped(rows[:, encoder.phrase] for rows in takes))
        phrase = unit(phrases.sum(axis=0))
    weight = warped(rows[:, FRAME_WEIGHT, None] for rows in takes).mean(axis=0)[:, 0]
    voices = unit(warped(unit(rows[:, encoder.voice]) for rows in takes))
    voiceprints = np.array([encoder.voiceprint(rows) for rows in takes])
    consistency = np.average(_mean_cosine(voices), weights=weight**2) + _mean_cosine(voiceprints[:, :1])
    return Template(
        phrase=phrase,
        usual_fit=np.sqrt(np.maximum(_mean_cosine(phrases), LEAST_AGREEMENT)),
        voice=unit(warped(recording.voice_at_a_door for recording in recordings).sum(axis=0)),
        weight=weight,
        peaks=warped(peaks_of(rows[:, encoder.spectrum]) for rows in takes).mean(axis=0),
        harmonics=warped(harmonics_of(rows[:, encoder.spectrum]) for rows in takes).mean(axis=0),
        voiceprint=unit(voiceprints.sum(axis=0)),
        family=np.mean([recording.family for recording in recordings], axis=0),
        consistency=consistency / 2,
    )


def _mean_cosine(vectors: Floats) -> Floats:
    """Over every pair of the unit vectors along the first axis. A lone vector agrees with itself."""
    count, total = len(vectors), vectors.sum(axis=0)
    square = np.vecdot(total, total)
    return np.asarray((square - count) / (count * (count - 1)) if count > 1 else square, np.float32)


def _warp(values: Floats, pairs: NDArray[np.int32]) -> Floats:
    """The mean of the values aligned with each frame of the reference."""
    counts = np.bincount(pairs[:, 0])
    sums = np.add.reduceat(values[pairs[:, 1]], np.cumsum(counts) - counts)
    return np.asarray(sums / counts[:, None], np.float32)
