"""What the guard asks the daemon to publish, play or save. Nothing that is published holds audio."""

from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

if TYPE_CHECKING:  # A subscriber needs no numpy.
    from edgevoice.values import Hint, Utterance

Reason: TypeAlias = Literal[
    "match",
    "no_match",
    "no_speech",
    "poor_audio",
    "replay",
    "locked_out",
    "not_armed",
    "outside_hours",
    "expired",
    "not_started",
    "suspended",
    "wrong_door",
    "used_up",
    "uncounted",
    "clock_wrong",
    "no_digits",
    "challenge_failed",
]
PrintKind: TypeAlias = Literal["passed", "near", "copy"]
OutcomeKind: TypeAlias = Literal["accept", "try", "noise"]
_Failures: TypeAlias = Annotated[int, Meta(ge=0)]
_Wait: TypeAlias = Annotated[float, Meta(ge=0, le=86_400)]


class Published(Struct, frozen=True):
    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()


class Decision(Published, frozen=True, omit_defaults=True):
    """An accept or a reject. `user` is null on a reject; the fields in seconds are stream positions."""

    event_type: Literal["accept", "reject"]
    user: str | None
    score: float | None
    threshold: float | None
    reason: Reason
    id: str
    time: str
    start_s: float
    end_s: float
    decided_s: float
    signature: str | None = None


class Outcome(Struct, frozen=True):
    """A decision to publish, with what only the local history may know."""

    decision: Decision
    kind: OutcomeKind
    """A `try` said a passphrase and was rejected. `noise` is any other sound."""
    user: str | None
    """Whose voice passed, whether or not they were let in."""
    hint: "Hint | None" = None


class Lesson(Struct, frozen=True):
    """An accepted try that might be learned from, and the near miss just before it."""

    user: str
    take: "Utterance"
    miss: "Utterance | None"


class NearMiss(Struct, frozen=True):
    """A refused try to keep for a time. `id` and `time` are its decision's."""

    user: str
    id: str
    time: str
    take: "Utterance"
    keep_h: int


class Obeyed(Struct, frozen=True):
    """A command from the paired side, for the history. Only `user` may hold a name."""

    command: str
    user: str | None
    detail: str
    id: str
    time: str


class Prompt(Published, frozen=True):
    """Digits to say within `answer_s` of the prompt's end, which `Guard.played` must report."""

    digits: tuple[int, ...]
    answer_s: int
    id: str
    time: str


class LockoutStatus(Published, frozen=True):
    """Sent first of all, then when anyone's wait begins or ends. `wait_s` is the longest."""

    locked: bool
    wait_s: int


class Cue(Struct, frozen=True):
    """A sound to play. `Guard.played` should report its end, so that it is not taken for speech."""

    sound: Literal["accept", "reject", "armed", "locked_out"]


class GuardState(Struct, frozen=True):
    """What must survive a restart. As an event, it replaces the saved state."""

    failures: _Failures = 0
    wait_s: _Wait = 0.0
    """The wait that a restart must serve. These two hold for anyone who is not among the `users`."""
    latest_unix_s: Annotated[float, Meta(ge=0)] = 0.0
    """The latest time that the wall clock has shown."""
    users: dict[str, tuple[_Failures, _Wait]] = {}


class GuardStatus(Struct, frozen=True):
    """How the guard stands just now."""

    arming: Literal["off", "armed", "disarmed"]
    locked_out: bool
    wait_s: int
    """What is left of the longest lockout."""
    failures: int
    clock_wrong: bool


class AttemptPrint(Struct, frozen=True):
    """One entry of the replay memory. The serial is random, so that doors need not agree on it."""

    serial: int
    user: str
    kind: PrintKind
    data: bytes


class SavePrint(Struct, frozen=True):
    """Save `added`, and delete the prints with the `evicted` serials."""

    added: AttemptPrint
    evicted: tuple[int, ...]


Event: TypeAlias = (
    Outcome | Obeyed | Prompt | LockoutStatus | Cue | GuardState | SavePrint | Lesson | NearMiss
)
