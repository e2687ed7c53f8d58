"""Encodes and aligns while the person speaks, and accepts as soon as the whole phrase has matched."""

import numpy as np

from edgevoice.engines.fused.encoder import FLUSH, Encoding
from edgevoice.engines.fused.judging import Panel, Saying
from edgevoice.engines.fused.rows import Frames
from edgevoice.engines.fused.search import LONGEST_ROWS, WORTH_JUDGING, Ending, Search
from edgevoice.values import Chunk, Match, Samples, Utterance

SETTLE_ROWS = 75
"""A failed try is reported once this many rows have brought no further ending for it."""
LIKELIEST_VOICES = 2


class FusedListener:
    """Reports each saying of a passphrase once, however many endings it has."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._encoding = Encoding(panel.encoder)
        self._search = Search(panel.phrases)
        self._frames, self._begun = Frames(0), False
        self._opened_to = self._reported_to = 0
        self._failed: list[Saying] = []
        self._failed_row = 0
        self._misses: list[Saying] = []
        self._closest: Ending | None = None

    @property
    def expectant(self) -> bool:
        return self._search.spotter.nearly_through

    def push(self, chunk: Chunk) -> list[Match]:
        if not self._begun:
            self._frames, self._begun = Frames(chunk.offset), True
        return self._hear(chunk.samples)

    def finish(self, utterance: Utterance) -> list[Match]:
        matches = ([] if utterance.capped else self._hear(FLUSH)) + self._settle()
        closest, self._closest = self._closest, None
        misses, self._misses = self._misses, []
        if closest and not misses and self._reported_to <= utterance.offset:
            misses = self._sayings([int(closest.peaks.argmin())], closest)
        # These only give a reject its score, so they are never worked out for an utterance that opened.
        if self._opened_to <= utterance.offset and (miss := _best(misses)) and not miss.passed:
            matches.append(miss)
        self._frames.forget_before(self._search.rows - LONGEST_ROWS - 1)
        return matches

    def _hear(self, samples: Samples) -> list[Match]:
        rows = self._encoding.push(samples)
        self._frames.append(rows)
        matches = []
        for ending in self._search.push(rows):
            if ending.row - self._failed_row > SETTLE_ROWS:
                matches += self._settle()
            if ending.best_peak < WORTH_JUDGING:
                matches += self._judge(ending)
            if not self._closest or ending.best_peak < self._closest.best_peak:
                self._closest = ending
        if self._search.rows - 1 - self._failed_row > SETTLE_ROWS:
            matches += self._settle()
        return matches

    def _judge(self, ending: Ending) -> list[Match]:
        """Judge the users whose phrase peaks here, of the few who could be speaking."""
        shortlist = self._shortlist(ending)
        peaked = [which for which in shortlist if ending.peaks[which] < np.inf]
        sayings = self._sayings(peaked, ending)
        tries = [saying for saying in sayings if saying.tried]
        self._misses += [saying for saying in sayings if not saying.tried]
        best = _best([saying for saying in tries if saying.phrase_score >= 0])
        if not best or not best.passed:
            return self._hold([saying for saying in tries if saying.start >= self._reported_to], ending.row)
        # Users who share a phrase peak a row or two apart: wait for the one whose voice it is.
        rival = _best(self._sayings([which for which in shortlist if which not in peaked], ending))
        if rival and rival.score > best.score:
            return []
        self._failed = [saying for saying in self._failed if _middle(saying) <= best.start]
        earlier = self._settle()
        self._opened_to = self._reported_to = best.end
        return [*earlier, best]

    def _hold(self, tries: list[Saying], row: int) -> list[Match]:
        """Keep failed tries until their last ending is known, or until the phrase is begun again."""
        if not tries:
            return []
        earlier = self._settle() if self._failed and _middle(self._failed[-1]) <= tries[0].start else []
        self._failed, self._failed_row = self._failed + tries, row
        return earlier

    def _sayings(self, users: list[int], ending: Ending) -> list[Saying]:
        return list(filter(None, (self._panel.saying(which, self._frames, ending) for which in users)))

    def _shortlist(self, ending: Ending) -> list[int]:
        """The closest phrase and the likeliest voices, so that the work does not grow with the users."""
        users: list[int] = [
            which
            for which in np.flatnonzero(ending.costs < WORTH_JUDGING).tolist()
            if self._frames.position(int(ending.starts[which])) >= self._opened_to
        ]
        if len(users) <= LIKELIEST_VOICES + 1:
            return users
        closest = users[int(ending.costs[users].argmin())]
        rows = self._frames.between(int(ending.starts[closest]), ending.row)
        likeness = self._panel.voiceprints[users] @ self._panel.encoder.voiceprint(rows).ravel()
        return sorted({closest, *(users[at] for at in np.argsort(likeness)[-LIKELIEST_VOICES:])})

    def _settle(self) -> list[Match]:
        failed, self._failed = _best(self._failed), []
        if not failed:
            return []
        self._reported_to = _middle(failed)
        return [failed]


def _middle(span: Saying | Match) -> int:
    return (span.start + span.end) // 2


def _best(sayings: list[Saying]) -> Match | None:
    return max((saying.finding.match for saying in sayings), key=lambda match: match.score, default=None)
