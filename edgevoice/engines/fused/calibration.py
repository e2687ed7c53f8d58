"""Turns measures into scores, and says where the thresholds lie. training/calibrate.py fits the numbers."""

from functools import cache
from math import log
from pathlib import Path

import msgspec
from msgspec import Struct

from edgevoice.engines.protocol import Level
from edgevoice.settings import SecurityLevel
from edgevoice.values import Measures

CALIBRATION = Path(__file__).with_name("calibration.json")


class WeightedSum(Struct, frozen=True):
    bias: float
    weights: dict[str, float]
    """Of a measure, or of a product of two such as `detail*snr`."""
    ranges: dict[str, tuple[float, float]]
    """Measures are held to what was seen in fitting, so that nothing odd can lower the bar without limit."""

    def __call__(self, measures: Measures) -> float:
        held = measures | {
            name: min(max(measures[name], low), high) for name, (low, high) in self.ranges.items()
        }
        total = self.bias
        for term, weight in self.weights.items():
            name, _, other = term.partition("*")
            total += weight * held[name] * (held[other] if other else 1)
        return total


class SecondTry(Struct, frozen=True):
    """A near miss adds to the next try. A far miss takes away, so that impostors gain nothing."""

    most: float
    least: float

    def credit(self, shortfall: float) -> float:
        return min(max(self.most - shortfall / 2, self.least), self.most)


class VoiceCalibration(Struct, frozen=True):
    score: WeightedSum
    """Near the log likelihood ratio of the owner against someone else who says the phrase."""
    thresholds: dict[Level, float]
    second_try: SecondTry
    answer_thresholds: dict[SecurityLevel, float]
    """For a challenge. Digits are enrolled one at a time and said in any order, so they score otherwise."""
    near: float
    """A voice that scores this much is likely the owner's, and a recording of it might pass."""
    rise: float
    """The rise in threshold that divides false accepts by e."""
    two_voices: float
    """Takes are by two people if those of two groups are less alike than this share of those within each."""
    beyond_doubt: float | None = None
    """A built-in score this far above the threshold, and the standard one, spares the costly measures."""

    def rise_for(self, users: int) -> float:
        """Each user who has a phrase is another chance for an impostor who says it."""
        return self.rise * log(max(users, 1))


class Calibration(Struct, frozen=True):
    phrase: WeightedSum
    """Zero or more if the phrase was said."""
    voice: dict[str, VoiceCalibration]
    """For each speaker scorer."""
    probe: tuple[float, ...]
    """What the CAM++ of the fitting made of a fixed pattern."""


@cache
def shipped_calibration() -> Calibration:
    return msgspec.json.decode(CALIBRATION.read_bytes(), type=Calibration)
