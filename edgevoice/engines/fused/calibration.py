"""Turns measures into scores, and says where the thresholds lie. training/calibrate.py fits the numbers."""

from functools import cache
from math import log, prod
from pathlib import Path

import msgspec
from msgspec import Struct

from edgevoice.engines.fused.parts import Measures
from edgevoice.settings import SecurityLevel

CALIBRATION = Path(__file__).with_name("calibration.json")


class WeightedSum(Struct, frozen=True):
    bias: float
    weights: dict[str, float]
    """Of a measure, or of a product such as `detail*snr`."""
    ranges: dict[str, tuple[float, float]]
    """Measures are held to what was seen in fitting, so that nothing odd can lower the bar without limit."""

    def __call__(self, measures: Measures) -> float:
        held = measures | {
            name: min(max(measures[name], low), high) for name, (low, high) in self.ranges.items()
        }
        terms = (
            weight * prod(held[name] for name in term.split("*")) for term, weight in self.weights.items()
        )
        return self.bias + sum(terms)


class VoiceCalibration(Struct, frozen=True):
    score: WeightedSum
    """The log likelihood ratio of the owner against someone else saying the phrase."""
    thresholds: dict[SecurityLevel, float]
    rise: float
    """The rise in threshold that divides false accepts by e."""

    def threshold(self, security: SecurityLevel, users: int = 1) -> float:
        """Each user is another chance for an impostor, so each must be that much harder to pass for."""
        return self.thresholds[security] + self.rise * log(max(users, 1))


class Calibration(Struct, frozen=True):
    phrase: WeightedSum
    """Zero or more if the phrase was said."""
    voice: dict[str, VoiceCalibration]
    """For each speaker scorer."""


@cache
def shipped_calibration() -> Calibration:
    return msgspec.json.decode(CALIBRATION.read_bytes(), type=Calibration)
