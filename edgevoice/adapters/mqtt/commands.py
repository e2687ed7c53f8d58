"""The one command that needs no signature. No I/O and no clock."""

from datetime import datetime

import msgspec

from edgevoice.adapters.mqtt.freshness import Ignored, Instant, decoded, untimely
from edgevoice.adapters.mqtt.messages import Message
from edgevoice.errors import EdgevoiceError
from edgevoice.names import user_name

MAX_COMMAND_BYTES = 1024


class Arm(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Listen for `user`, or for anyone. Unknown keys are refused, lest a misspelt `user` arm for everyone."""

    user: str | None = None
    time: Instant | None = None


def arm_in(message: Message, now: datetime) -> Arm | Ignored:
    """An empty payload is no command: it is how a retained message is cleared."""
    if isinstance(arm := decoded(message, Arm, MAX_COMMAND_BYTES), Ignored):
        return arm
    try:
        user = None if arm.user is None else user_name(arm.user)
    except EdgevoiceError:
        return Ignored("malformed")
    if arm.time:
        return untimely(arm.time, now) or Arm(user)
    return Ignored("held-up") if message.held_up else Arm(user)
