"""Bounds the age of a message that bears no time. No I/O and no clock.

Whatever was waiting for us at the broker when a round trip began arrives before its answer. So a message is
no older than the start of the last round trip that was answered.
"""

from edgevoice.adapters.mqtt.freshness import MAX_AGE_S

BEAT_S = 1.0
SETTLE_S = 1.0
"""Senders that a stall or an outage kept waiting get through just after we do."""


class Heartbeat:
    def __init__(self) -> None:
        self._began_s: float | None = None
        self._settled_s = 0.0

    def answered(self, began_s: float, now_s: float) -> None:
        if self._began_s is not None and now_s - self._began_s > MAX_AGE_S:
            self._settled_s = now_s + SETTLE_S
        self._began_s = began_s

    def due_in_s(self, now_s: float) -> float:
        return 0.0 if self._began_s is None else max(0.0, self._began_s + BEAT_S - now_s)

    def vouches(self, now_s: float) -> bool:
        """Whether a message that arrives now is fresh."""
        return self._began_s is not None and self._settled_s <= now_s <= self._began_s + MAX_AGE_S
