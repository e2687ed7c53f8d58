"""What an engine can say about a match, in terms that any picture can show. Times are seconds of the file."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = NDArray[np.floating[Any]]

WORST_STRETCH_S = 0.3


class Gauge(NamedTuple):
    name: str
    score: float
    threshold: float
    scale: float
    """A large difference, on this engine's scale."""


@dataclass(frozen=True, slots=True)
class Warp:
    """A DTW path through `cost`, whose rows span the enrolled phrase and whose columns span `span_s`."""

    cost: Numbers
    span_s: tuple[float, float]
    path_s: Numbers
    path_percent: Numbers
    """How far through the enrolled phrase each step is."""
    path_costs: dict[str, Numbers]
    blamed: str
    """Which of `path_costs` did most harm."""

    def costliest_s(self) -> tuple[float, float]:
        """The stretch of the recording, about a syllable long, in which most cost was run up."""
        ends = np.searchsorted(self.path_s, self.path_s + WORST_STRETCH_S, "right")
        totals = np.cumulative_sum(self.path_costs[self.blamed], include_initial=True)
        first = int((totals[ends] - totals[:-1]).argmax())
        return float(self.path_s[first]), float(self.path_s[ends[first] - 1])


class Interval(NamedTuple):
    name: str
    enrolled: Numbers
    heard: Numbers


@dataclass(frozen=True, slots=True)
class Intervals:
    whole: list[Interval]
    by_part: dict[str, Numbers]
    """Each feature's similarity in successive parts of the phrase."""


@dataclass(frozen=True, slots=True)
class Explanation:
    gauges: list[Gauge]
    fault: str
    """Why the match failed, if it did, as the end of a sentence."""
    detail: Warp | Intervals | None
