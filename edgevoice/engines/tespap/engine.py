"""Models, thresholds and scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edgevoice.engines.protocol import Model
from edgevoice.engines.tespap.alignment import distance, merge
from edgevoice.engines.tespap.coding import code
from edgevoice.engines.tespap.thresholds import RULES
from edgevoice.errors import EnrollmentError
from edgevoice.values import Floats, Match, Utterance

FEWEST_FRAMES = 10


@dataclass(frozen=True, slots=True)
class Features:
    sequence: Floats
    utterance: Utterance


class TespapRoster:
    def __init__(self, users: Mapping[str, tuple[Floats, float]]) -> None:
        self._users = users

    def rank(self, features: Features) -> list[Match]:
        if len(features.sequence) < FEWEST_FRAMES:
            return []
        matches = []
        span = features.utterance.start, features.utterance.end
        for user, (reference, threshold) in self._users.items():
            score = 1 - distance(reference, features.sequence) / threshold
            reason = "match" if score >= 0 else "no_match"
            matches.append(Match(user, score, 0.0, reason, *span, score > -0.5, score > -0.15))
        return sorted(matches, key=lambda match: -match.score)

    def listener(self) -> None:
        return None


class TespapEngine:
    version = "tespap-0"

    def __init__(self, rule: str) -> None:
        self._rule = RULES[rule]

    def features(self, utterance: Utterance) -> Features:
        return Features(code(utterance.speech), utterance)

    def model(self, takes: Sequence[Features]) -> Model:
        sequences = [take.sequence for take in takes]
        if min(map(len, sequences)) < FEWEST_FRAMES:
            raise EnrollmentError("a take holds too little speech")
        reference = merge(sequences)
        own = [distance(reference, take) for take in sequences]
        decoys = [distance(reference, take[::-1]) for take in sequences]
        return {"reference": reference, "own": np.float32(own), "decoys": np.float32(decoys)}

    def roster(self, models: Mapping[str, Model], only: str | None = None) -> TespapRoster:
        return TespapRoster(
            {
                user: (model["reference"], self._rule(model["own"], model["decoys"]))
                for user, model in models.items()
                if only in (None, user)
            }
        )
