"""Marks the speech in each clip, and matching moments in the takes of each word."""

from collections import defaultdict

import numpy as np

from edgevoice.dsp import dtw
from edgevoice.dsp.frames import HOP
from training.arrays import Array
from training.encoder.corpus import SENTENCE, Corpus

ANCHORS = 12


def band_power(clip: Array) -> Array:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(clip, 120), 400)[::HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(400), 512)) ** 2
    return np.add.reduceat(power, np.unique(np.geomspace(4, 220, 26).astype(int)), axis=1)


def is_speech(power: Array) -> Array:
    level_db = 10 * np.log10((power * np.linspace(0.3, 3, power.shape[1])).sum(1) + 1e-9)
    peak_db, floor_db = np.percentile(level_db, [97, 5])
    return np.asarray(level_db > np.clip(floor_db + 6, peak_db - 32, peak_db - 15))


def cepstra(power: Array, speech: Array) -> Array:
    bands = np.log(power + 1e-4 * power.mean())
    shape = (bands - bands[speech].mean(0)) @ np.cos(
        np.pi * np.outer(np.arange(power.shape[1]) + 0.5, np.arange(9)) / power.shape[1]
    )
    shape *= np.r_[0.5, np.ones(8)]
    return np.asarray(np.c_[shape, 2 * np.gradient(shape, axis=0)].astype(np.float32))


def annotate(corpus: Corpus) -> tuple[Array, Array]:
    """Return a speech flag for each hop, and for each word clip the samples at ANCHORS matching moments."""
    speech, frames, takes_of = [], {}, defaultdict(list)
    for index, word in enumerate(corpus.word):
        power = band_power(corpus.clip(index))
        speech.append(is_speech(power))
        if word != SENTENCE:
            frames[index] = cepstra(power, speech[-1])
            takes_of[word].append(index)
    anchors = np.zeros((len(corpus.word), ANCHORS), np.int32)
    for takes in takes_of.values():
        sample = takes[:: max(1, len(takes) // 40)]
        typical = min(sample, key=lambda a: sum(dtw.distance(frames[a], frames[b]) for b in sample))
        template = frames[typical]
        for _ in range(3):
            moments = {take: matching_frames(dtw.path(template, frames[take]).pairs) for take in takes}
            template = np.mean([frames[take][moments[take]] for take in takes], axis=0)
        spoken = np.flatnonzero(np.mean([speech[take][moments[take]] for take in takes], axis=0) > 0.5)
        marks = spoken[((np.arange(ANCHORS) + 0.5) / ANCHORS * len(spoken)).astype(int)]
        for take in takes:
            anchors[take] = moments[take][marks] * HOP + HOP // 2
    return np.concatenate(speech), anchors


def matching_frames(path: Array) -> Array:
    return np.rint(np.bincount(path[:, 0], path[:, 1]) / np.bincount(path[:, 0])).astype(int)
