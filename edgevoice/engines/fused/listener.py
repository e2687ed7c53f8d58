"""Encodes and aligns while the person speaks, and accepts as soon as the whole phrase has matched."""

import numpy as np

from edgevoice.engines.fused.encoder import FLUSH, Encoding
from edgevoice.engines.fused.judging import Panel
from edgevoice.engines.fused.rows import Frames
from edgevoice.engines.fused.search import LONGEST_ROWS, WORTH_JUDGING, Ending, Search
from edgevoice.values import Chunk, Match, Samples, Utterance

SETTLE_ROWS = 25
"""A failed try is reported once this many rows have brought no further ending for it."""
LIKELIEST_VOICES = 2


class FusedListener:
    """Reports each saying of a passphrase once, however many of its endings were judged."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._encoding = Encoding(panel.encoder)
        self._search = Search(panel.phrases)
        self._frames, self._begun = Frames(0), False
        self._opened_to = self._reported_to = 0
        self._failed: Match | None = None
        self._failed_row = 0
        self._miss: Match | None = None
        self._closest: tuple[float, Ending | None] = (np.inf, None)

    @property
    def expectant(self) -> bool:
        return self._search.spotter.nearly_through

    def push(self, chunk: Chunk) -> list[Match]:
        if not self._begun:
            self._frames, self._begun = Frames(chunk.offset), True
        return self._hear(chunk.samples)

    def finish(self, utterance: Utterance) -> list[Match]:
        matches = ([] if utterance.capped else self._hear(FLUSH)) + self._settle()
        closest = self._closest[1]
        if self._reported_to <= utterance.offset:
            if not self._miss and closest:
                finding = self._panel.examine(int(closest.peaks.argmin()), self._frames, closest)
                self._miss = finding.match if finding else None
            matches += [self._miss] if self._miss else []
        self._miss, self._closest = None, (np.inf, None)
        self._frames.forget_before(self._search.rows - LONGEST_ROWS - 1)
        return matches

    def _hear(self, samples: Samples) -> list[Match]:
        rows = self._encoding.push(samples)
        self._frames.append(rows)
        matches = []
        for ending in self._search.push(rows):
            if ending.row - self._failed_row > SETTLE_ROWS:
                matches += self._settle()
            cost = float(ending.peaks.min())
            if cost < WORTH_JUDGING:
                for match in self._judge(ending):
                    matches += self._note(match, ending.row)
            elif cost < self._closest[0]:
                self._closest = cost, ending
        if self._search.rows - 1 - self._failed_row > SETTLE_ROWS:
            matches += self._settle()
        return matches

    def _judge(self, ending: Ending) -> list[Match]:
        """Judge the users whose phrase peaks here, of the few who could be speaking."""
        frames = self._frames
        unused = [
            which
            for which in np.flatnonzero(ending.costs < WORTH_JUDGING).tolist()
            if frames.position(int(ending.starts[which])) >= self._opened_to
        ]
        shortlist = self._shortlist(unused, frames, ending)
        peaked = [which for which in shortlist if ending.peaks[which] < np.inf]
        findings = list(filter(None, (self._panel.examine(which, frames, ending) for which in peaked)))
        findings.sort(key=lambda finding: -finding.match.score)
        if findings and findings[0].match.passed:
            # Users who share a phrase peak a row or two apart: wait for the one whose voice it is.
            rivals = (
                self._panel.examine(which, frames, ending) for which in shortlist if which not in peaked
            )
            if any(rival and rival.match.score > findings[0].match.score for rival in rivals):
                return []
        return [finding.match for finding in findings[:1]]

    def _shortlist(self, users: list[int], frames: Frames, ending: Ending) -> list[int]:
        """The closest phrase and the likeliest voices, so that the work does not grow with the users."""
        if len(users) <= LIKELIEST_VOICES + 1:
            return users
        closest = users[int(ending.costs[users].argmin())]
        voiceprint = self._panel.encoder.voiceprint(frames.between(int(ending.starts[closest]), ending.row))
        likeliest = np.argsort(self._panel.voiceprints[users] @ voiceprint.ravel())[-LIKELIEST_VOICES:]
        return sorted({closest, *(users[at] for at in likeliest)})

    def _note(self, match: Match, row: int) -> list[Match]:
        if match.passed:
            earlier = self._settle() if self._failed and self._failed.end <= match.start else []
            self._failed, self._opened_to, self._reported_to = None, match.end, match.end
            return [*earlier, match]
        if not match.tried:
            self._miss = _better(self._miss, match)
        elif match.start >= self._reported_to:
            self._failed, self._failed_row = _better(self._failed, match), row
        return []

    def _settle(self) -> list[Match]:
        failed, self._failed = self._failed, None
        if not failed:
            return []
        self._reported_to = failed.end
        return [failed]


def _better(held: Match | None, match: Match) -> Match:
    return held if held and held.score >= match.score else match
