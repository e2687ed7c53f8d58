"""The assertion object (eq. 22): an interval for each measurement, in each part of the phrase."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edgevoice.engines.symbolic import spectrum
from edgevoice.engines.symbolic.spectrum import Doubles
from edgevoice.engines.symbolic.tracks import Tracks
from edgevoice.values import RATE_HZ

DIVISIONS = (1, 3, 5)
"""The whole phrase, its thirds and its fifths. The parts are what tell one phrase from another."""
PARTS = sum(DIVISIONS)
TRIMMED_SHARE = 0.2
TOP_HZ = RATE_HZ / 2
HEARD_BANDS = 22
"""The last two Bark bands lie above 8 kHz."""


@dataclass(frozen=True, slots=True)
class Feature:
    """`reach` is U of eq. 30: twice the spread between utterances. It and `weight` come from training."""

    name: str
    unit: str
    events: int
    weight: float
    reach: float
    intervals: Callable[[Tracks], Doubles]


def _by_part(track: Doubles) -> Doubles:
    """The interval that holds the middle values of each column, in each part. NaN if it has none there."""
    intervals = []
    for count in DIVISIONS:
        for part in np.array_split(track.reshape(len(track), -1), count):
            last = np.isfinite(part).sum(0) - 1
            ends = np.rint(np.outer([TRIMMED_SHARE, 1 - TRIMMED_SHARE], last)).astype(int)
            intervals.append(np.take_along_axis(np.sort(part, axis=0), ends, 0).T)
    return np.concatenate(intervals)


def _framewise(
    name: str, unit: str, columns: int, weight: float, reach: float, track: Callable[[Tracks], Doubles]
) -> Feature:
    return Feature(name, unit, PARTS * columns, weight, reach, lambda tracks: _by_part(track(tracks)))


def _loudness_pattern(tracks: Tracks) -> Doubles:
    share = tracks.sones[:, :HEARD_BANDS] / (tracks.sones.sum(1, keepdims=True) + 1e-9)
    return np.asarray(np.log2(share + 1e-3))


FEATURES = (
    Feature("pause", "s", 1, 0.3, 0.4, lambda t: np.array([t.pause_s])),
    _framewise("entropy", "bits", 1, 1.0, 0.8, lambda t: spectrum.entropy_bits(t.power)),
    _framewise("centroid", "log2 Hz", 1, 1.0, 1.4, lambda t: np.log2(spectrum.centroid(t.power) * TOP_HZ)),
    _framewise("flatness", "dB", 1, 0.5, 12, lambda t: spectrum.flatness_db(t.power)),
    _framewise("loudness", "log2 sone", 1, 1.5, 0.55, lambda t: np.log2(t.sones.sum(1) + 1e-3)),
    _framewise("pitch", "log2 Hz", 1, 2.5, 0.75, lambda t: np.log2(t.pitch_hz)),
    _framewise("formants", "log2 Hz", 3, 2.0, 0.55, lambda t: np.log2(t.formants_hz)),
    _framewise("block centroids", "", spectrum.BLOCKS, 3.0, 0.17, lambda t: spectrum.centroid(t.blocks)),
    _framewise("block flatness", "dB", spectrum.BLOCKS, 2.5, 3.0, lambda t: spectrum.flatness_db(t.blocks)),
    _framewise("loudness pattern", "log2", HEARD_BANDS, 4.0, 1.1, _loudness_pattern),
)


def assertion_of(tracks: Tracks) -> Doubles:
    """A (low, high) row for each event of each of the FEATURES."""
    return np.concatenate([feature.intervals(tracks) for feature in FEATURES])


def merge(assertions: Sequence[Doubles]) -> Doubles:
    """One object for several takes: the mean of each bound, over the takes that have it."""
    stacked = np.array(assertions)
    count = np.isfinite(stacked).sum(0)
    return np.asarray(np.nansum(stacked, 0) / np.where(count, count, np.nan))


def by_feature(events: Doubles) -> dict[Feature, Doubles]:
    cuts = np.cumsum([feature.events for feature in FEATURES])[:-1]
    return dict(zip(FEATURES, np.split(events, cuts), strict=True))
