"""The engine's two halves, and what passes between them. The calibration weighs what they measure."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edgevoice.engines.fused.phrase.alignment import AlignedTakes
from edgevoice.engines.protocol import Model
from edgevoice.values import Floats, Samples

Measures: TypeAlias = dict[str, float]


class Ending(NamedTuple):
    """The best match of each user's phrase as of one row."""

    row: int
    costs: Floats
    starts: NDArray[np.int32]
    peaks: Floats
    """The costs that fell at this row and no further at the next. The others are infinite."""
    best_peak: float


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """Speech from stream position `start` to `end`, aligned with one user's phrase."""

    user: int
    start: int
    end: int
    rows: Floats
    path: NDArray[np.int32]
    """The row aligned with each frame of the phrase."""
    measures: Measures


class PhraseSpotter(Protocol):
    """Follows one stream. It is always on, so it must be cheap."""

    @property
    def rows(self) -> int:
        """How many it has heard."""

    @property
    def nearly_through(self) -> bool:
        """Some phrase has matched well up to its last syllables."""

    def push(self, samples: Samples) -> list[Ending]:
        """Every row at which some phrase peaks, however poorly."""

    def position(self, row: int) -> int: ...

    def candidate(self, user: int, ending: Ending) -> Candidate | None: ...

    def forget_old_rows(self) -> None:
        """Keep only what a phrase that is still being said could need."""


class SpeakerScorer(Protocol):
    """Measures whose voice a candidate is. It runs only once a phrase has matched."""

    def enroll(self, takes: AlignedTakes) -> Model: ...

    def measure(self, model: Model, candidate: Candidate) -> Measures: ...
