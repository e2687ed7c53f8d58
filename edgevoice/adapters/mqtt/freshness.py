"""Whether a message may be acted on now. Every subscriber that we ship asks here. No I/O and no clock."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, TypeAlias, TypeVar

import msgspec

from edgevoice.adapters.mqtt.messages import MAX_PACKET_BYTES, Message
from edgevoice.events import Decision
from edgevoice.signing import is_signed

MAX_AGE_S = 2.0
REMEMBERED_IDS = 10_000
MAX_ID_CHARS = 128

Payload = TypeVar("Payload")
Flaw: TypeAlias = Literal["malformed", "unsigned", "retained", "stale", "future", "duplicate", "held-up"]
Instant: TypeAlias = Annotated[datetime, msgspec.Meta(tz=True)]


@dataclass(frozen=True, slots=True)
class Ignored:
    """Holds nothing of the message, so that no careless caller can act on it."""

    flaw: Flaw
    age_s: float = 0.0

    def __str__(self) -> str:
        clocks = "if this keeps happening, synchronise both clocks"
        return {
            "malformed": "a malformed message",
            "unsigned": "a decision without this lock's signature: a forgery, or the wrong key",
            "retained": "a retained message",
            "held-up": "a message that was held up on its way",
            "duplicate": "a duplicate message",
            "stale": f"a stale message, {self.age_s:.1f} s old: {clocks}",
            "future": f"a message dated {-self.age_s:.1f} s in the future: {clocks}",
        }[self.flaw]


def decoded(message: Message, kind: type[Payload], max_bytes: int = MAX_PACKET_BYTES) -> Payload | Ignored:
    if message.retained:
        return Ignored("retained")
    if len(message.payload) <= max_bytes:
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return msgspec.json.decode(message.payload, type=kind)
    return Ignored("malformed")


def untimely(sent: datetime, now: datetime, max_age_s: float = MAX_AGE_S) -> Ignored | None:
    age_s = (now - sent).total_seconds()
    return None if abs(age_s) <= max_age_s else Ignored("stale" if age_s > 0 else "future", age_s)


class Sieve:
    """Lets each timely decision that the lock has signed through once."""

    def __init__(self, key: bytes, device: str, max_age_s: float = MAX_AGE_S) -> None:
        self._key, self._device = key, device
        self._max_age_s = max_age_s
        self._seen: dict[str, None] = {}

    def sift(self, message: Message, now: datetime) -> Decision | Ignored:
        if isinstance(decision := decoded(message, Decision), Ignored):
            return decision
        try:
            sent = msgspec.convert(decision.time, Instant)
        except msgspec.ValidationError:
            return Ignored("malformed")
        matched = bool(decision.user) and decision.reason == "match"
        if not 0 < len(decision.id) <= MAX_ID_CHARS or (decision.event_type == "accept" and not matched):
            return Ignored("malformed")
        # Before the id is noted, or forgeries could use up a real one, or flush those that have been seen.
        if not is_signed(self._key, self._device, decision):
            return Ignored("unsigned")
        if decision.id in self._seen:
            return Ignored("duplicate")
        # Untimely ones are remembered too: one dated ahead would otherwise pass when sent again later.
        self._seen[decision.id] = None
        if len(self._seen) > REMEMBERED_IDS:
            del self._seen[next(iter(self._seen))]
        return untimely(sent, now, self._max_age_s) or decision
