"""The symbolic method behind the engine protocol."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from edgevoice.engines.protocol import Model, Standings
from edgevoice.engines.symbolic.assertion import assertion_of, merge
from edgevoice.engines.symbolic.explanation import explain
from edgevoice.engines.symbolic.similarity import similarity
from edgevoice.engines.symbolic.spectrum import Doubles
from edgevoice.engines.symbolic.tracks import measure
from edgevoice.engines.whole_utterances import REMEMBERED_UTTERANCES, WholeUtterances
from edgevoice.errors import EnrollmentError
from edgevoice.settings import SecurityLevel
from edgevoice.values import Match, Utterance

THRESHOLDS: dict[SecurityLevel, float] = {"relaxed": 0.68, "standard": 0.70, "strict": 0.72}
"""No impostor of the train split reaches the standard one."""
RISE_PER_TENFOLD_USERS = 0.03
USUAL_STEADINESS, RISE_PER_STEADINESS = 0.72, 0.4
"""Takes that are unusually alike make a sharp object, which suits similar voices better too."""
NEAR_MARGIN = 0.05
TRIED_SCORE = 0.6
"""One score covers voice and phrase, so a try is whatever scores higher than nearly all passing talk."""


@dataclass(frozen=True, slots=True)
class Voiceprint:
    start: int
    end: int
    assertion: Doubles | None
    """None if there was too little speech to measure."""


class KnowledgeBase:
    """An assertion object for each user's phrase."""

    def __init__(
        self, models: Mapping[str, Model], threshold: float, features: Callable[[Utterance], Voiceprint]
    ) -> None:
        self._features = features
        self._users = list(models)
        self._assertions = np.array([model["assertion"] for model in models.values()])
        excess = (max(float(model["steadiness"][0]) - USUAL_STEADINESS, 0) for model in models.values())
        self._thresholds = [threshold + RISE_PER_STEADINESS * above for above in excess]

    def rank(self, features: Voiceprint) -> list[Match]:
        if features.assertion is None or not self._users:
            return []
        scores = similarity(self._assertions, features.assertion).tolist()
        matches = [
            Match(
                user,
                score,
                threshold,
                "match" if score >= threshold else "no_match",
                features.start,
                features.end,
                tried=score >= TRIED_SCORE,
                near=score >= threshold - NEAR_MARGIN,
                explain=partial(explain, enrolled, features.assertion, score, threshold),
            )
            for user, enrolled, score, threshold in zip(
                self._users, self._assertions, scores, self._thresholds, strict=True
            )
        ]
        return sorted(matches, key=lambda match: -match.score)

    def under(self, standings: Standings) -> "KnowledgeBase":
        return self

    def listener(self, offset: int) -> WholeUtterances:
        return WholeUtterances(lambda utterance: self.rank(self._features(utterance)))


class SymbolicEngine:
    version = "symbolic-3"
    description = "the symbolic engine"
    learns = False

    def __init__(self, security: SecurityLevel) -> None:
        self._threshold = THRESHOLDS[security]
        self._remembered = lru_cache(REMEMBERED_UTTERANCES)(self.features)

    def features(self, utterance: Utterance) -> Voiceprint:
        tracks = measure(utterance.speech)
        return Voiceprint(utterance.start, utterance.end, assertion_of(tracks) if tracks else None)

    def enroll(self, takes: Sequence[Utterance]) -> Model:
        return self.model([self.features(take) for take in takes])

    def model(self, takes: Sequence[Voiceprint]) -> Model:
        assertions = [take.assertion for take in takes if take.assertion is not None]
        if len(assertions) < 2:
            raise EnrollmentError(
                "too few takes hold enough speech for the symbolic engine; use a longer phrase"
            )
        others = [merge(assertions[:at] + assertions[at + 1 :]) for at in range(len(assertions))]
        steadiness = similarity(np.array(others), np.array(assertions)).mean(keepdims=True)
        return {"assertion": merge(assertions), "steadiness": steadiness}

    def roster(self, models: Mapping[str, Model]) -> KnowledgeBase:
        # Each further user is one more chance for a stranger.
        rise = RISE_PER_TENFOLD_USERS * math.log10(max(len(models), 1))
        return KnowledgeBase(models, self._threshold + rise, self._remembered)
