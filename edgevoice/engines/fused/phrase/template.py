"""A phrase as one person says it, and how a stretch of speech compares with it."""

from math import log

import numpy as np
from numpy.typing import NDArray

from edgevoice.dsp.frames import FRAME
from edgevoice.engines.fused.conditions import surroundings_of
from edgevoice.engines.fused.copies import at_a_door, by_telephone
from edgevoice.engines.fused.encoder import SNR, SPEECH, Encoder, mean_cosine, unit
from edgevoice.engines.fused.phrase.alignment import MARGIN_ROWS, AlignedTakes, levels_db
from edgevoice.engines.protocol import Model
from edgevoice.values import Floats, Measures, Samples

LEAST_AGREEMENT = 0.4
SYLLABLE, WORD = 12, 22
"""Frames in the parts of a phrase that are judged by themselves."""
GAP_ROWS, UNLIKE, AS_LOUD_DB = 9, 0.45, -9


def phrase_template(encoder: Encoder, takes: AlignedTakes) -> Model:
    """By frame, with copies mixed in so that it is found in any conditions. `usual_fit` is the takes' own."""
    rng = np.random.default_rng(0)
    copies = [at_a_door(take, rng) for take in takes.samples], map(by_telephone, takes.samples)
    altered = sum(unit(takes.warped(encoder.encode(x)[:, encoder.phrase] for x in kind)) for kind in copies)
    return {
        "phrase": unit((2 * takes.phrases + altered).sum(axis=0)),
        "usual_fit": np.sqrt(np.maximum(mean_cosine(takes.phrases), LEAST_AGREEMENT)),
    }


def phrase_measures(
    encoder: Encoder, template: Model, rows: Floats, path: NDArray[np.int32], samples: Samples
) -> Measures:
    shortfall = np.vecdot(template["phrase"], rows[path, encoder.phrase]) - template["usual_fit"]
    return {
        **surroundings_of(encoder, rows),
        "usual_fit": float(template["usual_fit"].mean()),
        "worst_syllable": _least_mean(shortfall, SYLLABLE),
        "worst_word": _least_mean(shortfall, WORD),
        "interruption": _interruption(encoder, template, rows, path, samples),
        "snr": float(rows[path, SNR].mean()),
        "speech": float(rows[path, SPEECH].mean()),
        "log_frames": log(len(path)),
    }


def _least_mean(values: Floats, frames: int) -> float:
    frames = min(frames, len(values))
    return float(np.correlate(values, np.ones(frames, np.float32)).min()) / frames


def _interruption(
    encoder: Encoder, template: Model, rows: Floats, path: NDArray[np.int32], samples: Samples
) -> float:
    """The most speech, in rows, inside one syllable of the phrase that is as loud as it and unlike it.

    The path may cross an interruption in several strides, as some of its sounds fit by chance.
    """
    unlike = {}
    for frame in np.flatnonzero(path[1:] - path[:-1] > GAP_ROWS).tolist():
        between = np.arange(path[frame] + 1, path[frame + 1])
        likeness = (rows[between, encoder.phrase] @ template["phrase"][frame : frame + 2].T).max(axis=1)
        unlike[frame] = between[likeness < UNLIKE]
    if sum(rows[at, SPEECH].sum() for at in unlike.values()) <= GAP_ROWS:
        return 0.0
    speech = rows[:, SPEECH] * (levels_db(samples[MARGIN_ROWS * FRAME :], len(rows), 0) > AS_LOUD_DB)
    by_frame = np.bincount(list(unlike), [speech[at].sum() for at in unlike.values()])
    return float(np.convolve(by_frame, np.ones(SYLLABLE)).max())
