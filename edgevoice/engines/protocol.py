"""What the pipeline asks of an engine."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

from numpy.typing import NDArray

from edgevoice.values import Chunk, Match, Utterance

Features = TypeVar("Features")
Features_contra = TypeVar("Features_contra", contravariant=True)

Model: TypeAlias = Mapping[str, NDArray[Any]]
"""Plain numeric arrays derived from one user's takes, so that the store can cache them."""


class Listener(Protocol):
    """Judges speech while it is still being spoken."""

    @property
    def expectant(self) -> bool:
        """A passphrase may end within half a second, so audio should be pushed without delay."""

    def push(self, chunk: Chunk) -> list[Match]:
        """Return the tries that this chunk completes."""

    def finish(self, utterance: Utterance) -> list[Match]:
        """Return the remaining tries, or else the best match. After a capped utterance, chunks go on."""


class Roster(Protocol[Features_contra]):
    """The users who may enter, ready to be scored."""

    def rank(self, features: Features_contra) -> list[Match]:
        """One match for each user who can be scored, best first."""

    def listener(self) -> Listener | None:
        """A listener for one utterance, or None if the engine judges only whole utterances."""


class Engine(Protocol[Features]):
    """Built from the settings by `edgevoice.engines.load_engine`."""

    @property
    def version(self) -> str:
        """Names the engine and all that shapes its models. A cached model of another version is rebuilt."""

    def features(self, utterance: Utterance) -> Features: ...

    def model(self, takes: Sequence[Features]) -> Model: ...

    def roster(self, models: Mapping[str, Model], only: str | None = None) -> Roster[Features]:
        """Score every user, or `only` that one. The others may still inform the thresholds."""
