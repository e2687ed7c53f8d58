"""What the pipeline asks of an engine."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from edgevoice.settings import SecurityLevel
from edgevoice.values import Chunk, Match, Samples, Utterance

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


class Roster(Protocol):
    """The users who may enter, ready to be scored."""

    def rank(self, features: Any) -> list[Match]:
        """One match for each user who can be scored, best first."""

    def listener(self) -> Listener:
        """A listener for one utterance."""


class Engine(Protocol):
    """Built from the settings by `edgevoice.engines.load_engine`."""

    @property
    def version(self) -> str:
        """Names the engine and all that shapes its models. A cached model of another version is rebuilt."""

    @property
    def description(self) -> str:
        """What does the scoring, for people to read."""

    def features(self, utterance: Utterance) -> Any: ...

    def enroll(self, takes: Sequence[Utterance]) -> Model: ...

    def roster(self, models: Mapping[str, Model], only: str | None = None) -> Roster:
        """Score every user, or `only` that one. The others may still inform the thresholds."""


class DigitChecker(Protocol):
    """Judges answers to a challenge. Built by `edgevoice.engines.load_digit_checker`."""

    @property
    def version(self) -> str: ...

    def enroll(self, digits: Sequence[Sequence[Utterance]]) -> Model:
        """From the takes of each digit, zero first."""

    def check(self, model: Model, digits: Sequence[int], audio: Samples, security: SecurityLevel) -> bool:
        """True if the audio holds those digits, in that voice, and no other speech."""
