"""What makes a good take, and a good set of takes."""

from dataclasses import dataclass

from edgevoice.values import Utterance

FEWEST_TAKES, MOST_TAKES = 3, 20
DIGITS = 10
FEWEST_DIGIT_TAKES, MOST_DIGIT_TAKES = 2, 10


@dataclass(frozen=True, slots=True)
class Enrollment:
    """All that one user recorded. Every model is derived from this."""

    takes: tuple[Utterance, ...]
    digits: tuple[tuple[Utterance, ...], ...] = ()
    """For challenge mode: the takes of each digit from 0 to 9, or nothing."""
