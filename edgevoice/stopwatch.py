"""Times the path from audio to decision, replay check included."""

import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import cycle, islice

import numpy as np

from edgevoice.engines.protocol import Engine, Model
from edgevoice.events import AttemptPrint, Decision, GuardState, Outcome
from edgevoice.pipeline import FrontEnd, Verifier
from edgevoice.policy.guard import Guard
from edgevoice.policy.moment import Now
from edgevoice.policy.prints import make_print
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Chunk, Floats, Utterance

BLOCK = RATE_HZ * 64 // 100
HOUR_S = 3600


class Stopwatch:
    """A lock with no microphone, broker or disk. `heard` are repeated to fill its replay memory."""

    def __init__(
        self, settings: Settings, engine: Engine, models: Mapping[str, Model], heard: Sequence[Utterance]
    ) -> None:
        self._settings, self._roster = settings, engine.roster(models)
        self._now = Now(0, datetime.now().astimezone(), 0)
        prints = islice(cycle([make_print(take.speech) for take in heard]), settings.replay.attempts)
        memory = [AttemptPrint(serial, "", "passed", data) for serial, data in enumerate(prints)]
        self._guard = Guard(settings, self._now, GuardState(), memory, check_answer=lambda *_: False)

    def decide(self, audio: Floats) -> tuple[float, Decision | None]:
        """CPU seconds from the first sample, at RATE_HZ, to the first decision."""
        began_s = time.process_time()
        decision = next(self.decisions(audio), None)
        return time.process_time() - began_s, decision

    def decisions(self, audio: Floats) -> Iterator[Decision]:
        self._guard.interrupt(self._now)
        self._now = Now(self._now.seconds + HOUR_S, self._now.wall, 0)  # Any lockout is over.
        front_end = FrontEnd(self._settings.endpoints, RATE_HZ, audio.shape[1])
        verifier = Verifier(self._roster)
        for first in range(0, len(audio), BLOCK):
            yield from self._hear(verifier, front_end.push(audio[first : first + BLOCK]))
        yield from self._hear(verifier, front_end.finish())

    def _hear(self, verifier: Verifier, speech: list[Chunk | Utterance]) -> Iterator[Decision]:
        heard = (heard for item in speech for heard in verifier.hear(item))
        events = (event for item in heard for event in self._guard.hear(self._now, item))
        return (event.decision for event in events if isinstance(event, Outcome))


def listening_share(settings: Settings, seconds: int = 20) -> float:
    """The share of a core that the front end takes on steady noise at 48 kHz stereo."""
    front_end = FrontEnd(settings.endpoints, 48_000, 2)
    blocks = np.random.default_rng(0).standard_normal((10, 4800, 2), np.float32) / np.float32(100)
    began_s = time.process_time()
    for block in islice(cycle(blocks), 10 * seconds):
        front_end.push(block)
    return (time.process_time() - began_s) / seconds
