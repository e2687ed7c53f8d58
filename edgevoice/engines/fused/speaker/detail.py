"""What the encoder discards as too particular: how one person's spectrum moves through one phrase."""

from functools import cache

import numpy as np

from edgevoice.values import Floats, Measures

FORMANT_BANDS, HARMONIC_BANDS = 6.0, 2.0
BANDS = {"wide": slice(0, 80), "narrow": slice(8, 54)}
COHORT_SCALES = (0.84, 0.91, 1.1, 1.19)
GROUPS = 3
"""The takes are kept as this many, in their order, so that a model's size does not grow with them."""


def in_context(spectrum: Floats) -> Floats:
    """Each frame between the one before and the one after."""
    padded = np.concatenate((spectrum[:1], spectrum, spectrum[-1:]))
    return np.hstack((padded[:-2], spectrum, padded[2:]))


def enroll_detail(spectra: Floats, projection: Floats, centres: Floats) -> Floats:
    """From spectra in context by take and frame. Each frame gets rows: all takes, cohort, and each group.

    The cohort is the takes at scaled frequencies. What a try shares with it is the words, not the voice.
    """
    takes, count = standardised(spectra @ projection), len(spectra)
    bands = np.eye(len(centres))
    scaling = np.mean([[np.interp(centres / s, centres, band) for band in bands] for s in COHORT_SCALES], 0)
    mean = spectra.mean(axis=0)
    cohort = (mean.reshape(-1, len(centres)) @ scaling).reshape(mean.shape) @ projection
    firsts = np.arange(GROUPS) * count // GROUPS
    kinds = np.array([takes.sum(axis=0), cohort, *np.add.reduceat(takes, firsts)])
    return standardised(kinds).swapaxes(0, 1)


def detail_measures(enrolled: Floats, heard: Floats) -> Measures:
    """Mean correlations in time."""
    sums = (enrolled.astype(np.float32) @ standardised(heard)[..., None]).sum(axis=0)[:, 0]
    mean, cohort, *groups = (sums / heard.size).tolist()
    return {"detail": mean, "detail_cohort": cohort, "detail_nearest": max(groups)}


def formants_of(spectrum: Floats) -> Floats:
    bands = spectrum.shape[-1]
    return spectrum @ (_smoothing(bands, HARMONIC_BANDS) - _smoothing(bands, FORMANT_BANDS))


def standardised(values: Floats) -> Floats:
    """Each column over time, so that a microphone's or a room's fixed colour drops out."""
    centred = values - values.mean(axis=-2, keepdims=True)
    return np.asarray(centred / np.sqrt(np.square(centred).mean(axis=-2, keepdims=True) + 1e-4), np.float32)


def correlation(first: Floats, second: Floats) -> float:
    """The mean over columns of their correlation in time."""
    return float(np.vdot(standardised(first), standardised(second))) / first.size


@cache
def _smoothing(bands: int, width: float) -> Floats:
    nearness = np.exp(-np.square(np.subtract.outer(np.arange(bands), np.arange(bands)) / width) / 2)
    return np.asarray(nearness / nearness.sum(axis=0), np.float32)
