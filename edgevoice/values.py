"""Values that pass between the stages of the pipeline. Positions count 16 kHz samples of the stream."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edgevoice.explanation import Explanation

RATE_HZ = 16_000

Floats: TypeAlias = NDArray[np.float32]
Samples: TypeAlias = NDArray[np.float32]
"""Mono audio at RATE_HZ, high-passed, with full scale at 1."""
Measures: TypeAlias = dict[str, float]
Hint: TypeAlias = Literal["too_loud", "other_talk", "too_far", "noisy"]


def quantile(values: NDArray[Any], share: float) -> float:
    # np.quantile would import numpy.ma, which takes longer than a decision.
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


@dataclass(frozen=True, slots=True)
class Chunk:
    """The next samples of an utterance that is still open. An utterance's chunks are contiguous."""

    offset: int
    samples: Samples


@dataclass(frozen=True, slots=True, eq=False)
class Utterance:
    """Speech from `start` to `end`. `samples` are its chunks joined, from `offset`, with margins."""

    offset: int
    samples: Samples
    start: int
    end: int
    capped: bool = False
    """Cut at the length cap. The next chunk follows on with no gap."""

    @property
    def speech(self) -> Samples:
        return self.samples[self.start - self.offset : self.end - self.offset]


@dataclass(frozen=True, slots=True)
class Match:
    """How well the audio from `start` to `end` fits one user. Higher scores are more alike."""

    user: str
    score: float
    threshold: float
    reason: Literal["match", "no_match", "poor_audio"]
    start: int
    end: int
    tried: bool
    """It was a try at this user's passphrase, in any voice, rather than passing talk."""
    near: bool
    """It passed or nearly did, so a recording of it might pass."""
    credit: float = 0.0
    """What it adds to the score of a second try."""
    hint: Hint | None = None
    sharers: tuple[str, ...] = ()
    """The other users who have that phrase."""
    explain: Callable[[], Explanation] | None = field(default=None, compare=False, repr=False)

    @property
    def passed(self) -> bool:
        return self.reason == "match"


@dataclass(frozen=True, slots=True)
class Attempt:
    """A try at a passphrase, reported as soon as it is judged. The `take`'s speech is the match's span."""

    match: Match
    take: Utterance


@dataclass(frozen=True, slots=True)
class Ended:
    """An utterance is over. Its attempts came first; `best` is its highest match, if any could be scored."""

    utterance: Utterance
    best: Match | None
