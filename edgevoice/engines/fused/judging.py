"""Judges one ending against one user: the phrase and the voice must each pass."""

from collections.abc import Mapping
from functools import cached_property
from math import isfinite
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgevoice.engines.fused.calibration import LEAST_SPEECH, Calibration
from edgevoice.engines.fused.encoder import Encoder
from edgevoice.engines.fused.evidence import Evidence, of_phrase, with_voice
from edgevoice.engines.fused.rows import Frames
from edgevoice.engines.fused.search import WORTH_JUDGING, Ending, worth_judging
from edgevoice.engines.fused.spotter import Templates
from edgevoice.engines.fused.template import Template
from edgevoice.values import Floats, Match

TRY_SCORE = -3.0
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

    def saying(self, which: int, frames: Frames, ending: Ending) -> "Saying | None":
        rows = frames.between(int(ending.starts[which]), ending.row)
        path = self.phrases.path(which, rows)
        return None if path is None else Saying(self, which, frames, ending, rows, path)

    def best(self, which: int, frames: Frames) -> Finding | None:
        return self.best_of(which, frames, worth_judging(self.phrases, frames.rows)[which])

    def best_of(self, which: int, frames: Frames, endings: list[Ending]) -> Finding | None:
        sayings = (self.saying(which, frames, ending) for ending in endings)
        findings = (saying.finding for saying in sayings if saying)
        return max(findings, key=lambda finding: finding.match.score, default=None)


class Saying:
    """Speech aligned with a user's phrase. The phrase is judged at once, and the voice when asked for."""

    def __init__(
        self, panel: Panel, which: int, frames: Frames, ending: Ending, rows: Floats, path: NDArray[np.int32]
    ) -> None:
        self._panel, self._which, self._frames, self._path = panel, which, frames, path
        self._span = int(ending.starts[which]), ending.row
        self.start, self.end = frames.position(self._span[0]), frames.position(ending.row + 1)
        self._evidence = of_phrase(panel.encoder, panel.templates[which], rows, path, ending.costs[which])
        self.phrase_score = panel.calibration.phrase_score(self._evidence)
        resembles = bool(ending.costs[which] < WORTH_JUDGING) and self._evidence.speech >= LEAST_SPEECH
        self.tried = resembles and self.phrase_score >= TRY_SCORE

    @cached_property
    def finding(self) -> Finding:
        panel, calibration, rows = self._panel, self._panel.calibration, self._frames.between(*self._span)
        evidence = with_voice(panel.encoder, panel.templates[self._which], rows, self._path, self._evidence)
        voice, ceiling = calibration.voice_score(evidence), calibration.ceiling(evidence, panel.threshold)
        score = min(voice, ceiling) if isfinite(voice + self.phrase_score) else -np.inf
        reason: Literal["match", "no_match", "poor_audio"] = "match"
        if score < panel.threshold:
            reason = "poor_audio" if evidence.clarity < calibration.least_clarity else "no_match"
        near = self.tried and voice >= NEAR_SCORE
        match = Match(
            panel.names[self._which], score, panel.threshold, reason, self.start, self.end, self.tried, near
        )
        return Finding(match, evidence, self.phrase_score, voice, self._span[0] + self._path)
