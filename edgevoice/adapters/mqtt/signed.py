"""What a lock and its paired controller say to each other. docs/mqtt.md defines it. No I/O."""

import hashlib
import hmac
import secrets
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from edgevoice.adapters.mqtt.freshness import Instant
from edgevoice.settings import Access

CODE_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
CODE_LENGTH = 16
"""80 bits: the broker sees a proof of the code, and must not be able to guess it from that."""

Stage: TypeAlias = Literal["listening", "saving", "done", "failed"]


class Envelope(Struct, frozen=True):
    """The body is JSON within a string, so that both sides sign the very same bytes."""

    body: str
    signature: str

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)


class Command(Struct, frozen=True):
    id: Annotated[str, Meta(pattern=r"^[0-9a-f]{16,64}\Z")]
    time: Instant
    run: str
    count: Annotated[int, Meta(ge=0, le=2**53)]
    """Higher than that of any earlier command in this run of the lock."""
    action: msgspec.Raw
    """Read last, so that one which this release does not know can still be answered."""


class _Action(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Pair(_Action, frozen=True, tag="pair"):
    key: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]


class Hello(_Action, frozen=True, tag="hello"):
    pass


class Unpair(_Action, frozen=True, tag="unpair"):
    pass


class ArmFor(_Action, frozen=True, tag="arm"):
    user: str | None = None


class ClearLockout(_Action, frozen=True, tag="clear_lockout"):
    pass


class ChangeRule(_Action, frozen=True, tag="access"):
    user: str
    rule: dict[str, Any]


class EnrollGuest(_Action, frozen=True, tag="enroll"):
    user: str
    rule: dict[str, Any]


class CancelEnrollment(_Action, frozen=True, tag="cancel_enroll"):
    pass


class Claim(_Action, frozen=True, tag="claim"):
    """That near miss, or else the last, was this user."""

    user: str
    decision: str | None = None


class Remove(_Action, frozen=True, tag="remove"):
    user: str


Action: TypeAlias = (
    Unpair | ArmFor | ClearLockout | ChangeRule | EnrollGuest | CancelEnrollment | Claim | Remove
)


class UserState(Struct, frozen=True):
    name: str
    rule: Access
    """The one in the store, which commands change."""
    effective: Access
    """With the config's limits."""
    summary: str
    last_entry: str | None


class Progress(Struct, frozen=True):
    """Of the last guest's enrolment."""

    user: str
    stage: Stage
    takes: int
    wanted: int
    note: str = ""
    """What was wrong with the last take, or why it failed."""


class State(Struct, frozen=True):
    arming: str
    locked_out: bool
    clock_wrong: bool
    keeps_near_misses: bool
    users: tuple[UserState, ...] | None
    """None while the store cannot be read."""
    enrollment: Progress | None


class Report(Struct, frozen=True):
    """The answer to a command, or news of a change."""

    id: str
    time: str
    key: str
    count: int
    """Of the last command."""
    answers: str | None
    error: str | None
    state: State


def covered(kind: Literal["command", "report"], device: str, body: str) -> bytes:
    return f"edgevoice {kind} 1\n{device}\n{body}".encode()


def new_code() -> str:
    return "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))


def proof(code: str, data: bytes) -> str:
    """Stands in for a signature while the two sides do not yet know each other's keys."""
    return hmac.new(code.encode(), data, hashlib.sha256).hexdigest()


def proves(code: str, data: bytes, claimed: str) -> bool:
    return hmac.compare_digest(proof(code, data).encode(), claimed.encode())
