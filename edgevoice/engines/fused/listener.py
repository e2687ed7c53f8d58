"""Encodes and aligns while the person speaks, and accepts as soon as phrase and voice have matched."""

from dataclasses import replace
from functools import cached_property
from math import inf

import numpy as np

from edgevoice.engines.fused.encoder import FLUSH
from edgevoice.engines.fused.excerpts import Excerpts
from edgevoice.engines.fused.parts import Ending, PhraseSpotter
from edgevoice.engines.fused.phrase.search import WORTH_JUDGING
from edgevoice.engines.fused.phrase.spotter import DtwSpotter
from edgevoice.engines.fused.trial import Enrolled, Trial
from edgevoice.engines.protocol import Standing, Standings
from edgevoice.settings import SecurityLevel
from edgevoice.values import Chunk, Match, Samples, Utterance

SETTLE_ROWS = 75
"""A failed try is reported once this many rows have brought no further ending for it."""
SECOND_LOOK_ROWS = 10
"""A try's last embedding is saved for an ending that this many rows have not bettered."""
MUCH_CLOSER = 0.7
"""An ending that costs this share of the one already scored is the true one, and does not wait."""
LIKELIEST_VOICES = 4
SHARED_PHRASE = 0.2
"""Users whose phrase costs this little more than the closest are taken to share it."""
WRONG_PHRASE_HANDICAP = 3
"""One person may be enrolled twice with like phrases, and then the words must decide."""


class Lineup:
    """The users whose phrase may have ended at one row. The voice can open only for the one it suits best."""

    def __init__(self, row: int, trials: list[Trial], sharers: list[str]) -> None:
        self.row, self.trials, self._sharers = row, trials, sharers
        self.closest = min(trials, key=_cost).candidate
        self.cost = self.closest.measures["cost"]
        self.middle = (self.closest.start + self.closest.end) // 2
        self.said = any(trial.phrase_score >= 0 for trial in trials)
        self.scored = False

    @cached_property
    def match(self) -> Match:
        self.scored = True
        trials = sorted(self.trials, key=_cost)
        merits = [trial.builtin_score - _handicap(trial) for trial in trials]
        best = trials[merits.index(max(merits))]
        if best.beyond_doubt(lead=max(merits) - sorted([-inf, *merits])[-2]):
            best.rely_on_builtin()
        else:
            best = max(trials, key=lambda trial: trial.voice_score - _handicap(trial))
        match = best.match()
        return replace(match, sharers=tuple(name for name in self._sharers if name != match.user))


