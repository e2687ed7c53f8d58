"""One candidate judged against one user: the phrase and the voice must each pass."""

from collections.abc import Mapping
from functools import cached_property, partial
from math import inf, isfinite
from typing import Literal

import numpy as np

from edgevoice.engines.fused.conditions import hint_for
from edgevoice.engines.fused.excerpts import Excerpts
from edgevoice.engines.fused.parts import Candidate, Excerpt
from edgevoice.engines.fused.phrase.search import WORTH_JUDGING
from edgevoice.engines.fused.phrase.spotter import Phrases
from edgevoice.engines.fused.scoring import Scoring
from edgevoice.engines.protocol import Model
from edgevoice.values import Match, Measures

TRY_SCORE = -3.0
"""A phrase score this far short of passing is still a try: a stranger's accent lowers it."""
CHANCE_COST, CHANCE_SCORE = 0.48, -2.0
"""Talk now and then matches a phrase, at a higher cost and a lower final score than these."""
LEAST_SPEECH, LEAST_SNR = 0.25, 0.48
LONGEST_INTERRUPTION = 16
OWNERS_FORMANTS = 0.75


class Enrolled:
    """The users' models, ready to be searched."""

    def __init__(self, scoring: Scoring, models: Mapping[str, Model]) -> None:
        self.scoring, self.names, self.models = scoring, list(models), list(models.values())
        self.phrases = Phrases(scoring.encoder, self.models)
        self.embeddings = np.array([model["embedding"] for model in self.models])


class Trial:
    """The phrase is judged at once, and the voice when asked for. `credit` is from a try just before."""

    def __init__(
        self,
        enrolled: Enrolled,
        candidate: Candidate,
        excerpts: Excerpts,
        threshold: float,
        credit: float = 0,
    ) -> None:
        self.enrolled, self.candidate, self._excerpts = enrolled, candidate, excerpts
        self._threshold, self._credit = threshold, credit
        self._model, measures = enrolled.models[candidate.user], candidate.measures
        # The formants depend on the voice too, so until it is judged they get the benefit of the doubt.
        self.phrase_score = self._phrase_score(measures | {"formants": OWNERS_FORMANTS})
        resembles = measures["cost"] < WORTH_JUDGING and measures["speech"] >= LEAST_SPEECH
        self.tried = resembles and self.phrase_score >= TRY_SCORE
        # Passing talk needs a score only for the record, so it gets the cheap one.
        self._scoring = enrolled.scoring if self.tried else enrolled.scoring.builtin

    @cached_property
    def builtin_score(self) -> float:
        return self.enrolled.scoring.builtin.voice.score(self._builtin_measures)

    def beyond_doubt(self, lead: float) -> bool:
        """The built-in score is so far above the threshold, and other users' scores, that it may decide."""
        voice = self._scoring.voice
        margin = self.builtin_score - max(self._threshold, voice.thresholds["standard"])
        return voice.beyond_doubt is not None and min(margin, lead) >= voice.beyond_doubt

    def rely_on_builtin(self) -> None:
        self._scoring = self.enrolled.scoring.builtin

    @cached_property
    def voice_score(self) -> float:
        return self._scoring.voice.score(self.measures)

    @property
    def final_phrase_score(self) -> float:
        return min(self.phrase_score, self._phrase_score(self.measures))

    def match(self) -> Match:
        from edgevoice.engines.fused.explanation import explain

        candidate, threshold, voice = self.candidate, self._threshold, self._scoring.voice
        snr, speech = candidate.measures["snr"], candidate.measures["speech"]
        margin = min(self.final_phrase_score, 20 * (snr - LEAST_SNR), 20 * (speech - LEAST_SPEECH))
        by_chance = candidate.measures["cost"] > CHANCE_COST and self.final_phrase_score < CHANCE_SCORE
        tried, sound = self.tried and not by_chance, self.tried and margin >= 0
        # Any check that fails holds the score below the threshold, by how badly it failed.
        score = min(self.voice_score + self._credit, inf if sound else threshold + min(margin / 4, -1e-3))
        score = score if isfinite(self.voice_score + self.phrase_score) else -inf
        reason: Literal["match", "no_match", "poor_audio"] = "match"
        if score < threshold:
            spoilt = snr < LEAST_SNR or self.measures["new_clipping"] >= 1
            reason = "poor_audio" if spoilt else "no_match"
        return Match(
            self.enrolled.names[candidate.user],
            score,
            threshold,
            reason,
            candidate.start,
            candidate.end,
            tried,
            near=tried and self.voice_score >= voice.near,
            credit=voice.second_try.credit(threshold - self.voice_score) if sound else 0.0,
            hint=hint_for(self.measures),
            explain=partial(explain, self),
        )

    @cached_property
    def measures(self) -> Measures:
        return self._builtin_measures | self._scoring.scorer.measure_further(self._model, self._excerpt)

    @cached_property
    def _builtin_measures(self) -> Measures:
        candidate = self.candidate
        return candidate.measures | self._scoring.scorer.measure(self._model, candidate, self._excerpt)

    @cached_property
    def _excerpt(self) -> Excerpt:
        return (self._excerpts if self.tried else Excerpts()).of(self.candidate)

    def _phrase_score(self, measures: Measures) -> float:
        return min(
            self.enrolled.scoring.calibration.phrase(measures),
            40 * (WORTH_JUDGING - measures["cost"]),
            (LONGEST_INTERRUPTION - measures["interruption"]) / 2,
        )
