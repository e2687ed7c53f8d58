"""The one path from blocks of audio to judged attempts. No I/O and no clock."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from edgevoice.dsp.conditioning import Conditioner
from edgevoice.dsp.endpoints import Endpointer
from edgevoice.engines.protocol import Listener, Roster
from edgevoice.settings import Endpoints
from edgevoice.values import RATE_HZ, Attempt, Chunk, Ended, Floats, Match, Utterance

LONGEST_MATCH = 12 * RATE_HZ
TAKE_LEAD, TAKE_TAIL = RATE_HZ * 4 // 10, RATE_HZ * 8 // 100


class FrontEnd:
    """Blocks of shape (frames, channels) at the source's rate in; chunks and utterances out."""

    def __init__(self, settings: Endpoints, rate_hz: int, channels: int) -> None:
        self._conditioner = Conditioner(rate_hz, channels)
        self._endpointer = Endpointer(settings)

    def push(self, block: Floats) -> list[Chunk | Utterance]:
        return self._endpointer.push(self._conditioner.push(block))

    def finish(self) -> list[Chunk | Utterance]:
        return self._endpointer.push(self._conditioner.finish()) + self._endpointer.finish()


class Verifier:
    """Chunks and utterances in; attempts and endings out."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._listener: Listener
        self._recent: list[Chunk] = []
        self._matches: list[Match] = []
        self._over = False

    @property
    def expectant(self) -> bool:
        """A decision may be near. It tells a caller how often to push, and never changes a result."""
        return bool(self._recent) and self._listener.expectant

    def hear(self, speech: Chunk | Utterance) -> list[Attempt | Ended]:
        if isinstance(speech, Chunk):
            if not self._recent:
                self._listener = self._roster.listener(speech.offset)
            if self._over:
                self._matches, self._over = [], False
            self._recent.append(speech)
            return self._attempts(self._listener.push(speech))
        heard = self._attempts(self._listener.finish(speech))
        heard.append(Ended(speech, max(self._matches, key=_merit, default=None)))
        self._over = True
        # A phrase may straddle the length cap, so the listener and its audio carry on.
        keep_from = speech.end - LONGEST_MATCH
        self._recent = [c for c in self._recent if speech.capped and c.offset + len(c.samples) > keep_from]
        return heard

    def everyone(self) -> list[Match]:
        """The matches of the utterance that has just ended, then a miss for each user who had none."""
        others = self._listener.others(self._matches)
        return self._matches + [
            replace(match, reason="no_match") if match.passed else match for match in others
        ]

    def _attempts(self, matches: list[Match]) -> list[Attempt | Ended]:
        attempts: list[Attempt | Ended] = []
        self._matches += matches
        for match in matches:
            if match.tried:
                offset = self._recent[0].offset
                audio = np.concatenate([chunk.samples for chunk in self._recent])
                start = max(match.start, offset)
                first = max(start - TAKE_LEAD, offset)
                # Little has been heard after an accept, and how much depends on the size of the blocks.
                samples = audio[first - offset : match.end + TAKE_TAIL - offset].copy()
                attempts.append(Attempt(match, Utterance(first, samples, start, match.end)))
        return attempts


def speech_in(settings: Endpoints, audio: Floats, rate_hz: int) -> list[Chunk | Utterance]:
    """Push a whole recording, of shape (frames, channels), through the front end."""
    front_end = FrontEnd(settings, rate_hz, audio.shape[1])
    return front_end.push(audio) + front_end.finish()


def utterances_in(settings: Endpoints, audio: Floats, rate_hz: int) -> list[Utterance]:
    return [item for item in speech_in(settings, audio, rate_hz) if isinstance(item, Utterance)]


def speech_of(utterances: Iterable[Utterance]) -> list[Chunk | Utterance]:
    """What the front end gave for these utterances."""
    return [item for whole in utterances for item in (Chunk(whole.offset, whole.samples), whole)]


def verify(roster: Roster, speech: Iterable[Chunk | Utterance], user: str | None = None) -> Match | None:
    """The match that would open the door, or else the nearest miss. With `user`, only theirs counts."""
    if user is not None:
        return next((match for match in ranking(roster, speech) if match.user == user), None)
    verifier, misses = Verifier(roster), []
    for heard in (heard for item in speech for heard in verifier.hear(item)):
        if isinstance(heard, Attempt) and heard.match.passed:
            return heard.match
        if isinstance(heard, Ended) and heard.best:
            misses.append(heard.best)
    return max(misses, key=_merit, default=None)


def ranking(roster: Roster, speech: Iterable[Chunk | Utterance]) -> list[Match]:
    """A match for each user who can be scored, best first. Only those that open the door have passed."""
    verifier, matches = Verifier(roster), []
    for item in speech:
        verifier.hear(item)
        if isinstance(item, Utterance):
            matches += verifier.everyone()
    opened = [match for match in matches if match.passed]
    best: dict[str, Match] = {}
    for match in opened + sorted(matches, key=_merit, reverse=True):
        best.setdefault(match.user, match)
    return list(best.values())


def _merit(match: Match) -> tuple[bool, float]:
    return match.passed, match.score
