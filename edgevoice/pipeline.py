"""The one path from blocks of audio to judged attempts. No I/O and no clock."""

from collections.abc import Iterable, Iterator

import numpy as np

from edgevoice.dsp.conditioning import Conditioner
from edgevoice.dsp.endpoints import Endpointer
from edgevoice.engines.protocol import Listener, Roster
from edgevoice.settings import Endpoints
from edgevoice.values import RATE_HZ, Attempt, Chunk, Ended, Floats, Match, Utterance

LONGEST_MATCH = 12 * RATE_HZ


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
        self._best: Match | None = None

    @property
    def expectant(self) -> bool:
        """A decision may be near. It tells a caller how often to push, and never changes a result."""
        return bool(self._recent) and self._listener.expectant

    def hear(self, speech: Chunk | Utterance) -> list[Attempt | Ended]:
        if isinstance(speech, Chunk):
            if not self._recent:
                self._listener = self._roster.listener()
            self._recent.append(speech)
            return self._attempts(self._listener.push(speech))
        heard = self._attempts(self._listener.finish(speech))
        heard.append(Ended(speech, self._best))
        self._best = None
        # A phrase may straddle the length cap, so the listener and its audio carry on.
        keep_from = speech.end - LONGEST_MATCH
        self._recent = [c for c in self._recent if speech.capped and c.offset + len(c.samples) > keep_from]
        return heard

    def _attempts(self, matches: list[Match]) -> list[Attempt | Ended]:
        attempts: list[Attempt | Ended] = []
        for match in matches:
            if self._best is None or (match.passed, match.score) > (self._best.passed, self._best.score):
                self._best = match
            if match.tried:
                offset = self._recent[0].offset
                audio = np.concatenate([chunk.samples for chunk in self._recent])
                attempts.append(Attempt(match, audio[max(0, match.start - offset) : match.end - offset]))
        return attempts


def speech_in(settings: Endpoints, audio: Floats, rate_hz: int) -> list[Chunk | Utterance]:
    """Push a whole recording, of shape (frames, channels), through the front end."""
    front_end = FrontEnd(settings, rate_hz, audio.shape[1])
    return front_end.push(audio) + front_end.finish()


def utterances_in(settings: Endpoints, audio: Floats, rate_hz: int) -> list[Utterance]:
    return [item for item in speech_in(settings, audio, rate_hz) if isinstance(item, Utterance)]


def best_match(verifier: Verifier, speech: Iterable[Chunk | Utterance]) -> Match | None:
    """The match that would open the door, or else the nearest miss."""
    misses = []
    for heard in _judged(verifier, speech):
        if isinstance(heard, Attempt) and heard.match.passed:
            return heard.match
        if isinstance(heard, Ended) and heard.best:
            misses.append(heard.best)
    return max(misses, key=lambda match: match.score, default=None)


def _judged(verifier: Verifier, speech: Iterable[Chunk | Utterance]) -> Iterator[Attempt | Ended]:
    for item in speech:
        yield from verifier.hear(item)
