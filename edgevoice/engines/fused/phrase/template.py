"""A phrase as one person says it, and how a stretch of speech compares with it."""

from math import exp, log

import numpy as np
from numpy.typing import NDArray

from edgevoice.engines.fused.encoder import SNR, SPEECH, Encoder, unit
from edgevoice.engines.fused.encoder.spectrum import agreement, peaks_of
from edgevoice.engines.fused.parts import Measures
from edgevoice.engines.fused.phrase.alignment import AlignedTakes, mean_cosine
from edgevoice.engines.protocol import Model
from edgevoice.values import Floats

LEAST_AGREEMENT = 0.4
STRETCH, END_STRETCH = 16, 9
"""Frames in each part of a phrase that must match by itself: about a syllable, and less at either end."""
FIRST_ALLOWANCE, LAST_ALLOWANCE = 0.11, -0.08
HURRIED, DETAIL_GAIN = 0.24, 0.65
SHARPNESS = 13
"""Of the soft minimum, by which two doubtful parts count for more than one."""
UNLIKE = 0.45


def phrase_template(encoder: Encoder, takes: AlignedTakes) -> Model:
    """By frame. `usual_fit` is how closely the owner's own takes match."""
    return {
        "phrase": unit(takes.phrases.sum(axis=0)),
        "usual_fit": np.sqrt(np.maximum(mean_cosine(takes.phrases), LEAST_AGREEMENT)),
        "peaks": takes.warped(peaks_of(rows[:, encoder.spectrum]) for rows in takes.rows).mean(axis=0),
    }


def phrase_measures(
    encoder: Encoder, template: Model, rows: Floats, path: NDArray[np.int32], cost: float
) -> Measures:
    fit = np.vecdot(template["phrase"], rows[path, encoder.phrase]) - template["usual_fit"]
    fit += DETAIL_GAIN * agreement(template["peaks"], peaks_of(rows[path, encoder.spectrum]))
    return {
        "cost": float(cost),
        "worst_stretch": _worst_stretch(fit, path),
        "interruption": _interruption(encoder, template, rows, path),
        "snr": float(rows[path, SNR].sum()) / len(path),
        "speech": float(rows[path, SPEECH].sum()) / len(path),
        "log_frames": log(len(path)),
    }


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


def _interruption(encoder: Encoder, template: Model, rows: Floats, path: NDArray[np.int32]) -> float:
    """The most speech, in rows, that comes between two frames of the phrase and is like neither."""
    longest = 0.0
    for frame in np.flatnonzero(path[1:] - path[:-1] > END_STRETCH).tolist():
        between = rows[path[frame] + 1 : path[frame + 1]]
        likeness = (between[:, encoder.phrase] @ template["phrase"][frame : frame + 2].T).max(axis=1)
        longest = max(longest, float(between[likeness < UNLIKE, SPEECH].sum()))
    return longest
