"""How a stretch of speech compares with a template. `rows` span the match; `path` gives each frame's row."""

from math import exp, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgevoice.engines.fused.detail import agreement, correlations, harmonics_of, of_bands_heard, peaks_of
from edgevoice.engines.fused.encoder import FRAME_WEIGHT, SNR, SPEECH, Encoder, unit
from edgevoice.engines.fused.template import Template
from edgevoice.values import Floats

STRETCH, END_STRETCH = 16, 9
"""Frames in each part of a phrase that must match by itself: about a syllable, and less at either end."""
FIRST_ALLOWANCE, LAST_ALLOWANCE = 0.11, -0.08
HURRIED, DETAIL_GAIN = 0.24, 0.65
SHARPNESS = 13
"""Of the soft minimum, by which two doubtful parts count for more than one."""
UNLIKE = 0.45
LOW_BANDS = 20


class Evidence(NamedTuple):
    """Of the phrase and its conditions; then of the voice, which costs more and is added when needed."""

    phrase: float
    worst_stretch: float
    interruption: float
    """The most speech, in rows, that comes between two frames of the phrase and is like neither."""
    clarity: float
    """The encoder's estimate of the signal-to-noise ratio, squashed between 0 and 1: 0 dB is 0.5."""
    speech: float
    consistency: float
    frames: int
    aligned_voice: float = 0
    intonation: float = 0
    detail: float = 0
    low_detail: float = 0
    unevenness: float = 0
    """Of the detail across bands: a similar voice matches in some of them only."""
    voiceprint: float = 0
    timbre: float = 0
    family: float = 0


def phrase_likeness(encoder: Encoder, template: Template, rows: Floats, path: NDArray[np.int32]) -> Floats:
    return np.asarray(np.vecdot(template.phrase, rows[path, encoder.phrase]))


def voice_likeness(encoder: Encoder, template: Template, rows: Floats, path: NDArray[np.int32]) -> Floats:
    return np.asarray(np.vecdot(template.voice, unit(rows[path, encoder.voice])))


def of_phrase(
    encoder: Encoder, template: Template, rows: Floats, path: NDArray[np.int32], cost: float
) -> Evidence:
    fit = phrase_likeness(encoder, template, rows, path) - template.usual_fit
    fit += DETAIL_GAIN * agreement(template.peaks, peaks_of(rows[path, encoder.spectrum]))
    return Evidence(
        phrase=1 - float(cost),
        worst_stretch=_worst_stretch(fit, path),
        interruption=_interruption(encoder, template, rows, path),
        clarity=float(rows[path, SNR].sum()) / len(path),
        speech=float(rows[path, SPEECH].sum()) / len(path),
        consistency=template.consistency.item(),
        frames=len(path),
    )


def with_voice(
    encoder: Encoder, template: Template, rows: Floats, path: NDArray[np.int32], evidence: Evidence
) -> Evidence:
    weight = template.weight * rows[path, FRAME_WEIGHT]
    weight /= weight.sum() + 1e-6
    heard, spectrum = encoder.voiceprint(rows), rows[path, encoder.spectrum]
    voiceprint, timbre = np.vecdot(template.voiceprint, heard).tolist()
    by_band = of_bands_heard(correlations(template.peaks, peaks_of(spectrum), weight), spectrum)
    detail = float(by_band.sum()) / len(by_band)
    return evidence._replace(
        aligned_voice=float(weight @ voice_likeness(encoder, template, rows, path)),
        intonation=float(weight @ np.vecdot(template.harmonics, harmonics_of(spectrum))),
        detail=detail,
        low_detail=float(by_band[:LOW_BANDS].sum()) / LOW_BANDS,
        unevenness=float(np.linalg.norm(by_band - detail)) / len(by_band) ** 0.5,
        voiceprint=voiceprint,
        timbre=timbre,
        family=float(template.family @ heard[0]),
    )


def _worst_stretch(fit: Floats, path: NDArray[np.int32]) -> float:
    """A sound that is left out hides by being hurried over."""
    fit[1:] -= HURRIED * (path[1:] == path[:-1])
    stretch, end = min(STRETCH, len(fit)), min(END_STRETCH, len(fit))
    parts = (
        float(np.correlate(fit, np.ones(stretch, np.float32)).min()) / stretch,
        float(fit[:end].sum()) / end + FIRST_ALLOWANCE,
        float(fit[-end:].sum()) / end + LAST_ALLOWANCE,
    )
    return -log(sum(exp(-SHARPNESS * part) for part in parts)) / SHARPNESS


def _interruption(encoder: Encoder, template: Template, rows: Floats, path: NDArray[np.int32]) -> float:
    longest = 0.0
    for frame in np.flatnonzero(path[1:] - path[:-1] > END_STRETCH).tolist():
        between = rows[path[frame] + 1 : path[frame + 1]]
        likeness = (between[:, encoder.phrase] @ template.phrase[frame : frame + 2].T).max(axis=1)
        longest = max(longest, float(between[likeness < UNLIKE, SPEECH].sum()))
    return longest
