"""How a stretch of speech compares with a template."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgevoice.engines.fused.detail import correlations, harmonics_of, peaks_of
from edgevoice.engines.fused.encoder import FRAME_WEIGHT, SNR, SPEECH, Encoder, unit
from edgevoice.engines.fused.template import Template
from edgevoice.values import Floats

STRETCH, LAST_STRETCH = 16, 9
"""Frames in each part of a phrase that must match by itself: about a syllable, and less at the end."""
LOW_BANDS = 20
HURRIED = 0.15
UNLIKE = 0.45
SURE_SPEECH, SILENT_ENDING = 0.75, 0.5


class Evidence(NamedTuple):
    """Measures of likeness, then what is needed to read them."""

    phrase: float
    worst_stretch: float
    interruption: float
    """The most speech, in rows, that comes between two frames of the phrase and is like neither."""
    aligned_voice: float
    voiceprint: float
    timbre: float
    family: float
    detail: float
    low_detail: float
    unevenness: float
    """Of the detail across bands: a similar voice matches in some of them only."""
    intonation: float
    clarity: float
    """The encoder's estimate of the signal-to-noise ratio, squashed between 0 and 1: 0 dB is 0.5."""
    speech: float
    consistency: float
    frames: int


def similarities(encoder: Encoder, template: Template, aligned: Floats) -> tuple[Floats, Floats]:
    """Of the phrase and of the voice, for each template frame and the row aligned with it."""
    return (
        np.vecdot(template.phrase, aligned[:, encoder.phrase]),
        np.vecdot(template.voice, unit(aligned[:, encoder.voice])),
    )


def compare(
    encoder: Encoder, template: Template, rows: Floats, path: NDArray[np.int32], cost: float
) -> Evidence:
    """`rows` span the match, and `path` gives each template frame's row."""
    aligned = rows[path]
    phrase, voice = similarities(encoder, template, aligned)
    weight = template.weight * aligned[:, FRAME_WEIGHT]
    weight /= weight.sum() + 1e-6
    heard, spectrum = encoder.voiceprint(rows), aligned[:, encoder.spectrum]
    voiceprint, timbre = np.vecdot(template.voiceprint, heard).tolist()
    by_band = correlations(template.peaks, peaks_of(spectrum), weight)
    detail = float(by_band.sum()) / len(by_band)
    return Evidence(
        phrase=1 - float(cost),
        worst_stretch=_worst_stretch(phrase - template.usual_fit, path, aligned[:, SPEECH]),
        interruption=_interruption(encoder, template, rows, path),
        aligned_voice=float(weight @ voice),
        voiceprint=voiceprint,
        timbre=timbre,
        family=float(template.family @ heard[0]),
        detail=detail,
        low_detail=float(by_band[:LOW_BANDS].sum()) / LOW_BANDS,
        unevenness=float(np.linalg.norm(by_band - detail)) / len(by_band) ** 0.5,
        intonation=float(weight @ np.vecdot(template.harmonics, harmonics_of(spectrum))),
        clarity=float(aligned[:, SNR].sum()) / len(path),
        speech=float(aligned[:, SPEECH].sum()) / len(path),
        consistency=template.consistency.item(),
        frames=len(path),
    )


def _worst_stretch(fit: Floats, path: NDArray[np.int32], speech: Floats) -> float:
    """A word that is left out hides by being hurried over, and an ending by being matched with silence."""
    fit[1:] -= HURRIED * (path[1:] == path[:-1])
    stretch = min(STRETCH, len(fit))
    worst = np.convolve(fit, np.ones(stretch, np.float32), "valid").min() / stretch
    ending = fit[-LAST_STRETCH:] + SILENT_ENDING * np.minimum(speech[-LAST_STRETCH:] - SURE_SPEECH, 0)
    return float(min(worst, ending.sum() / len(ending)))


def _interruption(encoder: Encoder, template: Template, rows: Floats, path: NDArray[np.int32]) -> float:
    longest = 0.0
    for frame in np.flatnonzero(path[1:] - path[:-1] > LAST_STRETCH).tolist():
        between = rows[path[frame] + 1 : path[frame + 1]]
        likeness = (between[:, encoder.phrase] @ template.phrase[frame : frame + 2].T).max(axis=1)
        longest = max(longest, float(between[likeness < UNLIKE, SPEECH].sum()))
    return longest
