"""A phrase as one person says it, averaged over their takes."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from edgevoice.dsp import dtw
from edgevoice.engines.fused.detail import harmonics_of, peaks_of
from edgevoice.engines.fused.encoder import FRAME_WEIGHT, SPEECH, Encoder, unit
from edgevoice.engines.fused.rows import Frames
from edgevoice.engines.protocol import Model
from edgevoice.values import RATE_HZ, Floats, Utterance

LEAST_AGREEMENT = 0.4
FAMILY_SPEEDS = (0.72, 0.8, 0.87, 0.93, 1.07, 1.15, 1.25, 1.38)


class Recording(Frames):
    """A whole utterance, encoded."""

    def __init__(self, encoder: Encoder, utterance: Utterance) -> None:
        super().__init__(utterance.offset, encoder.encode(utterance.samples))
        self._encoder = encoder
        self._samples = utterance.samples[: utterance.end - utterance.offset]

    @cached_property
    def family(self) -> Floats:
        """The mean voiceprint at other speeds: what remains of this voice once its pitch and size vary."""
        shifted = (soxr.resample(self._samples, RATE_HZ * speed, RATE_HZ) for speed in FAMILY_SPEEDS)
        voiceprints = [self._encoder.voiceprint(self._encoder.encode(samples))[0] for samples in shifted]
        return np.asarray(np.mean(voiceprints, axis=0), np.float32)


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


def spoken(rows: Floats) -> Floats:
    """The rows of speech; failing that, the one most like it."""
    speech: Floats = rows[rows[:, SPEECH] >= min(0.5, rows[:, SPEECH].max())]
    return speech


def average(encoder: Encoder, recordings: Sequence[Recording]) -> Template:
    """Align every take with the one of median length, and again with the result."""
    takes = [spoken(recording.rows) for recording in recordings]

    def warped(values_of: Callable[[Floats], Floats]) -> Floats:
        return np.array([_warp(values_of(rows), pairs) for rows, pairs in zip(takes, paths, strict=True)])

    phrase = sorted(takes, key=len)[(len(takes) - 1) // 2][:, encoder.phrase]
    for _ in range(2):
        paths = [dtw.path(phrase, rows[:, encoder.phrase]).pairs for rows in takes]
        phrases = unit(warped(lambda rows: rows[:, encoder.phrase]))
        phrase = unit(phrases.sum(axis=0))
    weights = warped(lambda rows: rows[:, FRAME_WEIGHT, None])
    weight = weights.mean(axis=0)[:, 0]
    voices = unit(warped(lambda rows: unit(rows[:, encoder.voice])))
    voiceprints = np.array([encoder.voiceprint(recording.rows) for recording in recordings])
    consistency = np.average(_mean_cosine(voices), weights=weight**2) + _mean_cosine(voiceprints[:, :1])
    return Template(
        phrase=phrase,
        usual_fit=np.sqrt(np.maximum(_mean_cosine(phrases), LEAST_AGREEMENT)),
        voice=unit((voices * weights).sum(axis=0)),
        weight=weight,
        peaks=warped(lambda rows: peaks_of(rows[:, encoder.spectrum])).mean(axis=0),
        harmonics=warped(lambda rows: harmonics_of(rows[:, encoder.spectrum])).mean(axis=0),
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
