"""The time, as the daemon tells it."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Now:
    seconds: float
    """Monotonic time, or stream time when a file stands in for the microphone. All waits use this."""
    wall: datetime
    """In the device's time zone, with its offset. It may jump or be plain wrong."""
    position: int
    """How many 16 kHz samples of the stream have been read."""
    synchronized: bool = False
    """The system vouches for `wall`, having set it from a time server."""

    @property
    def rfc3339(self) -> str:
        return self.wall.isoformat(timespec="milliseconds")
