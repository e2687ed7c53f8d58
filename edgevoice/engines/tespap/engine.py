"""Models, thresholds and scores. A score is 1 - distance / the user's threshold, so 0 is the pass mark."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from edgevoice.engines.protocol import Model, Standings
from edgevoice.engines.tespap.alignment import distance, held_out_distances, merge
from edgevoice.engines.tespap.coding import Coding
from edgevoice.engines.tespap.explanation import explain
from edgevoice.engines.tespap.thresholds import RULES, cautious
from edgevoice.engines.whole_utterances import REMEMBERED_UTTERANCES, WholeUtterances
from edgevoice.errors import EnrollmentError
from edgevoice.values import Floats, Match, Utterance

FEWEST_FRAMES = 15
MOST_RIVALS = 24
"""Only the likeliest rivals shape a threshold, so that loading users takes linear time."""
NEAR_DISTANCE = 0.85
"""About nine in ten of the owner's takes come this close."""
TRIED_DISTANCE = 0.95
"""About one in a hundred of other people's other phrases does."""


@dataclass(frozen=True, slots=True)
class Features:
    sequence: Floats
    positions: NDArray[np.int64]
    """Where in the stream each row lies."""
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class TespapRoster:
    references: Mapping[str, Floats]
    thresholds: Mapping[str, float]
    features: Callable[[Utterance], Features]

    def rank(self, features: Features) -> list[Match]:
        if len(features.sequence) < FEWEST_FRAMES:
            return []
        matches = [self._match(user, features) for user in self.thresholds]
        return sorted(matches, key=lambda match: -match.score)

    def under(self, standings: Standings) -> "TespapRoster":
        return self

    def listener(self, offset: int) -> WholeUtterances:
        return WholeUtterances(lambda utterance: self.rank(self.features(utterance)))

    def _match(self, user: str, features: Features) -> Match:
        gap, threshold = distance(self.references[user], features.sequence), self.thresholds[user]
        return Match(
            user=user,
            score=1 - gap / threshold,
            threshold=0.0,
            reason="match" if gap <= threshold else "no_match",
            start=features.start,
            end=features.end,
            tried=gap <= TRIED_DISTANCE,
            near=gap <= NEAR_DISTANCE,
            explain=partial(
                explain, self.references[user], features.sequence, features.positions, 1 - gap / threshold
            ),
        )


class TespapEngine:
    version = "tespap-1"
    description = "the tespap engine"
    learns = False

    def __init__(self, rule: str) -> None:
        self._rule = RULES[rule]
        self._remembered = lru_cache(REMEMBERED_UTTERANCES)(self.features)

    def features(self, utterance: Utterance) -> Features:
        sequence, middles = Coding().code(utterance.speech)
        return Features(sequence, utterance.start + middles, utterance.start, utterance.end)

    def enroll(self, takes: Sequence[Utterance]) -> Model:
        return self.model([self.features(take) for take in takes])

    def model(self, takes: Sequence[Features]) -> Model:
        sequences = [take.sequence for take in takes]
        if min(map(len, sequences), default=0) < FEWEST_FRAMES:
            raise EnrollmentError("a take holds too little speech for the tespap engine")
        return {
            "reference": merge(sequences),
            "own_distances": held_out_distances(sequences),
            "takes": np.concatenate(sequences),
            "take_ends": np.cumsum([len(sequence) for sequence in sequences]),
        }

    def roster(self, models: Mapping[str, Model]) -> TespapRoster:
        references = {user: model["reference"] for user, model in models.items()}
        takes = [np.split(model["takes"], model["take_ends"][:-1]) for model in models.values()]
        centres = np.array([reference.mean(axis=0) for reference in references.values()])
        thresholds = {}
        for index, (user, model) in enumerate(models.items()):
            nearest = np.argsort(np.linalg.norm(centres - centres[index], axis=1))
            rivals = nearest[nearest != index][:MOST_RIVALS]
            others = [distance(references[user], take) for rival in rivals for take in takes[rival]]
            thresholds[user] = cautious(self._rule, model["own_distances"], np.array(others, np.float32))
        return TespapRoster(references, thresholds, self._remembered)
