"""The enrolled users, scored on whole recordings or on a live stream."""

from typing import NamedTuple

from edgevoice.engines.fused.evidence import phrase_likeness, voice_likeness
from edgevoice.engines.fused.judging import Finding, Panel
from edgevoice.engines.fused.listener import FusedListener
from edgevoice.engines.fused.rows import Frames
from edgevoice.engines.fused.search import worth_judging
from edgevoice.values import Floats, Match


class Explanation(NamedTuple):
    """Why a recording scored as it did. The phrase passes at 0, and the voice at the match's threshold."""

    finding: Finding
    positions: list[int]
    """The stream position that each row describes."""
    costs: Floats
    """By template frame and row."""
    phrase_similarity: Floats
    voice_similarity: Floats


class FusedRoster:
    def __init__(self, panel: Panel) -> None:
        self._panel = panel

    def listener(self) -> FusedListener:
        return FusedListener(self._panel)

    def findings(self, features: Frames) -> list[Finding]:
        """Each user's best ending. A listener stops at the first that passes, so it decides alike."""
        endings = worth_judging(self._panel.phrases, features.rows)
        findings = (self._panel.best_of(which, features, own) for which, own in enumerate(endings))
        return sorted(filter(None, findings), key=lambda finding: -finding.match.score)

    def rank(self, features: Frames) -> list[Match]:
        return [finding.match for finding in self.findings(features)]

    def explain(self, features: Frames, user: str) -> Explanation | None:
        """None if the recording is too short to hold the user's phrase."""
        which = self._panel.names.index(user)
        finding = self._panel.best(which, features)
        if not finding:
            return None
        encoder, template = self._panel.encoder, self._panel.templates[which]
        return Explanation(
            finding,
            [features.position(row) for row in range(len(features.rows))],
            1 - template.phrase @ features.rows[:, encoder.phrase].T,
            phrase_likeness(encoder, template, features.rows, finding.path),
            voice_likeness(encoder, template, features.rows, finding.path),
        )
