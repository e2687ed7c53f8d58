"""What the encoder can tell a person about their takes before they are stored."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np

from edgevoice.dsp import dtw
from edgevoice.dsp.frames import FRAME
from edgevoice.engines.fused.encoder import SPEECH
from edgevoice.engines.fused.scoring import Scoring
from edgevoice.engines.protocol import Appraisal
from edgevoice.values import RATE_HZ, Floats, Utterance

LEAST_SPEECH_S, LEAST_SOUNDS = 0.7, 8
FAIR_S, STRONG_S = 1.1, 2.0
FAIR_SOUNDS, STRONG_SOUNDS = 13, 20
SAME_SOUND = 0.55
ODD_DISTANCE, HOPELESS_DISTANCE = 0.8, 0.96


def distinct_sounds(phrase: Floats) -> int:
    """The frames that are unlike every earlier one counted."""
    alike, heard, count = phrase @ phrase.T > SAME_SOUND, np.zeros(len(phrase), bool), 0
    while not heard.all():
        first = int(heard.argmin())
        heard |= alike[first]
        heard[first], count = True, count + 1
    return count


def nearest_distances(phrases: Sequence[Floats]) -> list[float]:
    """From each take to the nearest other."""
    nearest = [np.inf if len(phrases) > 1 else 0.0] * len(phrases)
    for a, b in combinations(range(len(phrases)), 2):
        distance = dtw.distance(phrases[a], phrases[b])
        nearest[a], nearest[b] = min(nearest[a], distance), min(nearest[b], distance)
    return nearest


def split_by_voice(embeddings: Floats) -> tuple[float, tuple[int, ...]]:
    """Part the takes around the least alike pair.

    Gives the likeness between the two groups, as a share of that within them, and the smaller group.
    """
    cosines = embeddings @ embeddings.T
    one, other = np.unravel_index(cosines.argmin(), cosines.shape)
    side = cosines[one] > cosines[other]
    together = side[:, None] == side
    within, between = cosines[together & ~np.eye(len(side), dtype=bool)], cosines[~together]
    if not (len(within) and len(between)):
        return 1.0, ()
    smaller = np.flatnonzero(side if 2 * side.sum() < len(side) else ~side)
    return float(between.mean() / max(within.mean(), 1e-3)), tuple(smaller.tolist())


def most_redundant(scoring: Scoring, takes: Sequence[Utterance]) -> int:
    """The earlier of the two takes that sound most alike."""
    embeddings = np.array([scoring.scorer.embed("wide", take.samples) for take in takes])
    earlier, later = np.triu_indices(len(takes), 1)
    return int(earlier[np.vecdot(embeddings[earlier], embeddings[later]).argmax()])


def appraise(scoring: Scoring, takes: Sequence[Utterance]) -> Appraisal:
    aligned = scoring.aligned(takes)
    phrases = [
        rows[at, scoring.encoder.phrase] for rows, at in zip(aligned.rows, aligned.spoken, strict=True)
    ]
    speech_s = float(np.median([len(phrase) for phrase in phrases])) * FRAME / RATE_HZ
    clear = (rows[at][rows[at, SPEECH] >= 0.5] for rows, at in zip(aligned.rows, aligned.spoken, strict=True))
    sounds = float(np.median([distinct_sounds(rows[:, scoring.encoder.phrase]) for rows in clear]))
    strength: Literal["weak", "fair", "strong"] = "weak"
    if speech_s >= FAIR_S and sounds >= FAIR_SOUNDS:
        strength = "strong" if speech_s >= STRONG_S and sounds >= STRONG_SOUNDS else "fair"
    nearest = nearest_distances(phrases)
    likeness, group = split_by_voice(
        np.array([scoring.scorer.embed("wide", clip) for clip in aligned.clips()])
    )
    return Appraisal(
        speech_s,
        too_short=speech_s < LEAST_SPEECH_S or sounds < LEAST_SOUNDS,
        strength=strength,
        odd_takes=tuple(take for take, distance in enumerate(nearest) if distance > ODD_DISTANCE),
        hopeless_takes=tuple(take for take, distance in enumerate(nearest) if distance > HOPELESS_DISTANCE),
        other_voice=group if likeness < scoring.voice.two_voices else (),
    )
