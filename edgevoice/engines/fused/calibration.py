"""Turns evidence into a phrase score and a voice score. training/calibrate.py fits the numbers."""

from functools import cache
from math import inf, log
from pathlib import Path

import msgspec

from edgevoice.engines.fused.evidence import Evidence
from edgevoice.engines.fused.search import WORTH_JUDGING
from edgevoice.settings import SecurityLevel

CALIBRATION = Path(__file__).with_name("calibration.json")
LEAST_SPEECH = 0.5
LONGEST_INTERRUPTION = 10


class Calibration(msgspec.Struct, frozen=True):
    voice_weights: tuple[float, ...]
    phrase_weights: tuple[float, ...]
    consistency_range: tuple[float, float]
    """Held to what was seen in fitting, so that careless takes cannot lower the bar without limit."""
    frames_range: tuple[int, int]
    thresholds: dict[SecurityLevel, float]
    rise: float
    """The rise in threshold that divides false accepts by e."""
    least_clarity: float

    def voice_terms(self, evidence: Evidence) -> tuple[float, ...]:
        consistency = _within(evidence.consistency, self.consistency_range)
        aligned = evidence.aligned_voice, evidence.intonation
        detail = evidence.detail, evidence.low_detail, evidence.unevenness
        pooled = evidence.voiceprint, evidence.timbre, evidence.family
        return *aligned, *detail, *pooled, consistency, *self._conditions(evidence)

    def phrase_terms(self, evidence: Evidence) -> tuple[float, ...]:
        return evidence.worst_stretch, *self._conditions(evidence)

    def _conditions(self, evidence: Evidence) -> tuple[float, ...]:
        return max(evidence.clarity, self.least_clarity), log(_within(evidence.frames, self.frames_range)), 1

    def voice_score(self, evidence: Evidence) -> float:
        """The log likelihood ratio of the owner against someone else saying the phrase."""
        return _dot(self.voice_weights, self.voice_terms(evidence))

    def phrase_score(self, evidence: Evidence) -> float:
        """Zero or more if the whole phrase was said."""
        overall = 20 * (evidence.phrase - 1 + WORTH_JUDGING)
        unbroken = LONGEST_INTERRUPTION - evidence.interruption
        return min(_dot(self.phrase_weights, self.phrase_terms(evidence)), overall, unbroken)

    def score(self, evidence: Evidence, threshold: float) -> float:
        return min(self.voice_score(evidence), self.ceiling(evidence, threshold))

    def ceiling(self, evidence: Evidence, threshold: float) -> float:
        """Any check that fails holds the voice score below the threshold, by how badly it failed."""
        audible = 20 * min(evidence.clarity - self.least_clarity, evidence.speech - LEAST_SPEECH)
        margin = min(self.phrase_score(evidence), audible)
        return threshold + margin / 4 if margin < 0 else inf

    def threshold(self, security: SecurityLevel, users: int = 1) -> float:
        """Each user is another chance for an impostor, so each must be that much harder to pass for."""
        return self.thresholds[security] + self.rise * log(max(users, 1))


def _within(value: float, limits: tuple[float, float]) -> float:
    return min(max(value, limits[0]), limits[1])


def _dot(weights: tuple[float, ...], terms: tuple[float, ...]) -> float:
    return sum(weight * term for weight, term in zip(weights, terms, strict=True))


@cache
def shipped_calibration() -> Calibration:
    return msgspec.json.decode(CALIBRATION.read_bytes(), type=Calibration)
