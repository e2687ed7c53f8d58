"""Rank-1 identification under the symbolic paper's protocol, from its literal reading to the shipped engine.

usage: python benchmarks/symbolic.py TRIALS
"""

import sys
from pathlib import Path

import numpy as np

from edgevoice.adapters.audio_files import read_audio
from edgevoice.engines.symbolic import similarity, spectrum
from edgevoice.engines.symbolic.assertion import FEATURES, assertion_of, by_feature, merge
from edgevoice.engines.symbolic.tracks import measure
from edgevoice.enrollment import choose_take
from edgevoice.pipeline import utterances_in
from edgevoice.settings import Endpoints

TAKES = 5
SIGNIFICANCE = 0.05
AVERAGED = [1, 6]
"""Table 1 keeps the mean of entropy and of loudness, where the other events keep an interval."""


def table_1_events(tracks):
    """The eleven events of eq. 22 for one utterance. Only the pause has any length."""
    centroids = spectrum.centroid(tracks.power)
    values = [
        spectrum.entropy_bits(tracks.power).mean(),
        centroids.std(),
        centroids.min(),
        centroids.max(),
        (10 ** (spectrum.flatness_db(tracks.blocks) / 10)).mean(),
        tracks.sones.sum(1).mean(),
        *np.nanmedian(np.column_stack([tracks.pitch_hz, tracks.formants_hz]), axis=0),
    ]
    return np.array([tracks.pause_s, *zip(values, values, strict=True)])


def table_1_object(takes):
    events = np.array([table_1_events(take) for take in takes])
    hull = np.column_stack([np.nanmin(events[..., 0], 0), np.nanmax(events[..., 1], 0)])
    hull[AVERAGED] = events[:, AVERAGED].mean(0)
    return hull


def as_printed(base, test):
    """Eq. 24-31 event by event. U is the user's own interval, or 5% of the value where that is a point."""
    low, high = base[..., 0], base[..., 1]
    common = (test[:, 1] >= low * (1 - SIGNIFICANCE)) & (test[:, 0] <= high * (1 + SIGNIFICANCE))
    position = 1 - np.abs(low - test[:, 0]) / np.where(high > low, high - low, SIGNIFICANCE * high)
    return np.nansum(similarity.span(base, test) + common + position, -1)


def with_shared_reach(base, test):
    """U is the feature's range over all users, and positions are midpoints."""
    reach = np.nanmax(base, (0, 2)) - np.nanmin(base, (0, 2))
    parts = similarity.span(base, test) + similarity.content(base, test)
    return np.nansum(parts + similarity.position(base, test, reach), -1)


def without_blocks_and_bands(base, test):
    alike = by_feature(similarity.event_similarities(base, test).T)
    return sum(feature.weight * alike[feature].mean(0) for feature in FEATURES[:-3])


def merged(takes):
    return merge([assertion_of(take) for take in takes])


READINGS = {
    "literal: eq. 22-31 as printed": (table_1_object, table_1_events, as_printed),
    "+ position against the range over all users": (table_1_object, table_1_events, with_shared_reach),
    "+ intervals over frames, in parts of the phrase": (merged, assertion_of, without_blocks_and_bands),
    "+ each block and Bark band (the engine)": (merged, assertion_of, similarity.similarity),
}


def takes_of(trials, folder):
    paths = [
        *sorted(folder.iterdir()),
        *sorted((trials / "quiet" / folder.parent.name / folder.name).iterdir()),
    ]
    takes = [choose_take(utterances_in(Endpoints(), *read_audio(path))) for path in paths[: 2 * TAKES]]
    return [measure(take.speech) if take else None for take in takes]


def main(trials):
    hits = {name: [] for name in READINGS}
    folders = sorted(trials.glob("enroll/*/*"))
    for phrase in sorted({folder.name for folder in folders}):
        speakers = [takes_of(trials, folder) for folder in folders if folder.name == phrase]
        for name, (model_of, events_of, compare) in READINGS.items():
            base = np.array([model_of(list(filter(None, takes[:TAKES]))) for takes in speakers])
            for number, takes in enumerate(speakers):
                hits[name] += [
                    bool(t) and compare(base, events_of(t)).argmax() == number for t in takes[TAKES:]
                ]
    for name, found in hits.items():
        print(f"{np.mean(found):7.2%}  {sum(found)} of {len(found)}  {name}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
