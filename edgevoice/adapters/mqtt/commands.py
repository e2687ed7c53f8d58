"""The one command that the lock takes. No I/O and no clock."""

from datetime import datetime
from typing import Annotated

import msgspec

from edgevoice.adapters.mqtt.freshness import Ignored, Instant, untimely
from edgevoice.adapters.mqtt.messages import Message

MAX_COMMAND_BYTES = 1024


class Arm(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Listen for `user`, or for anyone. Unknown keys are refused, lest a misspelt `user` arm for everyone."""

    user: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    time: Instant | None = None


def arm_in(message: Message, now: datetime) -> Arm | Ignored:
    """An empty payload is no command: it is how a retained message is cleared."""
    if message.retained:
        return Ignored("retained")
    if len(message.payload) > MAX_COMMAND_BYTES:
        return Ignored("malformed")
    try:
        arm = msgspec.json.decode(message.payload, type=Arm)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return Ignored("malformed")
    return (untimely(arm.time, now) if arm.time else None) or arm
