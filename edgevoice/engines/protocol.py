"""What the pipeline asks of an engine."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from numpy.typing import NDArray

from edgevoice.settings import SecurityLevel
from edgevoice.values import Chunk, Match, Samples, Utterance

Model: TypeAlias = Mapping[str, NDArray[Any]]
"""Plain numeric arrays derived from one user's takes, so that the store can cache them."""
Level: TypeAlias = SecurityLevel | Literal["learning"]
"""A try must pass at `learning` to become a take."""


class Standing(NamedTuple):
    """How one user is to be judged just now."""

    level: Level | None = None
    """None for the lock's."""
    lapsed: bool = False
    """They cannot enter, so sharing their phrase costs the others nothing."""
    credit: float = 0.0


Standings: TypeAlias = Mapping[str, Standing]
"""Of those users for whom it is not the default."""


class Appraisal(NamedTuple):
    """Of a set of takes, before they are stored."""

    speech_s: float
    """Of the typical take, without its pauses."""
    too_short: bool
    """Too brief, or too much one sound, to tell people apart."""
    strength: Literal["weak", "fair", "strong"]
    odd_takes: tuple[int, ...]
    hopeless_takes: tuple[int, ...]
    other_voice: tuple[int, ...]
    """The takes that seem to be by a second person."""


class Listener(Protocol):
    """Judges speech while it is still being spoken."""

    @property
    def expectant(self) -> bool:
        """A passphrase may end within half a second, so audio should be pushed without delay."""

    def push(self, chunk: Chunk) -> list[Match]:
        """Return the tries that this chunk completes."""

    def finish(self, utterance: Utterance) -> list[Match]:
        """Return the remaining tries, or else the best match. After a capped utterance, chunks go on."""

    def others(self, reported: list[Match]) -> list[Match]:
        """Just after `finish`: a match for each user who can be scored and is not among those reported."""


class Roster(Protocol):
    """The users who may enter, ready to be scored."""

    def under(self, standings: Standings) -> "Roster":
        """The same users, judged by these standings. Only the default engine heeds them."""

    def listener(self, offset: int) -> Listener:
        """A listener for one utterance, whose first chunk begins at this stream position."""


class Engine(Protocol):
    """Built from the settings by `edgevoice.engines.load_engine`."""

    @property
    def version(self) -> str:
        """Names the engine and all that shapes its models. A cached model of another version is rebuilt."""

    @property
    def description(self) -> str:
        """What does the scoring, for people to read."""

    @property
    def learns(self) -> bool:
        """Its models may include takes from the door."""

    def enroll(self, takes: Sequence[Utterance]) -> Model: ...

    def roster(self, models: Mapping[str, Model]) -> Roster: ...


class DigitChecker(Protocol):
    """Judges answers to a challenge. Built by `edgevoice.engines.load_digit_checker`."""

    @property
    def version(self) -> str: ...

    def enroll(self, digits: Sequence[Sequence[Utterance]]) -> Model:
        """From the takes of each digit, zero first."""

    def check(self, model: Model, digits: Sequence[int], audio: Samples, security: SecurityLevel) -> bool:
        """True if the audio holds those digits, in that voice, and no other speech."""
