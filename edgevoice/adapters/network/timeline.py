"""When a stream's audio was spoken, from when it arrives. No clock is read here.

Samples are counted, and timestamps ignored, because a relay may stamp old audio afresh.

- Audio follows on from the audio before it, however late it arrives.
- Audio that arrives faster than it could be spoken was queued somewhere, so its age is unknown.
  A new connection is taken to begin with such a backlog.
"""

import math

CLOCK_DRIFT = 0.005
"""How much slower than ours a camera's clock may run."""
FASTEST_PACE = 1.03
MOST_AHEAD_S = 0.25
"""Less than any phrase, so that none fits into a burst."""
SETTLE_S = 0.5


class Timeline:
    def __init__(self) -> None:
        self.captured_s = math.inf
        """When the last audio ended."""
        self._ahead_s = 0.0
        self._burst_s = math.inf

    def advance(self, length_s: float, arrived_s: float) -> bool:
        """Date the next audio. False if it is part of a burst, or too soon after one to tell."""
        expected_s = self.captured_s + length_s
        self.captured_s = min(arrived_s, expected_s + length_s * CLOCK_DRIFT)
        self._ahead_s = max(0, self._ahead_s + expected_s - self.captured_s - length_s * (FASTEST_PACE - 1))
        if self._ahead_s > MOST_AHEAD_S:
            self._ahead_s, self._burst_s = MOST_AHEAD_S, arrived_s
        return self.captured_s - length_s - self._burst_s >= SETTLE_S
