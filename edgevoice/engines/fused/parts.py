"""The engine's two halves, and what passes between them. The calibration weighs what they measure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from edgevoice.engines.fused.phrase.alignment import AlignedTakes
from edgevoice.engines.protocol import Model
from edgevoice.values import Floats, Measures, Samples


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
    samples: Samples
    """With a margin on either side."""
    measures: Measures


@dataclass(frozen=True, slots=True, eq=False)
class Excerpt:
    """What is costly to learn of a candidate's audio. Other candidates for much the same span share it."""

    start: int
    end: int
    samples: Samples
    microphone: Measures
    embeddings: dict[str, Floats] = field(default_factory=dict)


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

    def embedding(self, user: int, ending: Ending) -> Floats:
        """The encoder's, of the voice in that match."""

    def forget_old_rows(self) -> None:
        """Keep only what a phrase that is still being said could need."""


class SpeakerScorer(Protocol):
    """Measures whose voice a candidate is. It runs only once a phrase has matched."""

    name: str
    """Of its calibration."""
    title: str

    def embed(self, band: str, samples: Samples) -> Floats:
        """A unit vector for the voice, whatever it says."""

    def enroll_voice(self, clips: Sequence[Samples]) -> Model:
        """What does not depend on the words."""

    def enroll_frames(self, takes: AlignedTakes, voice: Model) -> Model:
        """Arrays with a row for each frame of the phrase."""

    def measure(self, model: Model, candidate: Candidate, excerpt: Excerpt) -> Measures:
        """Those that the built-in calibration weighs."""

    def measure_further(self, model: Model, excerpt: Excerpt) -> Measures:
        """The costly ones that this scorer adds."""
