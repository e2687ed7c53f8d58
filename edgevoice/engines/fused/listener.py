"""Encodes and aligns while the person speaks, and accepts as soon as the whole phrase has matched."""

import numpy as np

from edgevoice.engines.fused.encoder import FLUSH
from edgevoice.engines.fused.parts import Ending, PhraseSpotter
from edgevoice.engines.fused.phrase.search import WORTH_JUDGING
from edgevoice.engines.fused.phrase.spotter import DtwSpotter
from edgevoice.engines.fused.trial import Enrolled, Trial
from edgevoice.values import Chunk, Match, Samples, Utterance

SETTLE_ROWS = 75
"""A failed try is reported once this many rows have brought no further ending for it."""
LIKELIEST_VOICES = 2


class FusedListener:
    """Reports each try at a passphrase once, however many endings it has."""

    def __init__(self, enrolled: Enrolled, offset: int) -> None:
        self._enrolled = enrolled
        self._spotter: PhraseSpotter = DtwSpotter(enrolled.phrases, offset)
        self._opened_to = self._reported_to = 0
        self._failed: list[Trial] = []
        self._failed_row = 0
        self._finished = False
        self._misses: list[Trial] = []
        self._endings: list[Ending] = []

    @property
    def expectant(self) -> bool:
        return self._spotter.nearly_through

    def push(self, chunk: Chunk) -> list[Match]:
        if self._finished:
            self._finished, self._misses, self._endings = False, [], []
            self._spotter.forget_old_rows()
        return self._hear(chunk.samples)

    def finish(self, utterance: Utterance) -> list[Match]:
        matches = ([] if utterance.capped else self._hear(FLUSH)) + self._settle()
        self._finished, misses = True, self._misses
        if self._endings and not misses and self._reported_to <= utterance.offset:
            closest = min(self._endings, key=lambda ending: ending.best_peak)
            misses = self._trials([int(closest.peaks.argmin())], closest)
        # These only give a reject its score, so they are never worked out for an utterance that opened.
        if self._opened_to <= utterance.offset and (miss := _best(misses)) and not miss.passed:
            matches.append(miss)
        return matches

    def others(self, reported: list[Match]) -> list[Match]:
        peaks = np.array([ending.peaks for ending in self._endings]).reshape(-1, len(self._enrolled.names))
        named = {match.user for match in reported}
        return [
            trial.match
            for user, name in enumerate(self._enrolled.names)
            if name not in named and peaks[:, user].min(initial=np.inf) < np.inf
            for trial in self._trials([user], self._endings[peaks[:, user].argmin()])
        ]

    def _hear(self, samples: Samples) -> list[Match]:
        matches = []
        for ending in self._spotter.push(samples):
            self._endings.append(ending)
            if ending.row - self._failed_row > SETTLE_ROWS:
                matches += self._settle()
            if ending.best_peak < WORTH_JUDGING:
                matches += self._judge(ending)
        if self._spotter.rows - 1 - self._failed_row > SETTLE_ROWS:
            matches += self._settle()
        return matches

    def _judge(self, ending: Ending) -> list[Match]:
        """Judge the users whose phrase peaks here, of the few who could be speaking."""
        shortlist = self._shortlist(ending)
        peaked = [user for user in shortlist if ending.peaks[user] < np.inf]
        trials = self._trials(peaked, ending)
        tries = [trial for trial in trials if trial.tried]
        self._misses += [trial for trial in trials if not trial.tried]
        best = _best([trial for trial in tries if trial.phrase_score >= 0])
        if not best or not best.passed:
            return self._hold([trial for trial in tries if trial.start >= self._reported_to], ending.row)
        # Users who share a phrase peak a row or two apart: wait for the one whose voice it is.
        rival = _best(self._trials([user for user in shortlist if user not in peaked], ending))
        if rival and rival.score > best.score:
            return []
        self._failed = [trial for trial in self._failed if _middle(trial) <= best.start]
        earlier = self._settle()
        self._opened_to = self._reported_to = best.end
        return [*earlier, best]

    def _hold(self, tries: list[Trial], row: int) -> list[Match]:
        """Keep failed tries until their last ending is known, or until the phrase is begun again."""
        if not tries:
            return []
        earlier = self._settle() if self._failed and _middle(self._failed[-1]) <= tries[0].start else []
        self._failed, self._failed_row = self._failed + tries, row
        return earlier

    def _trials(self, users: list[int], ending: Ending) -> list[Trial]:
        candidates = (self._spotter.candidate(user, ending) for user in users)
        return [Trial(self._enrolled, candidate) for candidate in candidates if candidate]

    def _shortlist(self, ending: Ending) -> list[int]:
        """The closest phrase and the likeliest voices, so that the work does not grow with the users."""
        users: list[int] = [
            user
            for user in np.flatnonzero(ending.costs < WORTH_JUDGING).tolist()
            if self._spotter.position(int(ending.starts[user])) >= self._opened_to
        ]
        if len(users) <= LIKELIEST_VOICES + 1:
            return users
        closest = users[int(ending.costs[users].argmin())]
        heard = self._spotter.candidate(closest, ending)
        if not heard:
            return []
        likeness = (
            self._enrolled.embeddings[users] @ self._enrolled.phrases.encoder.voiceprint(heard.rows).ravel()
        )
        return sorted({closest, *(users[at] for at in np.argsort(likeness)[-LIKELIEST_VOICES:])})

    def _settle(self) -> list[Match]:
        failed, self._failed = _best(self._failed), []
        if not failed:
            return []
        self._reported_to = _middle(failed)
        return [failed]


def _middle(span: Trial | Match) -> int:
    return (span.start + span.end) // 2


def _best(trials: list[Trial]) -> Match | None:
    return max((trial.match for trial in trials), key=lambda match: match.score, default=None)