class FusedListener:
    """Reports each try at a passphrase once, however many endings it has."""

    def __init__(
        self, enrolled: Enrolled, offset: int, security: SecurityLevel, standings: Standings
    ) -> None:
        self._enrolled, self._security, self._standings = enrolled, security, standings
        self._spotter: PhraseSpotter = DtwSpotter(enrolled.phrases, offset)
        self._excerpts = Excerpts()
        self._opened_to = self._reported_to = 0
        self._held: list[Lineup] = []
        self._deferred: Lineup | None = None
        self._endings: list[Ending] = []
        self._finished = False

    @property
    def expectant(self) -> bool:
        return self._deferred is not None or self._spotter.nearly_through

    def push(self, chunk: Chunk) -> list[Match]:
        if self._finished:
            self._finished, self._endings = False, []
            self._spotter.forget_old_rows()
        return self._hear(chunk.samples)

    def finish(self, utterance: Utterance) -> list[Match]:
        matches = ([] if utterance.capped else self._hear(FLUSH)) + self._look_again() + self._settle()
        self._finished = True
        if self._endings and self._reported_to <= utterance.offset:
            # Nobody tried anything, but the reject still has a score.
            ending = min(self._endings, key=lambda ending: ending.best_peak)
            matches += [t.match() for t in self._trials([int(ending.peaks.argmin())], ending) if not t.tried]
        return matches

    def others(self, reported: list[Match]) -> list[Match]:
        peaks = np.array([ending.peaks for ending in self._endings]).reshape(-1, len(self._enrolled.names))
        named = {match.user for match in reported}
        return [
            trial.match()
            for user, name in enumerate(self._enrolled.names)
            if name not in named and peaks[:, user].min(initial=np.inf) < np.inf
            for trial in self._trials([user], self._endings[peaks[:, user].argmin()])
        ]

    def _hear(self, samples: Samples) -> list[Match]:
        matches = []
        for ending in self._spotter.push(samples):
            self._endings.append(ending)
            matches += self._wait_until(ending.row - 1)
            if ending.best_peak < WORTH_JUDGING:
                matches += self._judge(ending)
        # The latest row may yet prove to be an ending.
        return matches + self._wait_until(self._spotter.rows - 2)

    def _wait_until(self, row: int) -> list[Match]:
        matches = (
            self._look_again() if self._deferred and row - self._deferred.row >= SECOND_LOOK_ROWS else []
        )
        return matches + (self._settle() if self._held and row - self._held[-1].row >= SETTLE_ROWS else [])

    def _judge(self, ending: Ending) -> list[Match]:
        users = self._shortlist(ending)
        if not any(ending.peaks[user] < np.inf for user in users):
            return []
        tries = [trial for trial in self._trials(users, ending) if trial.tried]
        if not tries:
            return []
        lineup, earlier = Lineup(ending.row, tries, self._sharers(ending)), []
        if self._held and self._held[-1].middle <= lineup.closest.start:
            earlier = self._look_again() + self._settle()  # The phrase was begun again.
        if lineup.closest.start < self._opened_to:
            return earlier
        if lineup.closest.start >= self._reported_to:
            # Each holds its own rows, so only those that might yet be reported are kept.
            best = self._best_held()
            self._held = [*(held for held in self._held if held in (best, self._deferred)), lineup]
        if not lineup.said:
            return earlier
        much_closer = any(held.scored and lineup.cost < MUCH_CLOSER * held.cost for held in self._held)
        if much_closer or not self._excerpts.would_spend_the_last(lineup.closest):
            return earlier + self._open_if_passed(lineup)
        if not self._deferred or lineup.cost < self._deferred.cost:
            self._deferred = lineup
        return earlier

    def _look_again(self) -> list[Match]:
        deferred, self._deferred = self._deferred, None
        return self._open_if_passed(deferred) if deferred else []

    def _open_if_passed(self, lineup: Lineup) -> list[Match]:
        if not lineup.match.passed:
            return []
        self._held, self._deferred = [], None
        self._opened_to = self._reported_to = lineup.match.end
        return [lineup.match]

    def _settle(self) -> list[Match]:
        """Report the best ending of a try that did not open."""
        best, self._held = self._best_held(), []
        if not best:
            return []
        self._reported_to = best.middle
        return [best.match]

    def _best_held(self) -> Lineup | None:
        if scored := [lineup for lineup in self._held if lineup.scored]:
            # Talk may drag a match on to a chance ending, which must not hide the try from the lockout.
            return max(scored, key=lambda lineup: (lineup.match.tried, lineup.match.score))
        unsaid = (lineup for lineup in self._held if not lineup.said)
        return min(unsaid, key=lambda lineup: lineup.cost, default=None)

    def _sharers(self, ending: Ending) -> list[str]:
        said = np.flatnonzero(ending.costs < min(ending.costs.min() + SHARED_PHRASE, WORTH_JUDGING))
        return [self._enrolled.names[user] for user in said.tolist()]

    def _trials(self, users: list[int], ending: Ending) -> list[Trial]:
        enrolled, voice, trials = self._enrolled, self._enrolled.scoring.voice, []
        rise = voice.rise_for(sum(not self._standing(name).lapsed for name in self._sharers(ending)))
        for candidate in filter(None, (self._spotter.candidate(user, ending) for user in users)):
            standing = self._standing(enrolled.names[candidate.user])
            threshold = voice.thresholds[standing.level or self._security] + rise
            trials.append(Trial(enrolled, candidate, self._excerpts, threshold, standing.credit))
        return trials

    def _standing(self, name: str) -> Standing:
        return self._standings.get(name, Standing())

    def _shortlist(self, ending: Ending) -> list[int]:
        """The closest phrase and the likeliest voices, so that the work does not grow with the users."""
        users: list[int] = np.flatnonzero(ending.costs < WORTH_JUDGING).tolist()
        if self._opened_to:
            users = [u for u in users if self._spotter.position(int(ending.starts[u])) >= self._opened_to]
        if len(users) <= LIKELIEST_VOICES + 1:
            return users
        closest = users[int(ending.costs[users].argmin())]
        likeness = self._enrolled.embeddings[users] @ self._spotter.embedding(closest, ending)
        return sorted({closest, *(users[at] for at in np.argsort(likeness)[-LIKELIEST_VOICES:])})


def _handicap(trial: Trial) -> float:
    return WRONG_PHRASE_HANDICAP * (trial.phrase_score < 0)


def _cost(trial: Trial) -> float:
    return trial.candidate.measures["cost"]
