"""Judges one ending against one user: the phrase and the voice must each pass."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgevoice.engines.fused.calibration import LEAST_SPEECH, Calibration
from edgevoice.engines.fused.encoder import Encoder
from edgevoice.engines.fused.evidence import Evidence, compare
from edgevoice.engines.fused.rows import Frames
from edgevoice.engines.fused.search import Ending
from edgevoice.engines.fused.spotter import Templates
from edgevoice.engines.fused.template import Template
from edgevoice.values import Match

TRY_MARGIN = 3.0
"""A phrase score this far short of passing is still a try: a stranger's accent lowers it."""
NEAR_SCORE = 0.0
"""Above this, a voice is more likely the owner's than not."""


class Finding(NamedTuple):
    match: Match
    evidence: Evidence
    phrase_score: float
    voice_score: float
    path: NDArray[np.int32]
    """The row aligned with each frame of the template."""


class Panel:
    """The users' templates, and the bar that each must clear."""

    def __init__(
        self, encoder: Encoder, calibration: Calibration, users: Mapping[str, Template], threshold: float
    ) -> None:
        self.encoder, self.calibration, self.threshold = encoder, calibration, threshold
        self.names, self.templates = list(users), list(users.values())
        self.phrases = Templates([template.phrase for template in self.templates], encoder.phrase)
        self.voiceprints = np.array([template.voiceprint.ravel() for template in self.templates])

    def examine(self, which: int, frames: Frames, ending: Ending) -> Finding | None:
        first = int(ending.starts[which])
        rows = frames.between(first, ending.row)
        path = self.phrases.path(which, rows)
        if path is None:
            return None
        evidence = compare(self.encoder, self.templates[which], rows, path, ending.costs[which])
        phrase, voice = self.calibration.phrase_score(evidence), self.calibration.voice_score(evidence)
        if not np.isfinite(phrase + voice):
            return None
        score = self.calibration.score(evidence, self.threshold)
        reason: Literal["match", "no_match", "poor_audio"] = "match"
        if score < self.threshold:
            reason = "poor_audio" if evidence.clarity < self.calibration.least_clarity else "no_match"
        tried = phrase >= -TRY_MARGIN and evidence.speech >= LEAST_SPEECH
        span = frames.position(first), frames.position(ending.row + 1)
        match = Match(
            self.names[which], score, self.threshold, reason, *span, tried, tried and voice >= NEAR_SCORE
        )
        return Finding(match, evidence, phrase, voice, first + path)

    def best(self, which: int, frames: Frames, endings: Iterable[Ending]) -> Finding | None:
        findings = (self.examine(which, frames, ending) for ending in endings)
        return max(filter(None, findings), key=lambda finding: finding.match.score, default=None)
