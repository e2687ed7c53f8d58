"""One prompt of random digits, and the one answer to it."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from edgevoice.engines.protocol import Model
from edgevoice.policy.moment import Now
from edgevoice.settings import SecurityLevel, Settings
from edgevoice.values import RATE_HZ, Match, Samples, Utterance

AnswerChecker: TypeAlias = Callable[[Model, Sequence[int], Samples, SecurityLevel], bool]
"""True if the audio holds those digits, in that voice, and no other speech."""

LONGEST_PROMPT_S = 20
ECHO_SAMPLES = RATE_HZ * 3 // 10
"""Speech that ends this soon after one of the lock's own sounds is that sound."""
DELAY_STEP = RATE_HZ // 4
"""Less than anyone pauses between a prompt and their answer."""


def longest_delay(settings: Settings) -> int:
    """How many samples late the lock may hear its own sounds. A camera's delay cannot be known."""
    return RATE_HZ if settings.microphone.url else 0


def draw_digits(count: int, random_below: Callable[[int], int]) -> tuple[int, ...]:
    """No digit follows itself, since one drawn-out digit could pass for two."""
    digits = [random_below(10)]
    while len(digits) < count:
        digits.append((digits[-1] + 1 + random_below(9)) % 10)
    return tuple(digits)


class Challenge:
    """Deaf until `played`. The answer is all the speech from then on, however its pauses divide it."""

    def __init__(self, settings: Settings, match: Match, digits: tuple[int, ...], now: Now) -> None:
        self.match = match
        self.digits = digits
        self.end = match.end
        self._answer_s = settings.challenge.answer_s
        # An answer that ends in time is only reported after the endpointer's hangover.
        self._grace_s = settings.endpoints.hangover_ms / 1000 + 0.5
        self._give_up_s = now.seconds + LONGEST_PROMPT_S
        self._opened_at: int | None = None
        self._delays = range(0, longest_delay(settings) + 1, DELAY_STEP)
        self._parts: list[Utterance] = []

    def played(self, now: Now) -> None:
        if self._opened_at is None:
            self._opened_at = now.position
            self._give_up_s = now.seconds + self._answer_s + self._grace_s

    def hear(self, utterance: Utterance) -> list[Samples]:
        """The answer so far, if this utterance adds to it, from each place where the prompt may end."""
        opened_at = self._opened_at
        if opened_at is None or not ECHO_SAMPLES < utterance.end - opened_at <= self._answer_s * RATE_HZ:
            return []
        self._parts.append(utterance)
        self.end = utterance.end
        answers = (
            np.concatenate([part.samples[max(0, opened_at + delay - part.offset) :] for part in self._parts])
            for delay in self._delays
        )
        return list({len(answer): answer for answer in answers if len(answer)}.values())

    def over(self, now: Now) -> bool:
        """Time is up, or the answer has more parts than a part for each digit and a cough."""
        return now.seconds > self._give_up_s or len(self._parts) > len(self.digits)
