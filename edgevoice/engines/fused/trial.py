"""One candidate judged against one user: the phrase and the voice must each pass."""

from collections.abc import Mapping
from functools import cached_property, partial
from math import inf, isfinite
from typing import Literal

import numpy as np

from edgevoice.engines.fused.calibration import Calibration
from edgevoice.engines.fused.encoder import Encoder
from edgevoice.engines.fused.parts import Candidate, SpeakerScorer
from edgevoice.engines.fused.phrase.search import WORTH_JUDGING
from edgevoice.engines.fused.phrase.spotter import Phrases
from edgevoice.engines.protocol import Model
from edgevoice.values import Match

TRY_SCORE = -3.0
"""A phrase score this far short of passing is still a try: a stranger's accent lowers it."""
NEAR_SCORE = 0.0
"""Above this, a voice is more likely the owner's than not."""
LEAST_SPEECH, LEAST_SNR = 0.5, 0.48
LONGEST_INTERRUPTION = 10


class Enrolled:
    """The users' models, and the bar that each must clear."""

    def __init__(
        self,
        encoder: Encoder,
        scorer: SpeakerScorer,
        calibration: Calibration,
        models: Mapping[str, Model],
        threshold: float,
    ) -> None:
        self.scorer, self.calibration, self.threshold = scorer, calibration, threshold
        self.names, self.models = list(models), list(models.values())
        self.phrases = Phrases(encoder, self.models)
        self.embeddings = np.array([model["voiceprint"].ravel() for model in self.models])


class Trial:
    """The phrase is judged at once, and the voice when asked for."""

    def __init__(self, enrolled: Enrolled, candidate: Candidate) -> None:
        self.enrolled, self.candidate = enrolled, candidate
        self.start, self.end, measures = candidate.start, candidate.end, candidate.measures
        self.phrase_score = min(
            enrolled.calibration.phrase(measures),
            20 * (WORTH_JUDGING - measures["cost"]),
            LONGEST_INTERRUPTION - measures["interruption"],
        )
        resembles = measures["cost"] < WORTH_JUDGING and measures["speech"] >= LEAST_SPEECH
        self.tried = resembles and self.phrase_score >= TRY_SCORE

    @cached_property
    def voice_score(self) -> float:
        enrolled, candidate = self.enrolled, self.candidate
        measures = candidate.measures | enrolled.scorer.measure(enrolled.models[candidate.user], candidate)
        return enrolled.calibration.voice["builtin"].score(measures)

    @cached_property
    def match(self) -> Match:
        from edgevoice.engines.fused.explanation import explain

        measures, threshold = self.candidate.measures, self.enrolled.threshold
        margin = min(
            self.phrase_score, 20 * (measures["snr"] - LEAST_SNR), 20 * (measures["speech"] - LEAST_SPEECH)
        )
        # Any check that fails holds the score below the threshold, by how badly it failed.
        score = min(self.voice_score, threshold + margin / 4 if margin < 0 else inf)
        score = score if isfinite(self.voice_score + self.phrase_score) else -inf
        reason: Literal["match", "no_match", "poor_audio"] = "match"
        if score < threshold:
            reason = "poor_audio" if measures["snr"] < LEAST_SNR else "no_match"
        near = self.tried and self.voice_score >= NEAR_SCORE
        user = self.enrolled.names[self.candidate.user]
        return Match(
            user, score, threshold, reason, self.start, self.end, self.tried, near, partial(explain, self)
        )
